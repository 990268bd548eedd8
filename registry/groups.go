package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trellis/internal/disk"
	"example.com/trellis/internal/stored"
)

// GroupDir holds a group's location, generations, git config and shims.
func (h Home) GroupDir(id string) string { return h.Path("groups", id) }

// UserDir is to the user level what a common directory is to a group.
func (h Home) UserDir() string { return h.Path("user") }

// Location returns the common directory in which the group was last seen, or
// "" if the home does not know the group.
func (h Home) Location(id string) string {
	data, _ := os.ReadFile(filepath.Join(h.GroupDir(id), stored.LocationFile))
	if dir, whole := strings.CutSuffix(string(data), "\n"); whole && !strings.Contains(dir, "\x00") {
		return dir
	}
	return "" // or a power cut has torn the file
}

// A Place is where the home last saw a group.
type Place struct {
	ID, CommonDir string
}

// Holds reports whether the group is still there.
func (p Place) Holds() bool {
	if p.CommonDir == "" {
		return false
	}
	id, err := stored.ReadID(p.CommonDir)
	return id == p.ID || err != nil // unreadable is not gone
}

// Name is how a person knows the group: its main checkout, if it has one.
func (p Place) Name() string {
	return cmp.Or(strings.TrimSuffix(p.CommonDir, "/.git"), p.ID)
}

// Places lists every group that the home knows, by name.
func (h Home) Places() ([]Place, error) {
	entries, err := os.ReadDir(h.Path("groups"))
	if err != nil && !disk.Absent(err) {
		return nil, err
	}
	var places []Place
	for _, e := range entries {
		if e.IsDir() && stored.ValidID(e.Name()) {
			places = append(places, Place{ID: e.Name(), CommonDir: h.Location(e.Name())})
		}
	}
	slices.SortStableFunc(places, func(a, b Place) int { return cmp.Compare(a.Name(), b.Name()) })
	return places, nil
}

// A Use is one group's need for a release.
type Use struct {
	Group string `json:"group"`
	// Current is false when only a rollback would need the release.
	Current bool `json:"current"`
}

// ReleaseUsers maps the digest of each release that a group needs to those
// groups. It fails rather than leave out a group whose state it cannot read.
func (h Home) ReleaseUsers() (map[string][]Use, error) {
	places, err := h.Places()
	if err != nil {
		return nil, err
	}
	users := map[string][]Use{}
	for _, place := range places {
		numbers, err := h.Generations(place.ID)
		if err != nil {
			return nil, err
		}
		inForce, current := h.CurrentNumber(place.ID), map[string]bool{}
		for _, n := range numbers {
			g, err := h.Generation(place.ID, n)
			if err != nil {
				return nil, fmt.Errorf("group %s, generation %d: %w", place.Name(), n, err)
			}
			if g == nil { // being written, under the store's lock
				continue
			}
			for _, pin := range g.Pins() {
				current[pin.Digest] = current[pin.Digest] || n == inForce
			}
		}
		for _, leases := range stored.Leases(place.CommonDir) {
			for _, l := range leases {
				current[l.Digest] = true
			}
		}
		for digest, is := range current {
			users[digest] = append(users[digest], Use{Group: place.Name(), Current: is})
		}
	}
	return users, nil
}

// LockGroup takes the lock of the group in commonDir, which must be a real
// path. It goes by place, not id, because a first attach has no id yet.
func (h Home) LockGroup(ctx context.Context, commonDir string, patience time.Duration) (*disk.Lock, error) {
	sum := sha256.Sum256([]byte(commonDir))
	return disk.Acquire(ctx, h.Path("locks", "group-"+hex.EncodeToString(sum[:10])), patience)
}
