package plan

import (
	"slices"

	"example.com/trellis/internal/journal"
	"example.com/trellis/internal/settings"
	"example.com/trellis/registry"
)

// People and agents go on editing a settings file while Trellis has git ignore
// it, and a branch that tracks the path overwrites it without asking. So the
// record has the file's digest, and its spare follows each change.

// Spared reports whether every settings file is as Trellis last saw it.
func Spared(d *journal.Draft, c registry.Claims) bool {
	return !slices.ContainsFunc(c.Owned, func(o registry.Owned) bool {
		return o.Kind.Shared() && o.Digest != "" && o.Digest != journal.One(d.At(o.Path)).Digest()
	})
}

// excludable is true of a worktree, the only site whose files git overwrites.
func (s *Site) excludable() bool { return !s.inGitDir() && !s.Private }

// noteShared records the settings files as the plan leaves them.
func (s *Site) noteShared() {
	for i, o := range s.Claims.Owned {
		if o.Kind.Shared() && s.excludable() {
			s.Claims.Owned[i].Digest = journal.One(s.Draft.At(o.Path)).Digest()
		}
	}
}

// renewSpare makes the spare of a changed file what a detach would leave now.
func (f *sharedFile) renewSpare() {
	s, now := f.site, f.site.Draft.At(f.name)
	has := func(p settings.Presence) bool {
		return slices.ContainsFunc(f.found, func(found settings.Found) bool { return found.Presence == p })
	}
	if f.old.Path == "" || !s.excludable() || s.backups[f.name].Aside || has(settings.Other) || f.old.Digest == journal.One(now).Digest() {
		return
	}
	theirs := now
	if has(settings.Same) {
		var err error
		undo := journal.Edit{Kind: f.old.Kind, Remove: f.old.Entries, Put: f.old.Displaced, Original: s.original(f.name)}
		if theirs, err = undo.Apply(now); err != nil || theirs.Type == journal.Absent {
			return
		}
	} else if now.Content != s.original(f.name).Content {
		s.abandon(f.name) // another file has taken its place, which may not have been meant
	}
	s.take(f.name, journal.One(theirs), false)
}
