package main

import (
	"os"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"example.com/trellis/internal/agent"
)

// completeLine answers a shell that asks for completions, and then exits.
func completeLine(parser *kong.Kong) {
	if os.Getenv("COMP_LINE") != "" { // building the predictors takes time
		kongplete.Complete(parser, kongplete.WithPredictor("agent", complete.PredictSet(agent.Names()...)))
	}
}
