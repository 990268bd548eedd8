// Trellis gives every coding agent, in every git worktree, the same
// instructions, skills, MCP servers and checks.
package main

import (
	"os"

	"example.com/trellis/hooks"
)

func main() {
	args := os.Args[1:]
	// Hooks run at every commit and tool call, and kong takes milliseconds.
	if len(args) > 0 && args[0] == "hook" {
		if code, ok := hooks.Main(args[1:]); ok {
			os.Exit(code)
		}
	}
	os.Exit(runCommand(args))
}
