package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/trellis/internal/disk"
	"example.com/trellis/internal/settings"
)

// ErrChanged means that a path was not as it had been when the plan was made.
var ErrChanged = errors.New("it was changed by something else while Trellis was at work")

// editAttempts is how often an edit starts again when another program writes
// the file between our reading it and our replacing it.
const editAttempts = 20

// A writer makes changes, as one batch.
type writer struct {
	roots Roots
	batch disk.Batch
	dirs  map[Target]bool // seen to be real directories
}

func newWriter(roots Roots) *writer { return &writer{roots: roots, dirs: map[Target]bool{}} }

// apply makes changes that were just planned. It stops at the first that
// fails, and returns how many it may have begun.
func (w *writer) apply(changes []Change) (int, error) {
	for i := range changes {
		if err := w.step(&changes[i]); errors.Is(err, ErrChanged) {
			return i, err
		} else if err != nil {
			return i + 1, err
		}
	}
	return len(changes), w.batch.Sync()
}

// replay makes changes of which any may have been made, or begun, already.
func (w *writer) replay(changes []Change) error {
	byTarget := map[Target][]int{}
	for i, c := range changes {
		byTarget[c.Target] = append(byTarget[c.Target], i)
		if err := w.clearDebris(c); err != nil {
			return err
		}
	}
	leftOut := false
	for i, c := range changes {
		if _, known := w.roots[c.Root]; leftOut && c.Precious && c.After.Type == Absent || !known {
			leftOut = true
			continue
		}
		err := w.step(&c)
		if _, unparsable := errors.AsType[*settings.SyntaxError](err); unparsable || errors.Is(err, ErrChanged) {
			// A path that changes twice may be past this step.
			_, now, _ := w.look(c.Target)
			leftOut = leftOut || !slices.ContainsFunc(byTarget[c.Target], func(later int) bool {
				return later > i && changes[later].reached(now)
			})
		} else if err != nil {
			return err
		}
		w.batch.Touch(filepath.Join(w.roots[c.Root], c.Path)) // whoever made it may not have synced it
	}
	return w.batch.Sync()
}

func (w *writer) clearDebris(c Change) error {
	name, ok := w.reach(c.Target)
	if !ok {
		return nil
	}
	if c.Edit != nil && c.Edit.GitLock {
		if err := w.unlockGit(name); err != nil {
			return err
		}
	}
	return w.batch.Remove(disk.TempName(name))
}

// reach returns a target's name on disk, and whether it lies in its root with
// only real directories on the way.
func (w *writer) reach(t Target) (string, bool) {
	root, known := w.roots[t.Root]
	if !known || !filepath.IsLocal(t.Path) || path.Clean(t.Path) != t.Path {
		return "", false
	}
	if parent := (Target{t.Root, path.Dir(t.Path)}); t.Path != "." && !w.dirs[parent] {
		name, ok := w.reach(parent)
		if info, err := os.Lstat(name); !ok || err != nil || !info.IsDir() {
			return "", false
		}
		w.dirs[parent] = true
	}
	return filepath.Join(root, t.Path), true
}

// look returns a target's name and state. Out of reach it has neither.
func (w *writer) look(t Target) (string, State, error) {
	name, ok := w.reach(t)
	if !ok {
		return "", State{}, nil
	}
	s, err := Look(name)
	return name, s, err
}

func (c Change) reached(s State) bool {
	return s == c.After || s.Type == Dir && c.After == DirOf(0)
}

// pending reports whether s is the state before c, or one on the way: a
// directory and a file take each other's place in two steps, and a power cut
// may leave a new file short.
func (c Change) pending(s State) bool {
	switch s.Type {
	case Absent:
		return c.Before.Type == Absent || (c.Before.Type == Dir) != (c.After.Type == Dir)
	case Dir:
		return c.Before.Type == Dir || c.After.Type == Dir
	case File:
		written := strings.TrimRight(s.Content, "\x00")
		for _, whole := range []State{c.Before, c.After} {
			if whole.Type == File && c.Edit == nil && len(written) < len(whole.Content) && strings.HasPrefix(whole.Content, written) {
				return true
			}
		}
	}
	return s == c.Before
}

func (w *writer) step(c *Change) error {
	name, now, err := w.look(c.Target)
	switch {
	case err != nil || c.reached(now):
		return err
	case name != "" && c.Edit != nil:
		return w.edit(c, name)
	case name == "" || !c.pending(now):
		return fmt.Errorf("%s: %w", c.Path, ErrChanged)
	}

	delete(w.dirs, c.Target)
	if now.Type == Dir && c.After.Type == Dir {
		return w.batch.Chmod(name, c.After.Mode)
	}
	if c.After.Type == Absent || now.Type != Absent && (now.Type == Dir || c.After.Type == Dir) {
		err := w.batch.Remove(name)
		switch occupied := errors.Is(err, syscall.ENOTEMPTY); {
		case occupied && c.After.Type == Absent:
			return nil // somebody has a use for the directory now
		case occupied:
			return fmt.Errorf("%s: %w", c.Path, ErrChanged)
		case err != nil:
			return err
		}
		now = State{}
	}
	return w.create(name, c.After, now.Type != Absent)
}

func (w *writer) create(name string, s State, replacing bool) error {
	switch {
	case s.Type == Dir:
		if err := w.batch.Mkdir(name, cmp.Or(s.Mode, fs.ModePerm)); err != nil || s.Mode&0o077 == 0 {
			return err
		}
		return w.batch.Chmod(name, s.Mode) // the umask has no say in a restored mode
	case s.Type == Link && replacing:
		return w.batch.Relink(s.Content, name)
	case s.Type == Link:
		return w.batch.Symlink(s.Content, name)
	case s.Type == File:
		return w.batch.Put(name, s.Bytes(), s.Mode)
	}
	return nil
}

// edit changes a shared file as it stands now, and leaves in c what it did.
func (w *writer) edit(c *Change, name string) (err error) {
	if c.Edit.GitLock {
		if err := w.lockGit(name); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.unlockGit(name)) }()
	}
	for range editAttempts {
		now, err := Look(name)
		if err != nil {
			return err
		}
		if now != c.Before {
			after, err := c.Edit.apply(now)
			if err != nil {
				return fmt.Errorf("%s: %w", c.Path, err)
			}
			c.Before, c.After = now, after
		}
		switch {
		case c.After == now:
			return nil
		case c.After.Type == Absent:
			return w.batch.Remove(name)
		}
		err = w.batch.ReplaceIf(name, strings.NewReader(c.After.Content), c.After.Mode, func() error {
			if still, err := Look(name); err != nil || still == now {
				return err
			}
			return ErrChanged
		})
		if !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return fmt.Errorf("%s: %w", c.Path, ErrChanged)
}
