package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"example.com/trellis/internal/event"
	"example.com/trellis/internal/mcp"
	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/surface"
	"example.com/trellis/payload/bridges"
)

// opencode gets its instructions from the bridge: an AGENTS.md would hide the
// project's CLAUDE.md.
func opencode() Adapter {
	return Adapter{
		Name: "opencode", Title: "OpenCode", Programs: []string{"opencode"},
		dir: ".opencode",
		userDir: func(home string) string {
			return filepath.Join(envDir("XDG_CONFIG_HOME", home, ".config"), "opencode")
		},
		sharesSkills:     true,
		alsoReads:        "claude",
		instructionFiles: [][]string{{"AGENTS.md", "CLAUDE.md"}},
		renderHooks:      opencodeHooks,
		renderContent:    opencodeContent,
		servers:          opencodeServers(),
		layout:           opencodeLayout,
		reload:           "restart it",
		Headless:         opencodeHeadless(),
		Trial:            opencodeTrial(),
		activity:         func(site) Active { return on(TrustUnasked, "checks are active") },
		exceptions: map[Capability]Claim{
			BlockStop: {State: Unsupported, Note: "an open session is prompted again; `opencode run` just ends"},
		},
		protocol: protocol{
			hooks: []hook{
				{name: "session.created", moment: sessionStart},
				{name: "session.compacted", moment: sessionStart, source: "compact"},
				{name: "tool.execute.before", moment: beforeTool},
				{name: "tool.execute.after", moment: afterTool}, // not sent for a failed edit
				{name: "session.idle", moment: stopping},
				{name: "dispose", moment: sessionEnd},
			},
			tools: map[string]tool{
				"bash":        {kind: event.BeforeShell, arg: "command", dir: "workdir"},
				"read":        {kind: event.BeforeRead, arg: "filePath"},
				"grep":        {kind: event.BeforeRead, arg: "path", optional: true},
				"edit":        {kind: event.BeforeEdit, arg: "filePath"},
				"write":       {kind: event.BeforeEdit, arg: "filePath"},
				"apply_patch": {kind: event.BeforeEdit, arg: "patchText", patch: true},
			},
			parse:        opencodeParse,
			answer:       opencodeAnswer,
			contextLimit: roomyContext,
		},
	}
}

func opencodeHooks(r *renderer) {
	r.bridge("plugins/trellis.js", bridges.OpenCode())
	if slices.Contains(r.Events, event.Stop) {
		r.limit(problem.New("stop-unsupported",
			"OpenCode cannot block a stop: an open session is prompted again, and `opencode run` just ends"))
	}
}

func opencodeContent(r *renderer) {
	for _, p := range r.convertedSubagents() {
		r.present(p.item, "agents/"+p.name+".md", p.markdown("description", p.description, "mode", "subagent"))
	}
	for _, p := range r.commands() {
		r.present(p.item, "commands/"+p.name+".md", p.markdown("description", p.description))
	}
}

// opencodeParse reads the arguments of a plugin's callback, to which the bridge
// adds what the plugin was told at its start.
func opencodeParse(payload []byte) (message, error) {
	type call struct {
		Tool    string          `json:"tool"`
		Session string          `json:"sessionID"`
		Args    json.RawMessage `json:"args"`
	}
	var p struct {
		Input  call `json:"input"`
		Output call `json:"output"`
		Event  struct {
			Type       string `json:"type"`
			Properties struct {
				Session string `json:"sessionID"`
				Info    struct {
					Parent string `json:"parentID"`
				} `json:"info"`
			} `json:"properties"`
		} `json:"event"`
		Dir       string `json:"cwd"`
		Parent    string `json:"parent"`
		Continued bool   `json:"continued"`
	}
	err := json.Unmarshal(payload, &p)
	about := p.Event.Properties
	m := message{
		Event: p.Event.Type, Session: cmp.Or(p.Input.Session, about.Session), Dir: p.Dir,
		AgentID: cmp.Or(p.Parent, about.Info.Parent), Continued: p.Continued, Tool: p.Input.Tool,
	}
	switch {
	case p.Output.Args != nil:
		m.Event, m.Input = "tool.execute.before", p.Output.Args
	case p.Input.Args != nil:
		m.Event, m.Input = "tool.execute.after", p.Input.Args
	case m.AgentID != "":
		m.Source = "subagent"
	}
	return m, err
}

func opencodeAnswer(c Call, r Reply) Output {
	if c.Gates() { // a plugin can add no context before a tool
		r.Notice, r.Context = Paragraphs(r.Notice, r.Context), ""
	}
	return bridgeAnswer(c, r)
}

func opencodeHeadless() *Headless {
	return &Headless{
		Shell: call("bash", "command"), Read: call("read", "filePath"), Write: call("write", "filePath", "content"),
		FullWindow: 199_000,
		Setup: func(s Stage) map[string]string {
			return map[string]string{".config/opencode/opencode.json": `{"$schema": "https://opencode.ai/config.json",
				"autoupdate": false, "share": "disabled", "snapshot": false, "enabled_providers": ["scripted"],
				"model": "scripted/m", "small_model": "scripted/m",
				"provider": {"scripted": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "` + s.URL + `/v1", "apiKey": "none"},
					"models": {"m": {"limit": {"context": 200000, "output": 4000}}}}}}`}
		},
		Start: func(s Stage) (env, args []string) {
			return []string{
				"npm_config_offline=true", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_SHARE=1",
			}, []string{"run", "--title=probe", s.Prompt}
		},
	}
}

func opencodeLayout(p *outline, _ Adapter) {
	fallback := p.atTop("CLAUDE.md")
	if p.user {
		fallback = below(p.top, ".claude/CLAUDE.md")
	}
	p.readsFirst(append(p.atTop("AGENTS.md"), fallback...)...)
	p.Subagents, p.Commands = p.in("agents", "agent"), p.in("commands", "command")
	p.Servers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(
		p.in("opencode.json", "opencode.jsonc"), p.atTop("opencode.json", "opencode.jsonc")))))
	p.Behaviour["permission"], p.Behaviour["plugin"] = permissionsKind, hooksKind
	for _, key := range []string{"instructions", "agent", "command"} {
		p.Behaviour[key] = "setting"
	}
	p.code(hooksKind, "plugins", "plugin")
}

func opencodeTrial() *Trial {
	type line struct {
		Type  string
		Error struct{ Data struct{ Message string } }
		Part  struct {
			Tokens struct {
				Input, Output, Reasoning int
				Cache                    struct{ Read, Write int }
			}
		}
	}
	return &Trial{
		// With no title it would spend a request on making one.
		args: []string{"run", "--format=json", "--title=evaluation", "--auto"},
		Read: func(_ Adapter, output []byte) (told Account) {
			for l := range jsonLines[line](output) {
				if t := l.Part.Tokens; l.Type == "step_finish" || l.Type == "error" {
					told.Finished, told.Failure = l.Type == "step_finish", l.Error.Data.Message
					told.Input += t.Input + t.Cache.Read + t.Cache.Write
					told.Output += t.Output + t.Reasoning
				}
			}
			return told
		},
	}
}

func opencodeServers() mcpFormat {
	return mcpFormat{
		place: opencodePlace, personal: personalJSON("opencode.json", "opencode.jsonc"),
		finish: func(s mcp.Server, e mcpEntry) {
			if e["type"] = "remote"; s.Command != "" {
				e["type"], e["command"] = "local", append([]string{s.Command}, s.Args...)
			}
			delete(e, "args")
			e.rename("env", "environment")
		},
		expands: everyField(), reference: func(name string) string { return "{env:" + name + "}" },
		sse: true, interprets: []string{"{env:", "{file:"},
		call: func(server, tool string) ToolCall { return ToolCall{Name: server + "_" + tool} },
	}
}

func opencodePlace(r *renderer, name string, e mcpEntry) surface.Surface {
	at := func(file string) surface.Surface {
		s := e.at(surface.JSON, r.path(file), "mcp", name)
		// OpenCode would add this by itself, and the file would outlive a detach.
		s.Entries = append(s.Entries, surface.Entry{Key: []string{"$schema"}, Value: encode("https://opencode.ai/config.json")})
		return s
	}
	s := at("opencode.json")
	if !r.user {
		s.Else = new(at("opencode.jsonc"))
		s.Rivals = []string{s.Path, s.Else.Path, "opencode.json", "opencode.jsonc"} // it merges them all
	}
	return s
}
