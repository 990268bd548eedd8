// Package hooks answers git and the agents when they call the launcher. It
// attaches the worktree if that is needed, turns the call into an event, runs
// the group's checks on it, and replies in the caller's own terms.
//
// This code runs at every commit and every tool call. It starts before the
// command line is parsed, and reads one generation however many groups exist.
package hooks

import (
	"context"
	"os"
	"slices"

	"example.com/trellis/attach"
	"example.com/trellis/registry"
)

// Main runs `trellis hook ARGS` and returns its exit code. If args are not a
// call from git or an agent it does nothing and ok is false, which leaves help
// and usage errors to the caller.
func Main(args []string) (exitCode int, ok bool) {
	if len(args) < 2 {
		return 0, false
	}
	ctx := context.Background()
	caller, name, args := args[0], args[1], args[2:]
	switch {
	case caller == "git" && isGitCall(name, args):
		return runGit(ctx, gitCall{hook: name, args: args, stdin: os.Stdin, stderr: os.Stderr, ensure: attach.Ensure}), true
	case caller == "agent" && !slices.ContainsFunc(append(args, name), isHelp):
		home, _ := registry.FindHome() // with none, no group is found, and the hook says so
		return runAgent(ctx, home, name, args), true
	default:
		return 0, false
	}
}

func isHelp(arg string) bool { return arg == "--help" || arg == "-h" }
