package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/trellis/internal/event"
	"example.com/trellis/internal/git"
	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/process"
	"example.com/trellis/internal/secret"
	"example.com/trellis/registry"
)

const (
	defaultTimeout = 60 // seconds
	maxTimeout     = 24 * 60 * 60
)

// commandOptions define a release's own check.
type commandOptions struct {
	Run         string       `json:"run"`
	On          []event.Kind `json:"on"`
	Files       []string     `json:"files"`
	Timeout     int          `json:"timeout"`
	Description string       `json:"description"`
}

// Command returns the command of a release's own check, or "".
func Command(setting json.RawMessage) (command string) {
	_ = json.Unmarshal(members(setting)["run"], &command)
	return command
}

func commandCheck(c registry.Check) Builtin {
	var on []event.Kind
	_ = json.Unmarshal(members(c.Options)["on"], &on)
	return typed[commandOptions]{
		Name: c.Name, Events: on, SelfTimed: true,
		Run: func(ctx context.Context, in *Input, o commandOptions) (event.Verdict, error) {
			return o.run(ctx, in, c)
		},
		Validate: commandOptions.validate,
		Weakens: func(from, to commandOptions) bool {
			narrower := len(to.Files) > 0 && (len(from.Files) == 0 || dropsAny(from.Files, to.Files))
			return narrower || from.Run != to.Run || dropsAny(from.On, to.On)
		},
	}.builtin()
}

func (o commandOptions) validate() error {
	switch {
	case strings.TrimSpace(o.Run) == "":
		return errors.New(`option "run" must hold a shell command`)
	case len(o.On) == 0:
		return errors.New(`option "on" must list at least one event, such as "pre-commit"`)
	case o.Timeout < 0 || o.Timeout > maxTimeout:
		return fmt.Errorf(`option "timeout" must be from 1 to %d seconds`, maxTimeout)
	}
	var known []string
	for _, k := range event.Kinds() {
		known = append(known, string(k))
	}
	for _, k := range o.On {
		if !slices.Contains(known, string(k)) {
			return problem.Refuse(problem.Unknown("event", string(k), known))
		}
	}
	return validGlobs("files", o.Files)
}

func validGlobs(option string, globs []string) error {
	for _, glob := range globs {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("option %q: %q is not a glob", option, glob)
		}
	}
	return nil
}

func (o commandOptions) run(ctx context.Context, in *Input, c registry.Check) (event.Verdict, error) {
	stdin, err := json.Marshal(in.Event)
	if err != nil {
		return event.Verdict{}, err
	}
	env := git.Environ()
	if c.Scripts != "" {
		env = append(env, "PATH="+c.Scripts+":"+os.Getenv("PATH"))
	}
	var output process.Tail
	result, err := process.Shell(ctx, process.Spec{
		Command: o.Run, Dir: in.Repo.Dir(), Env: env, Stdin: bytes.NewReader(stdin), Output: &output,
		Timeout: time.Duration(cmp.Or(o.Timeout, defaultTimeout)) * time.Second,
	})
	if err != nil || result.ExitCode == 0 {
		return event.Verdict{}, err
	}
	return event.Block(problem.New("check-refused", "%s exited with status %d\n%s", c.Name, result.ExitCode, secret.Mask(output.String()))), nil
}
