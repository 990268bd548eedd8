package agent

import (
	"path/filepath"
	"time"

	"example.com/trellis/internal/event"
	"example.com/trellis/internal/surface"
)

func claude() Adapter {
	return Adapter{
		Name: "claude", Title: "Claude Code", Programs: []string{"claude"},
		dir:     ".claude",
		userDir: func(home string) string { return envDir("CLAUDE_CONFIG_DIR", home, ".claude") },
		instructionFiles: [][]string{
			{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"}, {"CLAUDE.local.md"}, {".claude/rules/*.md"},
		},
		renderHooks:   claudeHooks,
		renderContent: claudeContent,
		reload:        "checks apply at once; start a new session for instructions and skills",
		protocol: protocol{
			hooks: []hook{
				{name: "SessionStart", moment: sessionStart},
				{name: "SubagentStart", moment: sessionStart, source: "subagent"},
				{name: "PreToolUse", moment: beforeTool},
				{name: "PostToolUse", moment: afterTool},
				{name: "PostToolUseFailure", moment: afterTool, failed: true},
				{name: "Stop", moment: stopping},
				{name: "SessionEnd", moment: sessionEnd},
			},
			tools: map[string]tool{
				"Bash":         {kind: event.BeforeShell, arg: "command"},
				"Monitor":      {kind: event.BeforeShell, arg: "command", optional: true},
				"Read":         {kind: event.BeforeRead, arg: "file_path"},
				"Grep":         {kind: event.BeforeRead, arg: "path", optional: true},
				"Edit":         {kind: event.BeforeEdit, arg: "file_path"},
				"Write":        {kind: event.BeforeEdit, arg: "file_path"},
				"NotebookEdit": {kind: event.BeforeEdit, arg: "notebook_path"},
			},
			startVariable: "CLAUDE_PROJECT_DIR",
			answer:        hookAnswer,
			contextLimit:  9800, // past 10,000 characters only a preview arrives
		},
	}
}

// claudeSettings returns entries in the settings that Claude Code reads from
// every worktree and subfolder: the main checkout's.
func (r *renderer) claudeSettings(item string, entries ...surface.Entry) surface.Surface {
	name := "settings.local.json"
	if r.user {
		name = "settings.json"
	}
	return surface.Surface{Kind: surface.JSON, Path: r.path(name), Main: true, Item: item, Entries: entries}
}

func claudeHooks(r *renderer) {
	r.add(r.claudeSettings(surface.Hooks, r.hookGroups(time.Second, nil)...))
}

func claudeContent(r *renderer) {
	if r.Instructions != "" {
		// A linked rule is skipped, and a CLAUDE.local.md would hide AGENTS.md.
		r.add(instructionsAt(surface.Copy, r.path("rules", "trellis.md")))
	}
	if len(r.Skills) > 0 {
		// A skill's other files resolve into the store, and reading them there
		// would otherwise need an approval.
		store := filepath.Join(filepath.Dir(filepath.Dir(r.Launcher)), "releases")
		access := r.claudeSettings("skill-files",
			surface.Entry{Key: []string{"permissions", "additionalDirectories"}, Element: true, Value: encode(store)})
		access.Optional = true
		r.add(access)
	}
	for _, p := range r.prompts("subagent", r.Subagents) {
		r.present(p.item, "agents/"+p.name+".md", []byte(p.source))
	}
	for _, p := range r.commands() {
		r.present(p.item, "commands/"+p.name+".md", []byte(p.source))
	}
}
