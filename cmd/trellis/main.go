// Trellis gives every coding agent, in every git worktree, the same
// instructions, skills, MCP servers and checks.
package main

import "os"

func main() {
	os.Exit(runCommand(os.Args[1:]))
}
