package release

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trellis/internal/problem"
	"example.com/trellis/payload"
)

// FetchOptions adjust how a REF is read.
type FetchOptions struct {
	// Dir is where relative paths start; "" is the working directory.
	Dir string
	// SHA256 is the checksum that an archive's file must have.
	SHA256 string
	// As replaces the release's name.
	As string
	// PreferFolder reads a bare word as a folder, if there is one, even when a
	// release of that name is installed.
	PreferFolder bool
	// Progress receives the progress of a download. It may be nil.
	Progress io.Writer
}

// An origin is a source that is ready to read, and what its REF says about it.
type origin struct {
	source
	ref           string // restores it
	name, version string // for what its manifest leaves out
	published     bool   // it is an archive or a version tag
}

// Fetch reads the release that a REF names, and writes nothing in the home. The
// result is readable at its Dir until it is closed.
func (s Store) Fetch(ctx context.Context, text string, opts FetchOptions) (*Release, error) {
	r, faults, err := s.fetch(ctx, text, opts, false)
	if err != nil {
		return nil, err
	}
	if len(faults) > 0 && (r.has(manifestFile) || len(r.Skills) == 0) {
		// A collection is usually someone else's, so only its faulty skills are left out.
		err = problem.Refuse(faults...)
	} else {
		_, err = s.Installed(r) // a dry run must learn of a version that is taken
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

// fetch also returns the faults in the release's content. Unless told to reread,
// it trusts the store's index for a tree that is installed.
func (s Store) fetch(ctx context.Context, text string, opts FetchOptions, reread bool) (_ *Release, faults []problem.Problem, err error) {
	if opts.As != "" {
		if err := checkName(opts.As); err != nil {
			return nil, nil, err
		}
	}
	at, installed, err := s.locate(text, opts)
	if err != nil {
		return nil, nil, err
	}
	if opts.SHA256 != "" && at.kind != archiveRef && at.kind != downloadRef {
		return nil, nil, problem.Unable(problem.New("usage", "--sha256 is the checksum of an archive, and %s is not one", text).
			WithFix("leave it out; to pin a git source, name its commit after #"))
	}
	if installed != nil {
		if opts.As != "" {
			installed.Name, installed.fetched = opts.As, true
		}
		return installed, nil, nil
	}
	r := &Release{fetched: true}
	defer func() {
		if err != nil {
			_ = r.Close()
		}
	}()
	o, err := s.open(ctx, at, opts, r)
	if err != nil {
		return nil, nil, err
	}
	o.name = cmp.Or(o.name, "skills")
	faults, err = s.load(ctx, r, o, reread)
	r.Name = cmp.Or(opts.As, r.Name)
	return r, faults, err
}

// locate parses a REF, and returns the release too if it names an installed one.
func (s Store) locate(text string, opts FetchOptions) (ref, *Release, error) {
	at, err := parseRef(text, opts.Dir)
	if err != nil || at.kind != installedRef || text == Standard {
		return at, nil, err
	}
	r, err := s.lookup(at.place, at.revision)
	if exists(filepath.Join(opts.Dir, text)) && (opts.PreferFolder || problem.Has(err, "unknown-release")) {
		at, err = parsePath(text, opts.Dir)
		return at, nil, err
	}
	return at, r, err
}

// open makes the source at a ref readable, using r's scratch folder if need be.
func (s Store) open(ctx context.Context, at ref, opts FetchOptions, r *Release) (origin, error) {
	switch at.kind {
	case installedRef:
		return origin{source: folder{payload.Standard()}}, nil
	case folderRef:
		return origin{source: folderAt(at.place), ref: at.place, name: slug(filepath.Base(at.place))}, nil
	}
	return origin{}, problem.Refuse(problem.New("bad-ref", "%s is not a folder or an installed release", at).WithFix("name a folder"))
}

// tempDir returns a path, not yet made, in r's scratch folder.
func (r *Release) tempDir(name string) (path string, err error) {
	if r.scratch == "" {
		r.scratch, err = os.MkdirTemp("", "trellis-")
	}
	return filepath.Join(r.scratch, name), err
}

// load fills in r from an origin, and returns the faults in its content.
func (s Store) load(ctx context.Context, r *Release, o origin, reread bool) ([]problem.Problem, error) {
	files, leftOut, err := scan(ctx, o.source)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, problem.Refuse(append(leftOut, problem.New("source-empty", "%s has no %s and no skill", o.ref, manifestFile).
			WithFix("name a folder that holds skills, or start a source with `trellis release init`"))...)
	}
	digest := digestOf(files, "")
	var report problem.Report
	if known, err := s.Get(digest); err == nil && !reread {
		known.fetched, known.scratch, known.files = true, r.scratch, plain(files)
		*r = *known
	} else if err != nil && !unusable(err) {
		return nil, err
	} else {
		if r.Dir, err = r.tempDir(filesDir); err != nil {
			return nil, err
		}
		if err := copyTree(ctx, scratchWriter{}, o.source, files, r.Dir, 0o644); err != nil {
			return nil, err
		}
		r.Digest, r.files = digest, plain(files)
		if report, err = r.readContents(); err != nil {
			return nil, err
		}
		r.Warnings = slices.Clone(report.Limitations)
		for _, p := range report.Problems {
			p.Message = "left out: " + p.Message
			r.Warnings = append(r.Warnings, p)
		}
		r.Warnings = append(r.Warnings, leftOut...)
		problem.Sort(r.Warnings)
	}
	r.Name, r.Source = cmp.Or(r.declared.Name, o.name), o.ref
	r.Version = strings.TrimPrefix(cmp.Or(r.declared.Version, o.version, noVersion), "v")
	if !o.published {
		r.Version = snapshot(r.Version, digest)
	}
	problem.Sort(report.Problems)
	return report.Problems, checkName(r.Name)
}

// plain forgets where a source held each file.
func plain(files []file) []file {
	for i := range files {
		files[i].origin = ""
	}
	return files
}

// Newest returns the REF that an upgrade should fetch for a recorded source.
func (s Store) Newest(_ context.Context, source string) (string, error) {
	return cmp.Or(source, Standard), nil
}
