package release_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/trellis/release"
)

// A source is started, read as a release, and installed.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	ctx, source := context.Background(), filepath.Join(dir, "team")
	if _, err := release.Init(ctx, source, release.InitOptions{}); err != nil {
		log.Panic(err)
	}

	store := release.Open(filepath.Join(dir, "home"))
	r, err := store.Fetch(ctx, source, release.FetchOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()
	if err := store.Install(ctx, r); err != nil {
		log.Panic(err)
	}
	fmt.Println(r.Name, release.Summarize(nil, r), len(store.Verify(r.Digest)), "faults")

	nobody := func() (map[string][]string, error) { return nil, nil }
	removed, err := store.Collect(ctx, release.RemoveOptions{Users: nobody})
	fmt.Println(len(removed), "removed", err)
	// Output:
	// team [instructions added skills added: describe-change] 0 faults
	// 1 removed <nil>
}
