package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trellis/internal/event"
	"example.com/trellis/internal/patch"
	"example.com/trellis/internal/process"
)

// A message is a payload, with the fields named as Claude Code names them.
type message struct {
	Event     string          `json:"hook_event_name"`
	Session   string          `json:"session_id"`
	Dir       string          `json:"cwd"`
	Source    string          `json:"source"`
	AgentID   string          `json:"agent_id"`
	AgentType string          `json:"agent_type"`
	Continued bool            `json:"stop_hook_active"`
	Tool      string          `json:"tool_name"`
	ToolUse   string          `json:"tool_use_id"`
	Input     json.RawMessage `json:"tool_input"`

	failed bool
}

// ErrWithheld means that the agent did not say what a tool call is about. Every
// call would be denied for it, so it only earns a warning.
var ErrWithheld = errors.New("this version of the agent does not pass a tool's input to hooks")

// A Call is one run of a hook.
type Call struct {
	// Event has no Kind if there is nothing for checks to see, and no Root.
	Event event.Event

	hook      hook
	agentType string
	toolUse   string
	places    []string
}

// Name is the agent's own name for the event.
func (c Call) Name() string { return c.hook.name }

// Known reports whether Trellis listens to the agent's event at all.
func (c Call) Known() bool { return c.hook.moment != unknownMoment }

// AboutTool reports whether the call comes before or after a tool call.
func (c Call) AboutTool() bool { return c.Gates() || c.hook.moment == afterTool }

// Idle reports whether the call is about a tool that no check looks at.
func (c Call) Idle() bool { return c.AboutTool() && c.Event.Kind == "" }

// Gates reports whether a tool call waits for the answer.
func (c Call) Gates() bool { return c.hook.moment == beforeTool }

// Informs reports whether context in the answer reaches the model.
func (c Call) Informs() bool {
	return !c.hook.unheard && c.hook.moment != stopping && c.hook.moment != sessionEnd
}

// Timeout is how long the agent waits for the answer.
func (c Call) Timeout() time.Duration { return c.hook.timeout() }

// Places are the folders that may tell which worktree the call is about, best
// first: where the agent works now, then where its session began. An agent that
// changes to /tmp is still under its project's checks.
func (c Call) Places() []string { return c.places }

// Identity is the same for two hooks that an agent runs for one event.
func (c Call) Identity() string {
	e := c.Event
	return fmt.Sprintf("%q", append([]string{c.hook.name, c.toolUse, e.Source, e.Command}, e.Paths...))
}

// Expect returns the call that an entry's event name announces, for use until
// the payload has been read.
func (a Adapter) Expect(name string) Call {
	c := Call{Event: event.Event{Agent: a.Name}, hook: hook{name: name}}
	if i := slices.IndexFunc(a.hooks, func(h hook) bool { return h.name == name }); i >= 0 {
		c.hook = a.hooks[i]
	}
	return c
}

// Decode translates a payload. Name is the event that the hook's entry named,
// if any, and dir stands in where the payload names no folder. With an error,
// the call still holds all that could be learnt.
func (a Adapter) Decode(name string, payload []byte, dir string) (Call, error) {
	var m message
	var err error
	if a.parse != nil {
		m, err = a.parse(payload)
	} else {
		err = json.Unmarshal(payload, &m)
	}
	c := a.Expect(m.Event)
	if !c.Known() && name != "" {
		c = a.Expect(name)
	}
	c.agentType, c.toolUse = m.AgentType, cmp.Or(m.ToolUse, m.AgentID)
	e := &c.Event
	e.Session, e.Subagent, e.Dir = m.Session, m.AgentID != "", resolve(dir, m.Dir)
	c.places = slices.Compact([]string{e.Dir, resolve(dir, os.Getenv(a.startVariable)), dir})
	if err != nil {
		return c, err
	}
	switch c.hook.moment {
	case sessionStart:
		e.Kind, e.Source = event.SessionStart, startSource(cmp.Or(c.hook.source, m.Source))
	case beforeTool, afterTool:
		err = a.decodeTool(&c, m)
	case stopping:
		e.Kind, e.Continued = event.Stop, m.Continued
	case sessionEnd:
		e.Kind = event.SessionEnd
	case unknownMoment:
		if c.hook.name == "" {
			err = errors.New("it names no event")
		}
	}
	return c, err
}

// startSource folds the agents' many reasons for a start into the four that
// checks know. A cleared or new session starts afresh.
func startSource(reason string) string {
	switch reason {
	case "resume", "compact", "subagent":
		return reason
	case "fork", "reload":
		return "resume"
	}
	return "startup"
}

func (a Adapter) decodeTool(c *Call, m message) error {
	if m.Tool == "" {
		return errors.New("it names no tool")
	}
	t, ok := a.tools[m.Tool]
	if !ok || !c.Gates() && !t.edits() {
		return nil
	}
	var args map[string]json.RawMessage
	if err := json.Unmarshal(m.Input, &args); err != nil {
		return fmt.Errorf("the input of %s: %w", m.Tool, err)
	}
	values := texts(args[t.arg])
	switch {
	case len(values) > 0:
	case t.optional:
		return nil
	case a.mayWithhold && len(args) == 0:
		return ErrWithheld
	default:
		return fmt.Errorf("the input of %s has no %q", m.Tool, t.arg)
	}
	e := &c.Event
	e.Kind = t.kind
	if !c.Gates() {
		e.Kind, e.Failed = event.AfterEdit, c.hook.failed || m.failed
	}
	switch {
	case t.kind == event.BeforeShell:
		e.Command = commandLine(values)
		if dirs := texts(args[t.dir]); t.dir != "" && len(dirs) == 1 {
			e.Dir = resolve(e.Dir, dirs[0])
		}
		return nil
	case t.patch:
		values = patch.Paths(values[0])
	}
	for _, path := range values {
		spellings := []string{path}
		if a.spellings != nil {
			spellings = a.spellings(path)
		}
		for _, path := range spellings {
			e.Paths = append(e.Paths, resolve(e.Dir, path))
		}
	}
	return nil
}

// commandLine takes one text as shell, and several as the words of a command.
func commandLine(texts []string) string {
	if len(texts) > 1 {
		for i, word := range texts {
			texts[i] = process.Quote(word)
		}
	}
	return strings.Join(texts, " ")
}

// texts reads a JSON string, or a list of them.
func texts(raw json.RawMessage) (list []string) {
	var one *string
	if json.Unmarshal(raw, &one) == nil && one != nil {
		return []string{*one}
	}
	if json.Unmarshal(raw, &list) != nil {
		return nil
	}
	return list
}

// resolve makes a tool's path absolute, with ~ as agents expand it.
func resolve(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
