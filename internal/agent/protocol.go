package agent

import (
	"time"

	"example.com/trellis/internal/event"
)

// A protocol is how an agent tells of events and takes answers.
type protocol struct {
	hooks []hook
	tools map[string]tool
	// parse reads a payload. Nil means the form that Claude Code set.
	parse func(payload []byte) (message, error)
	// spellings, if set, turns a path as the model wrote it into those that the
	// agent may open.
	spellings func(path string) []string
	// answer puts a reply into the agent's form.
	answer func(Call, Reply) Output
	// deniesByStatus is true if only an exit status can deny a tool.
	deniesByStatus bool
	// mayWithhold is true if some versions send a tool call without its input.
	mayWithhold bool
	// startVariable, if set, holds the folder in which the session began.
	startVariable string
	// inherits, if set, reports whether a subagent of the given type gets the
	// instructions that a surface gave to its parent. Nil means that all do.
	inherits func(agentType string) bool
	// contextLimit is how many bytes of a hook's text reach the model whole.
	contextLimit int
}

// roomyContext bounds a hook's text where the agent itself sets no limit.
const roomyContext = 128 << 10

// A moment is what an agent's own event means.
type moment int

const (
	unknownMoment moment = iota
	sessionStart
	prompted // the person has sent a prompt
	beforeTool
	afterTool
	stopping
	sessionEnd
)

// A hook is one of the agent's own events that Trellis listens to.
type hook struct {
	name   string
	moment moment
	source string // why a session starts, if the event itself says
	failed bool   // the event is about a tool call that failed
	// unheard is true if the agent drops whatever the hook says.
	unheard bool
}

// timeout is how long the agent is asked to wait. It is part of the entry.
func (h hook) timeout() time.Duration {
	switch h.moment {
	case stopping:
		return 10 * time.Minute // the most that Kimi Code allows
	case afterTool:
		return 2 * time.Minute
	case sessionEnd:
		return 3 * time.Second // the most that Codex allows
	}
	return time.Minute
}

// A tool says which argument of one of the agent's tools checks must see.
type tool struct {
	kind  event.Kind // what calling it raises
	arg   string     // holds the command, the path or paths, or the patch
	dir   string     // holds the folder that a command runs in, if any
	patch bool
	// optional is true if the tool can be called without arg.
	optional bool
}

func (t tool) edits() bool { return t.kind == event.BeforeEdit }
