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
)

// A protocol is how an agent tells of events and takes answers.
type protocol struct {
	hooks []hook
	tools map[string]tool
	// parse reads a payload. Nil means the form that Claude Code set.
	parse func(payload []byte) (message, error)
	// spelling, if set, turns a path as the model wrote it into the one that
	// the agent will open.
	spelling func(path string) string
	// answer puts a reply into the agent's form.
	answer func(Call, Reply) Output
	// deniesByStatus is true if only an exit status can deny a tool.
	deniesByStatus bool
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
	Input     json.RawMessage `json:"tool_input"`

	failed bool
}

// A Call is one run of a hook.
type Call struct {
	// Event has no Kind if there is nothing for checks to see, and no Root.
	Event event.Event

	hook      hook
	agentType string
}

// Known reports whether Trellis listens to the agent's event at all.
func (c Call) Known() bool { return c.hook.moment != unknownMoment }

// Name is the agent's own name for the event.
func (c Call) Name() string { return c.hook.name }

// Gates reports whether a tool call waits for the answer.
func (c Call) Gates() bool { return c.hook.moment == beforeTool }

// Heard reports whether the model can be told anything now.
func (c Call) Heard() bool { return !c.hook.unheard && c.hook.moment != sessionEnd }

// Timeout is how long the agent waits for the answer.
func (c Call) Timeout() time.Duration { return c.hook.timeout() }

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
	c := a.Expect(cmp.Or(m.Event, name))
	c.agentType = m.AgentType
	e := &c.Event
	e.Session, e.Subagent, e.Dir = m.Session, m.AgentID != "", resolve(dir, m.Dir)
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
	if len(values) == 0 {
		if t.optional {
			return nil
		}
		return fmt.Errorf("the input of %s has no %q", m.Tool, t.arg)
	}
	e := &c.Event
	e.Kind = t.kind
	if !c.Gates() {
		e.Kind, e.Failed = event.AfterEdit, c.hook.failed || m.failed
	}
	switch {
	case t.kind == event.BeforeShell:
		e.Command = strings.Join(values, " ")
		if dirs := texts(args[t.dir]); t.dir != "" && len(dirs) == 1 {
			e.Dir = resolve(e.Dir, dirs[0])
		}
		return nil
	case t.patch:
		values = patch.Paths(values[0])
	}
	for _, path := range values {
		if a.spelling != nil {
			path = a.spelling(path)
		}
		e.Paths = append(e.Paths, resolve(e.Dir, path))
	}
	return nil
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
