// Package check runs a group's checks on an event. Each built-in check is one
// file that defines a [Builtin], listed in builtins.go.
package check

import (
	"context"
	"encoding/json"

	"example.com/trellis/internal/event"
	"example.com/trellis/internal/git"
	"example.com/trellis/registry"
)

// An Input is all that a check may look at.
type Input struct {
	Event      event.Event
	Repo       git.Repo
	Home       registry.Home
	Generation *registry.Generation
	// Skip names the checks that the person asked to skip for this event.
	Skip []string
}

// A Builtin is a check that comes with the launcher.
type Builtin struct {
	Name   string
	Events []event.Kind
	// Run judges one event. An error means that the check could not tell.
	Run func(ctx context.Context, in *Input, options json.RawMessage) (event.Verdict, error)
	// Validate rejects options that Run would not apply. Nil allows none.
	Validate func(options json.RawMessage) error
	// Weakens reports whether going from one set of options to the other
	// lets more through. Nil means that no change of options does.
	Weakens func(from, to json.RawMessage) bool
}
