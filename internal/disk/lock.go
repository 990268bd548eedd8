package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/trellis/internal/problem"
)

const lockPoll = 3 * time.Millisecond

// A Lock is held on a file that is never renamed or removed: a waiter that had
// opened the old file would otherwise hold a different lock from a newcomer.
type Lock struct {
	file      *flock.Flock
	announced bool
}

// Acquire takes the exclusive lock at path, waiting at most patience.
func Acquire(ctx context.Context, path string, patience time.Duration) (*Lock, error) {
	return acquire(ctx, path, patience, (*flock.Flock).TryLockContext)
}

// AcquireShared takes the lock at path beside other shared holders.
func AcquireShared(ctx context.Context, path string, patience time.Duration) (*Lock, error) {
	return acquire(ctx, path, patience, (*flock.Flock).TryRLockContext)
}

func acquire(ctx context.Context, path string, patience time.Duration,
	try func(*flock.Flock, context.Context, time.Duration) (bool, error),
) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	file := flock.New(path)
	_, err := try(file, ctx, lockPoll)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, problem.Refuse(problem.New("locked", "waited %s for a lock held by %s", patience, holder(path)).
			WithFix("let that process finish, or stop it, then run the command again"))
	} else if err != nil {
		return nil, err
	}
	return &Lock{file: file}, nil
}

// Announce notes this process as the holder, for those who wait. It is apart
// from Acquire so that a command with nothing to do writes nothing.
func (l *Lock) Announce() {
	note := fmt.Sprintf("process %d (trellis %s)", os.Getpid(), strings.Join(os.Args[1:min(len(os.Args), 3)], " "))
	l.announced = os.WriteFile(l.file.Path(), []byte(note), 0o600) == nil // only a courtesy
}

// Release gives up the lock. The system does the same when the process ends.
func (l *Lock) Release() {
	if l.announced {
		_ = os.Truncate(l.file.Path(), 0)
	}
	_ = l.file.Unlock()
}

func holder(path string) string {
	if note, _ := os.ReadFile(path); len(note) > 0 {
		return string(note)
	}
	return "another process"
}
