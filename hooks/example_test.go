package hooks_test

import (
	"fmt"

	"example.com/trellis/hooks"
)

// A program that may become the launcher offers its arguments here first.
func ExampleMain() {
	for _, args := range [][]string{{"agent", "--help"}, {"exec", "--", "true"}} {
		_, answered := hooks.Main(args)
		fmt.Println(args, "is a call from git or an agent:", answered)
	}
	// Output:
	// [agent --help] is a call from git or an agent: false
	// [exec -- true] is a call from git or an agent: false
}
