// Package journal changes files so that a kill or an error leaves them wholly
// old or wholly new. Changes are planned as data in a [Draft], written down in
// full, and only then made. The journal holds every byte that it replaces, so
// it can be finished or reversed by whoever finds it.
//
// The caller holds the group's lock throughout.
package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/trellis/internal/disk"
)

// The journal is renamed once its changes are made and only sweeping is left,
// because from then on it cannot be reversed.
const (
	openName     = "journal.json"
	sweepingName = "sweep.json"
)

// Roots maps the name of each root to its folder.
type Roots map[string]string

// A Journal is one operation on one group.
type Journal struct {
	Group   string
	Changes []Change
	Sweep   []Target

	sweeping bool
}

// New gathers the changes of drafts: phase by phase, and within a phase in the
// order of the drafts.
func New(group string, drafts ...*Draft) (*Journal, Roots, error) {
	j, roots := &Journal{Group: group}, Roots{}
	for phase := range phases {
		for _, d := range drafts {
			j.Changes = append(j.Changes, d.changes[phase]...)
		}
	}
	for _, d := range drafts {
		if d.err != nil {
			return nil, nil, d.err
		}
		roots[d.Root] = d.Dir
		j.Sweep = append(j.Sweep, d.sweep...)
	}
	return j, roots, nil
}

// Empty reports whether there is nothing to do.
func (j *Journal) Empty() bool { return len(j.Changes) == 0 && len(j.Sweep) == 0 }

// Unfinished reports whether the folder dir holds a journal.
func Unfinished(dir string) bool {
	return slices.ContainsFunc([]string{openName, sweepingName, disk.TempName(openName)}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// Commit writes the journal into the folder dir and makes its changes. After
// an error they have been reversed, unless the error says otherwise.
func (j *Journal) Commit(dir string, roots Roots) error {
	if err := j.write(dir); err != nil {
		return err
	}
	w := newWriter(roots)
	done, err := w.apply(j.Changes)
	if err != nil {
		return j.undo(dir, roots, j.Changes[:done], err)
	}
	return j.close(dir, roots)
}

// During takes the journal's changes back while run runs, and then makes them
// again. If this process is killed, recovery does.
func (j *Journal) During(dir string, roots Roots, run func() error) error {
	if err := j.write(dir); err != nil {
		return err
	}
	err := newWriter(roots).replay(reversed(j.Changes))
	if err == nil {
		err = run()
	}
	return errors.Join(err, j.Finish(dir, roots))
}

// Finish completes a journal that Read found, or if it cannot, reverses it.
// Steps whose root is not in roots are left out, and so are steps whose path
// somebody has changed since: their work stands, and shows as drift.
func (j *Journal) Finish(dir string, roots Roots) error {
	if !j.sweeping {
		if err := newWriter(roots).replay(j.Changes); err != nil {
			if j.Reverse(dir, roots) != nil {
				return err
			}
			return nil
		}
	}
	return j.close(dir, roots)
}

// Reverse takes back a journal that Read found, if it is not too late.
func (j *Journal) Reverse(dir string, roots Roots) error {
	if j.sweeping {
		return j.close(dir, roots)
	}
	return j.undo(dir, roots, j.Changes, nil)
}

func (j *Journal) undo(dir string, roots Roots, done []Change, cause error) error {
	err := newWriter(roots).replay(reversed(done))
	if err == nil {
		err = discard(dir)
	}
	switch {
	case cause == nil:
		return err
	case err != nil:
		return fmt.Errorf("%w; undoing it failed too, so the next command will finish or reverse it", cause)
	}
	return cause
}

func (j *Journal) close(dir string, roots Roots) error {
	var batch disk.Batch
	if len(j.Sweep) > 0 && !j.sweeping {
		if err := batch.Rename(filepath.Join(dir, openName), filepath.Join(dir, sweepingName)); err != nil {
			return err
		}
		if err := batch.Sync(); err != nil {
			return err
		}
	}
	w := newWriter(roots)
	for _, t := range j.Sweep {
		if name, ok := w.reach(t); ok {
			if err := batch.RemoveAll(name); err != nil {
				return err
			}
		}
	}
	if err := batch.Sync(); err != nil {
		return err
	}
	return discard(dir)
}

// discard removes the journal, and its folder if that is then empty. It needs
// no sync: a journal that a power cut brings back finds every step done.
func discard(dir string) error {
	var batch disk.Batch
	for _, name := range []string{disk.TempName(openName), openName, sweepingName} {
		if err := batch.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return batch.RemoveIfEmpty(dir)
}

func reversed(changes []Change) []Change {
	back := make([]Change, 0, len(changes))
	for _, c := range slices.Backward(changes) {
		back = append(back, c.reversed())
	}
	return back
}
