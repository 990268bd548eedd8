package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/version"
)

// cli is the grammar of the command line. Each command lives in its own file,
// with its flags, a Help that gives an example, and a thin Run.
type cli struct {
	Dir     string           `short:"C" name:"directory" placeholder:"DIR" help:"Run as if started in DIR."`
	JSON    bool             `help:"Print the result as one JSON object."`
	Version kong.VersionFlag `help:"Print the version."`

	Attach   attachCmd   `cmd:"" help:"Give every worktree of a checkout its releases, or change them."`
	Detach   detachCmd   `cmd:"" help:"Take it all away again, byte for byte."`
	Status   statusCmd   `cmd:"" help:"Is every worktree attached and intact?"`
	Doctor   doctorCmd   `cmd:"" help:"Check everything thoroughly, and repair it."`
	Upgrade  upgradeCmd  `cmd:"" help:"Move to newer releases."`
	Rollback rollbackCmd `cmd:"" help:"Undo the last attach or upgrade."`
	Self     selfCmd     `cmd:"" help:"Choose the Trellis that hooks run, or uninstall it."`

	Release releaseCmd `cmd:"" help:"Write, check, build and install releases."`
	Check   checkCmd   `cmd:"" help:"Run the checks of a commit, by hand or in CI."`
	Guard   guardCmd   `cmd:"" help:"See how a command is judged, or allow a denied one once."`
	Log     logCmd     `cmd:"" help:"Show what the checks denied or skipped, and why."`
	Verify  verifyCmd  `cmd:"" help:"Run the project's verifications, or reuse their receipts."`
	MCP     mcpCmd     `cmd:"" name:"mcp" help:"Serve, test and sign in to MCP servers."`
	Task    taskCmd    `cmd:"" help:"Keep track of work across agents and sessions."`
	Probe   probeCmd   `cmd:"" help:"Watch the installed agents obey, against a scripted model."`
	Onboard onboardCmd `cmd:"" help:"Import one agent's set-up, and give it to the others."`
	Catalog catalogCmd `cmd:"" help:"Publish to a team's catalog of skills, or search it."`
	Skill   skillCmd   `cmd:"" help:"Borrow a skill from the catalog, or evaluate one."`
	Secrets secretsCmd `cmd:"" help:"Find credentials that lie in the open."`
	UI      uiCmd      `cmd:"" name:"ui" help:"See the fleet, tasks, releases and catalog in a browser."`
	Hook    hookCmd    `cmd:"" help:"Answer git and agents, or run a hook installer."`
}

func newParser(grammar *cli) *kong.Kong {
	return kong.Must(grammar,
		kong.Name("trellis"),
		kong.Description("The same instructions, skills, MCP servers and checks for every coding agent, in every git worktree."),
		kong.Vars{"version": "trellis " + version.String()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: lineWidth}),
	)
}

func runCommand(args []string) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	var grammar cli
	parser := newParser(&grammar)
	completeLine(parser)
	parsed, err := parser.Parse(args)
	if err != nil {
		a := newApp(slices.Contains(args, "--json"))
		return a.exit(problem.Unable(problem.New("usage", "%v", err).WithFix("add --help to see how the command is used")))
	}
	a := newApp(grammar.JSON)
	if grammar.Dir != "" {
		if err := os.Chdir(grammar.Dir); err != nil {
			return a.exit(problem.Unable(problem.New("no-directory", "%v", err).WithFix("give -C a folder that exists")))
		}
	}
	// The first signal asks the command to stop cleanly; a second one kills.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	parsed.BindTo(ctx, (*context.Context)(nil))
	return a.exit(parsed.Run(a))
}
