package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"example.com/trellis/internal/text"
)

// maxNamed is how many names one line of a summary spells out.
const maxNamed = 8

// Summarize says in a few lines what differs between two releases, such as
// "skills added: pdf, xlsx". A nil release counts as an empty one.
func Summarize(from, to *Release) []string {
	before, after := from.outline(), to.outline()
	var lines []string
	for _, part := range []string{"instructions", "skills", "subagents", "commands", "memory notes", "checks", "check scripts", "MCP servers", "MCP settings"} {
		byVerb := map[string][]string{}
		for _, c := range compareFiles(before[part], after[part]) {
			byVerb[c.verb()] = append(byVerb[c.verb()], c.path())
		}
		for _, verb := range []string{"added", "changed", "removed"} {
			switch names := byVerb[verb]; {
			case len(names) == 0:
			case names[0] == "":
				lines = append(lines, part+" "+verb)
			case len(names) > maxNamed:
				lines = append(lines, fmt.Sprintf("%s %s: %s and %d more", part, verb, strings.Join(names[:maxNamed], ", "), len(names)-maxNamed))
			default:
				lines = append(lines, fmt.Sprintf("%s %s: %s", part, verb, strings.Join(names, ", ")))
			}
		}
	}
	return lines
}

// outline lists what each part of r holds, with a name in place of a path and
// any fingerprint in place of a hash. What cannot be read is left out: a summary
// must not stop an upgrade away from a damaged release.
func (r *Release) outline() map[string][]file {
	if r == nil {
		return nil
	}
	parts := map[string][]file{"checks": outlineJSON(r.Checks)}
	for part, items := range map[string][]Item{"skills": r.Skills, "subagents": r.Subagents, "commands": r.Commands, "memory notes": r.Memory} {
		for _, item := range items {
			parts[part] = append(parts[part], file{Path: item.Name, SHA256: item.Digest})
		}
		sortFiles(parts[part])
	}
	if len(r.MCP) > 0 {
		parts["MCP settings"] = outlineJSON(map[string]json.RawMessage{"": r.MCP})
	}
	if r.loadFiles() != nil || !r.has(manifestFile) {
		return parts
	}
	if r.Instructions {
		parts["instructions"] = []file{{SHA256: below(r.files, instructionsFile)[0].SHA256}}
	}
	for _, f := range below(r.files, checksDir+"/") {
		f.Path = strings.TrimPrefix(f.Path, checksDir+"/")
		parts["check scripts"] = append(parts["check scripts"], f)
	}
	parts["MCP servers"] = outlineJSON(r.servers())
	return parts
}

func outlineJSON(members map[string]json.RawMessage) (list []file) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var compact bytes.Buffer
		_ = json.Compact(&compact, members[name]) // it was parsed to get here
		list = append(list, file{Path: name, SHA256: compact.String()})
	}
	return list
}

// servers returns the members of r's mcp.json, or nil if it has none to read.
func (r *Release) servers() map[string]json.RawMessage {
	var doc struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	data, _ := os.ReadFile(filepath.Join(r.Dir, mcpFile))
	if data, err := hujson.Standardize([]byte(text.Decode(data))); err == nil {
		_ = json.Unmarshal(data, &doc)
	}
	return doc.Servers
}
