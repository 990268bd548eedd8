package agent

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trellis/internal/event"
	"example.com/trellis/internal/mcp"
	"example.com/trellis/internal/surface"
)

func kimi() Adapter {
	return Adapter{
		Name: "kimi", Title: "Kimi Code", Programs: []string{"kimi"},
		dir:                ".kimi-code",
		userDir:            func(home string) string { return envDir("KIMI_CODE_HOME", home, ".kimi-code") },
		sharesSkills:       true,
		instructionFiles:   [][]string{{"AGENTS.md"}},
		renderHooks:        kimiHooks,
		renderInstructions: kimiInstructions,
		renderContent:      kimiContent,
		servers:            kimiServers(),
		layout:             kimiLayout,
		reload:             "restart it",
		Headless:           kimiHeadless(),
		Trial:              kimiTrial(),
		UserHooks:          true,
		activity:           func(site) Active { return on(TrustUnasked, "checks are active") },
		exceptions: map[Capability]Claim{
			Skills:          {Note: "it reads a skill's other files only by their real path, which its refusal names"},
			EditFeedback:    {Note: "held until the agent tries to stop"},
			BlockStop:       {Note: "once in a turn"},
			StartContext:    {Note: "with the first prompt"},
			AfterCompaction: {State: Unsupported, Note: "context returns only with the next prompt; instructions stay"},
		},
		protocol: protocol{
			hooks: []hook{
				{name: "SessionStart", moment: sessionStart, unheard: true},
				{name: "PostCompact", moment: sessionStart, source: "compact", unheard: true},
				{name: "UserPromptSubmit", moment: prompted},
				{name: "PreToolUse", moment: beforeTool},
				{name: "PostToolUse", moment: afterTool, unheard: true},
				{name: "PostToolUseFailure", moment: afterTool, failed: true, unheard: true},
				{name: "Stop", moment: stopping},
				{name: "SessionEnd", moment: sessionEnd},
			},
			tools: map[string]tool{
				"Bash":  {kind: event.BeforeShell, arg: "command", dir: "cwd"},
				"Read":  {kind: event.BeforeRead, arg: "path"},
				"Grep":  {kind: event.BeforeRead, arg: "path", optional: true},
				"Edit":  {kind: event.BeforeEdit, arg: "path"},
				"Write": {kind: event.BeforeEdit, arg: "path"},
			},
			answer:       kimiAnswer,
			contextLimit: roomyContext,
		},
	}
}

// kimiHooks sets hooks in the person's home, the only place that Kimi Code
// takes them from.
func kimiHooks(r *renderer) {
	if !r.user {
		return
	}
	type entry struct {
		Event   string `json:"event"`
		Matcher string `json:"matcher,omitempty"`
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
	}
	hooks := surface.Surface{Kind: surface.TOML, Path: r.path("config.toml"), Item: surface.Hooks}
	for _, h := range r.agent.hooks {
		e := entry{Event: h.name, Matcher: r.agent.matcher(h), Command: r.hookCommand(h), Timeout: int(h.timeout().Seconds())}
		hooks.Entries = append(hooks.Entries, surface.Entry{Key: []string{"hooks"}, Element: true, ID: e.Command, Value: encode(e)})
	}
	r.add(hooks)
}

func kimiInstructions(r *renderer, text string) bool {
	if r.user {
		r.add(r.instructionsIn("AGENTS.md", text))
	} else {
		r.add(r.instructionsAt(surface.Link, r.path("AGENTS.md"), text))
	}
	return true
}

func kimiContent(r *renderer) {
	for _, p := range r.convertedSubagents() {
		p.body += "\n${agents_md}\n" // its prompt replaces the one that holds the instructions
		r.present(p.item, "agents/"+p.name+".md", p.named())
	}
	r.commandsAsSkills()
}

func kimiAnswer(c Call, r Reply) Output {
	switch {
	case r.Block != "": // the same form denies a tool and blocks a stop
		return printed(hookOutput{Specific: &hookSpecific{Event: c.Name(), Decision: "deny", Reason: r.Block}})
	case c.hook.moment == prompted:
		return Output{Stdout: r.forModel(), Stderr: r.Notice}
	}
	return Output{Stderr: Paragraphs(r.Notice, r.Context)}
}

func kimiHeadless() *Headless {
	const config = `default_model = "scripted"
telemetry = false

[providers.scripted]
type = "openai"
base_url = "%s/v1"
api_key = "none"

[models.scripted]
provider = "scripted"
model = "scripted"
max_context_size = 200000
`
	return &Headless{
		Shell: call("Bash", "command"), Read: call("Read", "path"), Write: call("Write", "path", "content"),
		Setup: func(s Stage) map[string]string {
			files := map[string]string{".kimi-code/config.toml": fmt.Sprintf(config, s.URL)}
			for _, dir := range s.Trusted { // for its MCP servers
				sum := sha256.Sum256([]byte(dir))
				name := fmt.Sprintf(".kimi-code/workspace-trust/wd_%s_%x", filepath.Base(dir), sum[:6])
				files[name] = `{"root": ` + string(encode(dir)) + `, "trustedAt": 0}`
			}
			return files
		},
		Start: func(s Stage) (env, args []string) {
			return []string{
				"KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1", "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START=0",
			}, []string{"-p", s.Prompt}
		},
	}
}

func kimiLayout(p *outline, _ Adapter) {
	p.Instructions = slices.Compact(append(p.atTop("AGENTS.md"), p.in("AGENTS.md")...))
	p.Servers, p.Settings = p.in("mcp.json"), p.in("config.toml")
	p.Behaviour["permission"] = permissionsKind
}

func kimiTrial() *Trial {
	type line struct {
		Type    string
		Session string `json:"session_id"`
		Usage   struct{ InputOther, InputCacheRead, InputCacheCreation, Output int }
	}
	return &Trial{
		args: []string{"--output-format=stream-json"}, promptFlag: "--prompt",
		Read: func(a Adapter, output []byte) (told Account) {
			var session string
			for l := range jsonLines[line](output) {
				if l.Type == "session.resume_hint" {
					told.Finished, session = true, l.Session
				}
			}
			// It prints no counts, but keeps them with the session.
			home := os.DirFS(a.UserDir())
			records, _ := fs.Glob(home, "sessions/*/"+session+"/agents/*/wire.jsonl")
			for _, name := range records {
				data, _ := fs.ReadFile(home, name) // then the tokens are untold
				for l := range jsonLines[line](data) {
					if u := l.Usage; l.Type == "usage.record" {
						told.Input += u.InputOther + u.InputCacheRead + u.InputCacheCreation
						told.Output += u.Output
					}
				}
			}
			return told
		},
	}
}

func kimiServers() mcpFormat {
	return inFolder(mcpFormat{
		lift: func(s *mcp.Server, e mcpEntry) {
			liftInherited(s) // a server gets its whole environment
			set(e, "bearerTokenEnvVar", liftBearer(s))
		},
		finish: func(s mcp.Server, e mcpEntry) { e["transport"] = s.Transport() },
		cwd:    true, sse: true,
		allow: "enabledTools", deny: "disabledTools", timeout: "toolTimeoutMs", startup: "startupTimeoutMs", perSecond: 1000,
		gate: "only at the top of a worktree that it trusts",
		call: func(server, tool string) ToolCall {
			return ToolCall{Name: "mcp__" + server + "__" + strings.ReplaceAll(tool, mcp.Separator, "_")}
		},
	}, "mcp.json")
}
