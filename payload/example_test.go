package payload_test

import (
	"fmt"
	"io/fs"

	"example.com/trellis/payload"
)

func ExampleStandard() {
	entries, _ := fs.ReadDir(payload.Standard(), ".")
	for _, e := range entries {
		fmt.Println(e.Name())
	}
	// Output:
	// instructions.md
	// release.json
	// skills
	// subagents
}
