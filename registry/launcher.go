package registry

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"example.com/trellis/internal/disk"
	"example.com/trellis/internal/version"
)

const launcherPatience = 30 * time.Second

// A Launcher says how the home's launcher stands to the running binary.
type Launcher struct {
	// Version is the launcher's, or "" if it is missing or does not run.
	Version string
	// Same is true when it is a copy of this binary, and Newer when it is a
	// later version.
	Same, Newer bool
}

// InspectLauncher compares the launcher with the running binary. A copy keeps
// its source's size and time, so the usual answer starts no process.
func (h Home) InspectLauncher(ctx context.Context) Launcher {
	theirs, err := os.Stat(h.Launcher())
	if err != nil {
		return Launcher{}
	}
	if self, err := os.Executable(); err == nil {
		ours, err := os.Stat(self)
		if err == nil && ours.Size() == theirs.Size() && ours.ModTime().Equal(theirs.ModTime()) && theirs.Mode()&0o100 != 0 {
			return Launcher{Version: version.String(), Same: true}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, launcherPatience)
	defer cancel()
	out, _ := exec.CommandContext(ctx, h.Launcher(), "--version").Output()
	v, err := semver.StrictNewVersion(strings.TrimPrefix(strings.TrimSpace(string(out)), "trellis "))
	if err != nil {
		return Launcher{}
	}
	return Launcher{Version: v.Original(), Newer: v.GreaterThan(semver.MustParse(version.String()))}
}

// InstallLauncher makes the running binary the launcher, unless the launcher
// is newer and evenIfOlder is false. It returns what it found, and whether it
// replaced that.
func (h Home) InstallLauncher(ctx context.Context, evenIfOlder bool) (found Launcher, replaced bool, err error) {
	keep := func() bool {
		found = h.InspectLauncher(ctx)
		return found.Same || found.Newer && !evenIfOlder
	}
	if keep() {
		return found, false, nil
	}
	lock, err := disk.Acquire(ctx, h.Path("locks", "launcher"), launcherPatience)
	if err != nil {
		return found, false, err
	}
	defer lock.Release()
	if keep() {
		return found, false, nil
	}
	// An interrupted look says nothing about which is newer.
	if err := ctx.Err(); err != nil {
		return found, false, err
	}
	lock.Announce()
	return found, true, h.copySelf()
}

func (h Home) copySelf() error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.Open(path)
	if err != nil {
		return err
	}
	defer self.Close()
	info, err := self.Stat()
	if err != nil {
		return err
	}
	var batch disk.Batch
	if err := batch.MkdirAll(filepath.Dir(h.Launcher()), 0o700); err != nil {
		return err
	}
	if err := batch.Replace(h.Launcher(), self, 0o755); err != nil {
		return err
	}
	if err := os.Chtimes(h.Launcher(), time.Time{}, info.ModTime()); err != nil {
		return err
	}
	return batch.Sync()
}
