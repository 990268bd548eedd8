// Package onboard imports what a person has given one agent into a source that
// they own, and attaches that for their other agents.
//
// The source is written through a journal and the agents' files by the engine.
// Nothing lasting is written before the person has seen the plan and agreed.
package onboard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trellis/attach"
	"example.com/trellis/internal/agent"
	"example.com/trellis/internal/config"
	"example.com/trellis/internal/filename"
	"example.com/trellis/internal/git"
	"example.com/trellis/internal/mcp"
	"example.com/trellis/internal/pick"
	"example.com/trellis/internal/problem"
	"example.com/trellis/registry"
	"example.com/trellis/release"
)

// Options are the choices for [Run].
type Options struct {
	attach.Control
	Selection  Selection
	OnConflict attach.OnConflict
	// Into is the source's folder. By default it is the one of an earlier run.
	Into string
	// Project is the worktree to import from and to attach. The zero value is the
	// person's home.
	Project git.Repo
	// Terminal, if set, is asked for what the selection leaves open.
	Terminal *pick.Terminal
	// Agree, if set, is shown the plan, and returns an error to stop there.
	Agree func(ctx context.Context, plan *Result) error
}

// A Result is what an onboarding did, or would do.
type Result struct {
	Import
	Found  []Holding `json:"found"`
	From   string    `json:"from"`
	Agents []string  `json:"agents"`
	// Release is the source as it is installed, and Attach what the agents got.
	Release string         `json:"release,omitempty"`
	Attach  *attach.Result `json:"attach,omitempty"`
}

// A run is one onboarding.
type run struct {
	Options
	home registry.Home
	site site
	// choice is the selection over that of earlier runs.
	choice Selection
	// served are the agents that were chosen, and those attached before.
	served   []string
	attached bool
	surveys  map[string][]*Item
	result   *Result
}

// Run imports, installs and attaches. An item that is at fault is a problem in
// the result, and spares the others.
func Run(ctx context.Context, home registry.Home, opts Options) (*Result, error) {
	r := &run{Options: opts, home: home, result: &Result{}}
	r.Progress = cmp.Or(r.Progress, io.Discard)
	s, err := r.choose(ctx)
	if err != nil {
		return nil, err
	}
	items := slices.DeleteFunc(slices.Clone(r.holdings(r.choice.From)), func(item *Item) bool { return s.foreign(r.choice.From, item) })
	if len(items) == 0 && len(s.Imported) == 0 {
		return nil, nothingToImport("no file of " + r.choice.From)
	}
	earlier := s.Withheld
	if err := r.plan(s, items); err != nil {
		return nil, err
	}
	r.result.Import, r.result.From, r.result.Agents = *s.imported(items, true), r.choice.From, r.choice.Agents
	r.result.Limit(r.Selection.unmatched(items)...)
	if len(r.served) > 0 {
		r.result.Limit(ownKept(s.Withheld)...)
	}
	if r.DryRun || r.Agree != nil {
		if err := r.preview(ctx, s, earlier); err != nil || r.DryRun {
			return r.result, err
		}
		if r.result.Changed {
			if err := r.Agree(ctx, r.result); err != nil {
				return nil, err
			}
		}
	}
	r.result.DryRun = false
	_, _ = fmt.Fprintf(r.Progress, "Writing %s...\n", r.result.Source)
	if err := s.write(ctx); err != nil {
		return nil, err
	}
	// The source is written by now, so what follows belongs in the account of it.
	if r.result.Attach, err = r.deliver(ctx, s.draft.Dir, r.Control, earlier, s.Withheld); err != nil {
		r.result.Fail(problem.From(err).Problems...)
	} else if r.result.Attach != nil {
		r.result.Merge(r.result.Attach.Report)
		r.result.Changed = r.result.Changed || r.result.Attach.Changed
	}
	return r.result, r.expectNothing()
}

// choose looks at the agents, settles the selection and opens the source.
func (r *run) choose(ctx context.Context) (*source, error) {
	if !r.DryRun {
		if err := resume(ctx, r.home); err != nil {
			return nil, err
		}
	}
	s, err := r.look()
	if err != nil {
		return nil, err
	}
	r.choice = r.Selection.Over(s.Selection)
	if err := r.choice.checkAgents(); err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintln(r.Progress, "Reading the agents' files...")
	r.result.Found = r.count()
	if err := r.chooseOrigin(ctx); err != nil {
		return nil, err
	}
	if err := r.chooseItems(ctx, s, r.holdings(r.choice.From)); err != nil {
		return nil, err
	}
	if err := r.chooseAgents(ctx); err != nil {
		return nil, err
	}
	r.served = slices.Clone(r.choice.Agents)
	if g, _ := r.home.Current(cmp.Or(r.Project.CommonDir, r.home.UserDir())); g != nil && len(r.served) > 0 { // attach reports damage
		r.attached = true
		r.served = slices.DeleteFunc(agent.Names(), func(name string) bool {
			return !slices.Contains(g.Agents, name) && !slices.Contains(r.choice.Agents, name)
		})
	}
	return s, nil
}

// look reads the records, and finds and opens the source.
func (r *run) look() (_ *source, err error) {
	r.surveys = map[string][]*Item{}
	if r.site, err = newSite(r.home, r.Project); err != nil {
		return nil, err
	}
	if r.Into == "" && r.Project.Root != "" {
		r.Into = filepath.Join(r.Project.Root, ".trellis", "project")
	} else if r.Into == "" {
		r.Into = cmp.Or(earlierSource(release.Open(string(r.home))), filepath.Join(config.Dir(), "personal"))
	}
	r.Into = filename.Resolve(r.Into)
	for _, name := range agent.Names() {
		a, _ := agent.Get(name)
		for _, dir := range a.Layout(r.site.root).Skills {
			if own := filename.Resolve(filepath.Dir(dir)); strings.HasPrefix(own+"/", r.Into+"/") || strings.HasPrefix(r.Into, own+"/") {
				return nil, problem.Refuse(problem.New("source-among-agents", "%s and %s, which agents read, lie one in the other",
					filename.Tilde(r.Into), filename.Tilde(own)).WithFix("give --into a folder of its own"))
			}
		}
	}
	return openSource(r.home, r.Into)
}

// holdings lists what an agent holds. It is read once.
func (r *run) holdings(name string) []*Item {
	if _, read := r.surveys[name]; !read {
		a, _ := agent.Get(name)
		r.surveys[name] = r.site.survey(a)
	}
	return r.surveys[name]
}

// plan plans the whole source, its ledger included.
func (r *run) plan(s *source, items []*Item) error {
	s.take(r.choice.From, items, r.choice)
	s.takeSettings(items, r.choice.MCP)
	if err := s.finish(); err != nil {
		return err
	}
	s.Selection, s.Project = r.choice, r.Project.Root != ""
	s.MCP = mcp.Settings{} // the manifest has it now
	if len(r.served) > 0 {
		s.Withheld = r.withhold(s)
	}
	return s.setFile(ledgerFile, s.over(s.draft.At(ledgerFile).Bytes()))
}

// preview plans the attach on a scratch copy of the source.
func (r *run) preview(ctx context.Context, s *source, earlier []string) (err error) {
	scratch, err := os.MkdirTemp("", "trellis-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	dir, err := s.rehearse(scratch)
	if err != nil {
		return err
	}
	plan, err := r.deliver(ctx, dir, attach.Control{DryRun: true, Confirm: r.Confirm}, earlier, s.Withheld)
	if problem.Has(err, "conflict") && r.Terminal != nil && r.OnConflict == "" {
		if err = r.chooseWayRound(ctx, problem.From(err).Problems); err == nil {
			plan, err = r.deliver(ctx, dir, attach.Control{DryRun: true, Confirm: r.Confirm}, earlier, s.Withheld)
		}
	}
	if r.result.Attach = plan; plan != nil {
		r.result.Changed = r.result.Changed || len(plan.Steps)+len(plan.Moves) > 0
	}
	return err
}

// deliver installs the source in dir and attaches it. Of the items that were
// withheld earlier, those that no longer are go to their agent now.
func (r *run) deliver(ctx context.Context, dir string, c attach.Control, earlier, withheld []string) (*attach.Result, error) {
	store := release.Open(string(r.home))
	rel, err := store.Fetch(ctx, dir, release.FetchOptions{InPlace: true})
	if err != nil {
		return nil, err
	}
	defer rel.Close()
	if r.result.Release = rel.String(); !c.DryRun {
		_, _ = fmt.Fprintf(r.Progress, "Installing and attaching %s...\n", rel)
		if err := store.Install(ctx, rel); err != nil {
			return nil, err
		}
		dir = rel.String()
	}
	if len(r.choice.Agents) == 0 {
		return nil, nil
	}
	scope, opts := attach.User(r.home), attach.Options{
		Control: c, Agents: r.choice.Agents, Releases: []string{dir}, OnConflict: r.OnConflict, Without: withheld,
		With: slices.DeleteFunc(slices.Clone(earlier), func(rule string) bool { return slices.Contains(withheld, rule) }),
	}
	if r.Project.Root != "" {
		if scope, err = attach.Open(r.home, r.Project.Root); err != nil {
			return nil, err
		}
	} else if !r.attached {
		// Nobody asked for checks in every folder of the machine.
		opts.Without = append(slices.Clip(withheld), "release:"+release.Standard)
	}
	return attach.Attach(ctx, scope, opts)
}

// expectNothing plans what was read against the source as it now is, as proof
// that the import did what it was for. The engine has done the same for the attach.
func (r *run) expectNothing() error {
	s, err := openSource(r.home, r.Into)
	if err != nil {
		return err
	}
	var again []*Item
	for _, item := range r.result.Items {
		if item.Outcome == Added || item.Outcome == Updated || item.Outcome == Removed {
			fresh := *item
			fresh.Outcome = ""
			again = append(again, &fresh)
		}
	}
	s.take(r.choice.From, again, r.choice)
	for _, item := range again {
		if item.Outcome != Unchanged && item.Outcome != LeftOut && !s.foreign(r.choice.From, item) {
			r.result.Fail(problem.New("not-settled", "%s changed again as soon as it was imported", item.id()).At(r.result.Source).
				WithFix("find what else writes there, then run the command again"))
		}
	}
	return nil
}
