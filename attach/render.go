package attach

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trellis/internal/agent"
	"example.com/trellis/internal/check"
	"example.com/trellis/internal/journal"
	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/stored"
	"example.com/trellis/internal/surface"
	"example.com/trellis/internal/text"
	"example.com/trellis/registry"
	"example.com/trellis/release"
)

// userID is the id of the user level's group.
const userID = "user"

// render turns a choice into the generation that the group should have.
func (o *operation) render(c *choice) (*desired, error) {
	c.Setup = c.Canonical()
	checks, err := o.renderChecks(c)
	if err != nil {
		return nil, err
	}
	g := &registry.Generation{Agents: c.Agents, Releases: c.Releases, Borrowed: c.Borrowed, Checks: checks, HooksOnly: c.Flags.HooksOnly}
	g.Verify, g.LoopSafety = c.verifications()
	if g.Catalog, err = o.catalog(c); err != nil {
		return nil, err
	}
	if breaches := o.breaches(g); len(breaches) > 0 {
		return nil, problem.Refuse(breaches...)
	}

	d := &desired{
		choice: c, id: o.groupID(), generation: g, layout: &stored.Layout{Setup: c.Setup, Files: map[string]string{}},
		files: journal.Tree{".": journal.DirOf(0o700)}, readable: map[string]string{},
	}
	content, err := o.renderContent(d)
	if err != nil {
		return nil, err
	}
	if err := o.renderMCP(d, &content); err != nil {
		return nil, err
	}
	var rendering agent.Rendering
	if o.user {
		rendering, err = agent.RenderUser(c.Agents, content, c.Flags.HooksOnly)
	} else {
		rendering, err = agent.Render(c.Agents, content)
	}
	if err != nil {
		return nil, err
	}
	for name, data := range rendering.Files {
		d.addFile(name, data)
	}
	for _, s := range rendering.Surfaces {
		d.layout.Surfaces = append(d.layout.Surfaces, o.adapt(s, c.Flags.Copy))
	}
	d.layout.Limitations = append(d.layout.Limitations, rendering.Limitations...)
	d.layout.Limitations = append(d.layout.Limitations, check.Ungated(g)...)
	o.keepUnknownAgents(d)
	return d, o.number(d)
}

func (o *operation) groupID() string {
	switch {
	case o.user:
		return userID
	case o.id != "" && !o.copied:
		return o.id
	}
	o.newID = cmp.Or(o.newID, stored.NewID())
	return o.newID
}

// renderContent gathers what the releases offer, and puts the instructions and
// a link to each skill into the generation.
func (o *operation) renderContent(d *desired) (agent.Content, error) {
	content := agent.Content{Launcher: o.home.Launcher(), Events: check.Events(d.generation)}
	var texts []string
	for _, r := range d.lenders() {
		if r.Instructions && r.gives(instructionsKind) && d.includesItem(instructionsKind, r.pin.Name) {
			data, err := os.ReadFile(filepath.Join(r.Dir, stored.InstructionsFile))
			if err != nil {
				return content, err
			}
			part := agent.Part{Text: strings.ReplaceAll(text.Decode(data), "\r\n", "\n"), Agents: d.audience(instructionsKind, r.pin.Name)}
			texts, content.InstructionParts = append(texts, part.Text), append(content.InstructionParts, part)
		}
	}
	if !o.user && !d.Flags.Copy { // copies are for places where the person's home is not
		content.User, _ = o.home.CurrentUser() // `status --user` reports damage
	}
	if content.Instructions = agent.Paragraphs(texts...); content.Instructions != "" {
		content.Instructions = strings.TrimRight(content.Instructions, "\n") + "\n"
		d.addFile(stored.InstructionsFile, []byte(content.Instructions))
	}

	for _, item := range d.items(skillKind) {
		source := path.Join(stored.SkillsFolder, item.Name)
		d.files.Add(source, journal.LinkTo(filepath.Join(o.store.TreeDir(item.from.pin.Digest), item.Path)), 0o700)
		d.readable[source] = filepath.Join(item.from.Dir, item.Path)
		content.Skills = append(content.Skills, d.offer(skillKind, item))
	}
	for _, item := range d.items(subagentKind) {
		content.Subagents = append(content.Subagents, d.offer(subagentKind, item))
	}
	for _, item := range d.items(commandKind) {
		content.Commands = append(content.Commands, d.offer(commandKind, item))
	}
	return content, nil
}

// An item is a part of a release that a group gets.
type item struct {
	release.Item
	from pinned
}

func (d *desired) offer(kind string, i item) agent.Item {
	return agent.Item{Name: i.Name, File: filepath.Join(i.from.Dir, i.Path), Agents: d.audience(kind, i.Name)}
}

// items lists the group's items of one kind, by name. Of two with one name the
// later release's wins, and names that differ only in case are one name.
func (d *desired) items(kind string) []item {
	byName := map[string]item{}
	for _, r := range d.lenders() {
		for _, next := range itemsOf(r.Release, kind) {
			if !r.gives(kind) || !d.includesItem(kind, next.Name) {
				continue
			}
			key := strings.ToLower(next.Name)
			if earlier, ok := byName[key]; ok && earlier.Digest != next.Digest {
				d.limit(problem.New("name-clash", "%s and %s both have the %s %s; that of %[2]s is used",
					earlier.from.pin.Name, r.pin.Name, kind, next.Name))
			}
			byName[key] = item{next, r}
		}
	}
	items := make([]item, 0, len(byName))
	for _, key := range slices.Sorted(maps.Keys(byName)) {
		items = append(items, byName[key])
	}
	return items
}

// adapt fits an adapter's surface, and its other routes, to the scope.
func (o *operation) adapt(s surface.Surface, copies bool) surface.Surface {
	if copies && s.Kind == surface.Link {
		s.Kind = surface.Copy
	}
	if o.user {
		// The way to the home folder may hold links, which are not in our way.
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(s.Path, filepath.Clean(home)+"/") {
			s.Path = filepath.Join(realHome(), strings.TrimPrefix(s.Path, filepath.Clean(home)))
		}
		s.Path = strings.TrimPrefix(s.Path, "/")
	}
	if s.Else != nil {
		s.Else = new(o.adapt(*s.Else, copies))
	}
	return s
}

// keepUnknownAgents carries over the surfaces of agents that only a later
// Trellis knows, as far as their sources can be carried.
func (o *operation) keepUnknownAgents(d *desired) {
	for _, name := range d.Agents {
		if _, known := agent.Get(name); known {
			continue
		}
		unknown := problem.Unknown(agentKind, name, agent.Names())
		unknown.Message += " in this Trellis; the name is kept, and the other agents are served"
		d.limit(unknown)
		if o.layout == nil {
			continue
		}
		for _, s := range o.layout.Surfaces {
			if !slices.Contains(s.Agents, name) || slices.ContainsFunc(d.layout.Surfaces, func(have surface.Surface) bool {
				return have.Path == s.Path && have.Item == s.Item && (!s.Kind.Shared() || slices.Contains(have.Agents, name))
			}) {
				continue
			}
			if s.Source != "" && d.files[s.Source].Type == journal.Absent {
				file, err := journal.Look(filepath.Join(o.current.Dir, s.Source))
				if err != nil || file.Type != journal.File {
					continue
				}
				d.addFile(s.Source, file.Bytes())
			}
			d.layout.Surfaces = append(d.layout.Surfaces, s)
		}
	}
}
