package release

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ulikunitz/xz"

	"example.com/trellis/internal/problem"
)

// unpack writes the members of a .tar.xz stream into the new folder dir.
func unpack(ctx context.Context, compressed io.Reader, dir string) error {
	stream, err := xz.ReaderConfig{DictCap: maxDictionary}.NewReader(bufio.NewReader(compressed))
	if err != nil {
		return err
	}
	return untar(&meteredReader{ctx: ctx, Reader: stream, left: maxStream}, dir)
}

// A meteredReader fails once it has given too much, or its context ends.
type meteredReader struct {
	io.Reader
	ctx  context.Context
	left int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.left < 0 {
		return 0, tooLarge("1 GiB")
	} else if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.Reader.Read(p)
	m.left -= int64(n)
	return n, err
}

// An unpacker writes tar members below a folder. Every folder on a member's path
// is one that it made, so nothing is ever written through a link.
type unpacker struct {
	dir   string
	tally tally
	kinds map[string]byte // the tar type of each path made
}

func untar(stream io.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	u := unpacker{dir: dir, kinds: map[string]byte{".": tar.TypeDir}}
	for members := tar.NewReader(stream); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // xz checks a stream at its end
			return err
		}
		if err == nil {
			err = u.add(header, members)
		}
		if err != nil {
			return err
		}
	}
}

func memberPath(name string) string {
	return cmp.Or(strings.TrimSuffix(strings.TrimPrefix(name, "./"), "/"), ".")
}

func (u *unpacker) add(h *tar.Header, content io.Reader) error {
	name := memberPath(h.Name)
	switch {
	case h.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case name == archiveDigests && h.Size <= maxDigests, h.Typeflag == tar.TypeDir: // no file of the release
	default:
		if err := u.tally.addFile(h.Size); err != nil {
			return err
		}
	}
	if base := path.Base(name); litter(base) && base != archiveDigests && filepath.IsLocal(name) {
		return nil
	}
	if err := checkPath(name); err != nil {
		return err
	}
	if h.Typeflag == tar.TypeDir {
		return u.folder(name)
	}
	if err := u.folder(path.Dir(name)); err != nil {
		return err
	}
	target := filepath.Join(u.dir, name)
	var err error
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		h.Typeflag = tar.TypeReg
		err = scratchWriter{}.Create(target, content, 0o600|fs.FileMode(h.Mode&0o100))
	case tar.TypeSymlink:
		if h.Linkname == "" || len(h.Linkname) > maxPath || path.IsAbs(h.Linkname) || !filepath.IsLocal(path.Join(path.Dir(name), h.Linkname)) {
			return escapes(name)
		}
		err = os.Symlink(h.Linkname, target)
	case tar.TypeLink:
		if u.kinds[memberPath(h.Linkname)] != tar.TypeReg {
			return escapes(name)
		}
		err = os.Link(filepath.Join(u.dir, memberPath(h.Linkname)), target)
	default:
		return specialFile(name)
	}
	return u.made(name, h.Typeflag, err)
}

func (u *unpacker) folder(name string) error {
	if u.kinds[name] == tar.TypeDir {
		return nil
	}
	if err := u.folder(path.Dir(name)); err != nil {
		return err
	}
	if err := u.tally.addFolder(); err != nil {
		return err
	}
	return u.made(name, tar.TypeDir, os.Mkdir(filepath.Join(u.dir, name), 0o700))
}

// made notes the outcome of creating name.
func (u *unpacker) made(name string, kind byte, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return problem.Refuse(problem.New("unsafe-path", "the archive has more than one member at %q", name).
			WithFix("make it again with `trellis release build`"))
	}
	u.kinds[name] = kind
	return err
}
