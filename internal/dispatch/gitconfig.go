package dispatch

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trellis/internal/process"
)

// entryName names the config hook for a git hook. Git does not tell a command
// which event it serves, so each has its own entry.
func entryName(hook string) string { return "trellis-" + hook }

func (s Spec) gitconfig(shims bool) []byte {
	var b bytes.Buffer
	b.WriteString("# Written by `trellis attach`, which will write it again: do not edit.\n")
	if shims {
		fmt.Fprintf(&b, "[core]\n\thooksPath = %s\n", configQuote(s.shimDir()))
	}
	for _, hook := range s.hooks() {
		command := s.call(hook)
		if shims {
			command = s.yieldToShim(hook) + "; " + command
		}
		// Git appends "$@" to a command, hence the function.
		command = fmt.Sprintf("trellis_run() { %s; }; trellis_run", command)
		fmt.Fprintf(&b, "[hook %q]\n\tevent = %s\n\tcommand = %s\n", entryName(hook), hook, configQuote(command))
	}
	return b.Bytes()
}

// call is the body of the sh function that runs the launcher for a hook. With
// the launcher gone it says so and succeeds, so that people can still work.
func (s Spec) call(hook string) string {
	launcher := process.Quote(s.Launcher)
	gone := fmt.Sprintf("trellis: %s did not run: %s is missing\n  fix: run `trellis attach`", hook, s.Launcher)
	run := fmt.Sprintf(`%s hook git %s "$@"`, launcher, hook)
	if hook == PostCheckout {
		run += " || :" // even a crash must not fail the checkout
	}
	return fmt.Sprintf(`if [ -x %s ]; then %s; else printf '%%s\n' %s >&2; fi`, launcher, run, process.Quote(gone))
}

// yieldToShim ends a config hook when git is about to run our intact shim as
// well, so that old and new git each call the launcher once.
func (s Spec) yieldToShim(hook string) string {
	shim := process.Quote(filepath.Join(s.shimDir(), hook))
	return fmt.Sprintf(`[ "$(unset GIT_CONFIG; git config core.hooksPath)" = %s ] && [ -x %s ] && `+
		`{ read -r trellis_line; read -r trellis_line; } <%s && [ "$trellis_line" = %s ] && return`,
		process.Quote(s.shimDir()), shim, shim, process.Quote(shimMark))
}

func (s Spec) uses(hook string) bool { return slices.Contains(s.hooks(), hook) }

// configQuote makes text one value in a git config file.
func configQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(text) + `"`
}
