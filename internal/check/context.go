package check

import (
	"context"
	"encoding/json"

	"example.com/trellis/internal/briefing"
	"example.com/trellis/internal/event"
)

// contextCheck tells a new or compacted session where the work stands.
func contextCheck() Builtin {
	return Builtin{
		Name:   "context",
		Events: []event.Kind{event.SessionStart},
		Run: func(ctx context.Context, in *Input, _ json.RawMessage) (event.Verdict, error) {
			return event.Verdict{Context: briefing.Write(ctx, in.Repo, in.Generation)}, nil
		},
	}
}
