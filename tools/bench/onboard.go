package main

import (
	"fmt"
	"strings"
)

// onboard imports 500 skills and 50 servers from Claude Code's home for Codex.
func (b *bench) onboard() {
	b.skills("seed/.claude/skills", 500)
	var servers []string
	for i := range 50 {
		servers = append(servers, fmt.Sprintf(`"server-%d": {"command": "cat", "args": ["%[1]d"], "env": {"API_KEY": "value-of-%[1]d"}}`, i))
	}
	state := `{"mcpServers": {` + strings.Join(servers, ",\n") + "}"
	b.write("seed/.claude.json", state+"}")
	b.write("large.json", state+`, "history": [`)
	// By the shell, since a child's peak memory starts from this program's.
	b.sh(".", `yes '{"display": "`+strings.Repeat("words ", 160)+`"},' | head -n 21000 >>large.json; echo '{}]}' >>large.json`)
	b.write("copy.sh", "cp -r seed copied && sync")

	// Each run has a new home but for the launcher, which is copied once in a life.
	const (
		fresh = `chmod -R u+w person 2>/dev/null || true; rm -rf person; cp -R seed person
			TRELLIS_HOME=$PWD/person/trellis trellis self use; `
		command = "env HOME=%[1]s/person TRELLIS_HOME=%[1]s/person/trellis trellis onboard --from claude --yes --agent "
		placed  = "test -f person/.codex/skills/skill-0499/SKILL.md"
	)
	ours := &job{name: "Onboard 500 skills and 50 servers", dir: ".", before: fresh + "sync", command: fmt.Sprintf(command, b.dir) + "codex", after: placed}
	large := &job{
		name: "The same with a 20 MB `~/.claude.json`, for Claude Code too", dir: ".", after: placed,
		before: fresh + "cp large.json person/.claude.json; sync", command: fmt.Sprintf(command, b.dir) + "claude,codex",
	}
	plain := &job{name: "`cp -r` and `sync`", dir: ".", before: "rm -rf copied; sync", command: "sh copy.sh"}
	b.interleave(b.rounds/3, ours, large, plain)
	b.row(ours, plain, 3)
	b.row(large, plain, 0)
}
