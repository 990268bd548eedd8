package release

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/trellis/internal/disk"
	"example.com/trellis/internal/problem"
)

// loadFiles reads the list of an installed release's files, if r lacks it.
func (r *Release) loadFiles() error {
	if r.files != nil {
		return nil
	}
	var d digests
	path := filepath.Join(filepath.Dir(r.Dir), digestsFile)
	if err := readStored(path, &d); err != nil && !unusable(err) && !disk.Absent(err) {
		return err
	}
	if digestOf(d.Files, "") != r.Digest {
		return problem.Refuse(damaged(r, "lost its list of digests"))
	}
	r.files = d.Files
	return nil
}

// Verify rehashes an installed release and names each file that was changed,
// added or removed. Litter, such as the __pycache__ of a script, does not count.
func (s Store) Verify(digest string) []problem.Problem {
	r, err := s.Get(digest)
	if err == nil {
		err = r.loadFiles()
	}
	if err != nil {
		return problem.From(err).Problems
	}
	actual, err := readTree(r.Dir)
	if err != nil {
		return []problem.Problem{damaged(r, "cannot be read: "+err.Error())}
	}
	var found []problem.Problem
	for _, c := range compareFiles(r.files, actual) {
		found = append(found, damaged(r, "had "+c.path()+" "+c.verb()).At(c.path()))
	}
	return found
}

func damaged(r *Release, what string) problem.Problem {
	return problem.New("release-damaged", "release %s %s", r, what).
		WithFix("run `trellis doctor --fix` to restore it; make changes in its source")
}

// readTree hashes all that dir holds but litter. What is not a regular file gets
// no hash, and so matches nothing.
func readTree(dir string) ([]file, error) {
	var regular, other []file
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && litter(e.Name()):
			return fs.SkipDir
		case e.IsDir(), litter(e.Name()):
			return nil
		case !e.Type().IsRegular():
			other = append(other, file{Path: name})
			return nil
		}
		info, err := e.Info()
		if err == nil {
			regular = append(regular, file{Path: name, Executable: info.Mode()&0o100 != 0})
		}
		return err
	})
	if err == nil {
		err = hashFiles(context.Background(), folderAt(dir), regular)
	}
	regular = append(regular, other...)
	sortFiles(regular)
	return regular, err
}

// A fileChange is one path that differs between two trees. A side that lacks
// it is nil.
type fileChange struct{ from, to *file }

func (c fileChange) path() string {
	if c.to == nil {
		return c.from.Path
	}
	return c.to.Path
}

func (c fileChange) verb() string {
	switch {
	case c.from == nil:
		return "added"
	case c.to == nil:
		return "removed"
	}
	return "changed"
}

// compareFiles returns the differences between two sorted lists.
func compareFiles(from, to []file) (changes []fileChange) {
	for len(from) > 0 || len(to) > 0 {
		switch {
		case len(to) == 0, len(from) > 0 && from[0].Path < to[0].Path:
			changes, from = append(changes, fileChange{from: &from[0]}), from[1:]
		case len(from) == 0, to[0].Path < from[0].Path:
			changes, to = append(changes, fileChange{to: &to[0]}), to[1:]
		default:
			if from[0].SHA256 != to[0].SHA256 || from[0].Executable != to[0].Executable {
				changes = append(changes, fileChange{&from[0], &to[0]})
			}
			from, to = from[1:], to[1:]
		}
	}
	return changes
}

// Discard removes a damaged tree and keeps its names, so that fetching its
// source and installing it again restores the release. It works under Hold.
func (s Store) Discard(ctx context.Context, digest string) error {
	return s.write(ctx, func(b *disk.Batch, work string) error { return commit(b, withdraw(s.entry(digest), work)) })
}
