package attach

import (
	"context"
	"errors"
	"time"

	"example.com/trellis/internal/git"
	"example.com/trellis/internal/journal"
	"example.com/trellis/internal/plan"
	"example.com/trellis/internal/problem"
	"example.com/trellis/registry"
)

// Ensure is the automatic attach, for hooks: it gives one worktree the
// generation that its group has. It does what it can and reports the rest. If
// there is nothing to do it takes no lock and starts no process, and its cost
// never grows with the number of worktrees or groups.
func Ensure(ctx context.Context, home registry.Home, repo git.Repo) (problem.Report, error) {
	s := Scope{home: home, repo: repo}
	patience := lockPatience
	if settled, spared := s.settled(); settled {
		if !journal.Unfinished(s.stateDir()) {
			if !spared {
				_, _, _ = s.ensure(ctx, 0) // if the state is busy or read-only, the next hook tries
			}
			return problem.Report{}, nil
		}
		patience = 0 // if the journal's writer is alive, it will see to it
	}
	report, whole, err := s.ensure(ctx, patience)
	switch {
	case patience != lockPatience && problem.Has(err, "locked"):
		return report, nil
	case err != nil || !whole:
		return report, err
	}

	// A copy becomes a group of its own, with what the original has.
	session, err := begin(ctx, home, Control{})
	if err != nil {
		return report, err
	}
	defer session.end()
	o := &operation{session: session, automatic: true, choose: func(ctx context.Context, o *operation) (*choice, error) {
		if o.layout == nil {
			return nil, firstError(o.lost, problem.Refuse(s.notAttached()))
		}
		return o.unchanged(ctx, o.trusted())
	}}
	result, err := o.run(ctx, s)
	if err != nil {
		return report, err
	}
	return problem.Report{Problems: result.Problems}, nil
}

// settled reports whether the worktree is as its group's generation wants it,
// or nothing is attached, and whether its spares are up to date.
func (s Scope) settled() (settled, spared bool) {
	id, err := registry.ReadID(s.repo.CommonDir)
	if id == "" {
		return err == nil, true
	}
	if s.home.Location(id) != s.repo.CommonDir {
		return false, false
	}
	if s.repo.Root == "" {
		return true, true
	}
	record, _ := registry.ReadWorktree(s.repo.GitDir)
	if record == nil || record.Group != id || record.Generation != s.home.CurrentNumber(id) {
		return false, false
	}
	d := journal.NewDraft("", s.repo.Root)
	return plan.Holds(d, record.Claims), plan.Spared(d, record.Claims)
}

// ensure attaches the worktree under the lock. If the whole group must change,
// it says so and does nothing.
func (s Scope) ensure(ctx context.Context, patience time.Duration) (_ problem.Report, whole bool, _ error) {
	if id, _ := registry.ReadID(s.repo.CommonDir); id != "" && !journal.Unfinished(s.stateDir()) && !exists(s.home.GroupDir(id)) {
		_, err := s.home.CurrentOf(id) // says that the home is lost, without making it anew for a lock
		return problem.Report{}, false, err
	}
	lock, err := s.lock(ctx, patience)
	if err != nil {
		return problem.Report{}, false, err
	}
	defer lock.Release()
	g, err := s.read()
	if err != nil || !g.attached() || g.damage != nil || g.lost != nil {
		if err == nil {
			err = firstError(g.damage, g.lost)
		}
		return problem.Report{}, false, err
	}
	if g.copied {
		return problem.Report{}, true, nil
	}

	in := &intent{group: g, want: g.inPlace(), as: g.id, keepIgnored: true, automatic: true}
	in.bare, in.base = g.record.Bare, s.repo.Dir()
	if w := worktreeOf(s.repo); s.repo.Root != "" && (w.key != mainKey || !in.bare) {
		in.trees = []worktree{w}
	}
	if err := in.observe(ctx); err != nil {
		return problem.Report{}, false, err
	}
	for attempt := 1; ; attempt++ {
		p, err := in.plan(ctx)
		if err != nil {
			return problem.Report{}, false, err
		}
		for _, c := range p.conflicts {
			p.Fail(c.Problem)
		}
		if _, err = p.apply(ctx, lock); !errors.Is(err, journal.ErrChanged) || attempt == attempts {
			return p.news(), false, err
		}
	}
}

// news is the plan's report without what holds for the whole group, which a
// person has seen at attach and need not see at every checkout.
func (p *groupPlan) news() problem.Report {
	r := problem.Report{Problems: p.Problems}
	for _, l := range p.Limitations {
		if l.Code != "tracked" && l.Code != "skipped" {
			r.Limit(l)
		}
	}
	return r
}

// Suspend hides the group's git config from git while run runs, so that an
// installer sees the repository's own hooks path. Checks are off meanwhile. If
// this process is killed, the next command or hook brings the config back.
func Suspend(ctx context.Context, home registry.Home, repo git.Repo, run func() error) error {
	s := Scope{home: home, repo: repo}
	if !exists(s.stateDir()) {
		return run()
	}
	lock, err := s.lock(ctx, lockPatience)
	if err != nil {
		return err
	}
	defer lock.Release()
	g, err := s.read()
	switch {
	case err != nil:
		return err
	case g.copied:
		return problem.Refuse(groupCopied())
	case g.current == nil:
		return run()
	}
	config, err := journal.NewDraft(groupRoot, home.GroupDir(g.id)).Tree(gitConfigFile)
	if err != nil {
		return err
	}
	lock.Announce()
	j := &journal.Journal{Group: g.id, Changes: []journal.Change{
		{Target: journal.Target{Root: groupRoot, Path: gitConfigFile}, After: config["."], Vital: true},
	}}
	return j.During(s.stateDir(), journal.Roots{groupRoot: home.GroupDir(g.id)}, run)
}
