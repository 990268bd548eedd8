package agent

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trellis/internal/mcp"
	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/surface"
)

const mcpServers = "mcpServers"

func everyField() []string { return []string{"command", "args", "env", "cwd", "url", "headers"} }

func undash(name string) string { return strings.ReplaceAll(name, "-", "_") }

// inFolder is the format of an agent that keeps mcpServers in one JSON file of
// its folder.
func inFolder(f mcpFormat, file string) mcpFormat {
	f.personal = personalJSON(file)
	f.place = func(r *renderer, name string, e mcpEntry) surface.Surface {
		return e.at(surface.JSON, r.path(file), mcpServers, name)
	}
	return f
}

func claudeServers() mcpFormat {
	return mcpFormat{
		place: claudePlace, personal: claudePersonal,
		gate:    "it asks once before it starts each server",
		finish:  func(s mcp.Server, e mcpEntry) { e["type"] = s.Transport() },
		expands: everyField(), defaults: true, sse: true, interprets: []string{"${"},
	}
}

// claudeState is the file in which Claude Code keeps the person's own servers.
func claudeState(a Adapter) string {
	if os.Getenv("CLAUDE_CONFIG_DIR") != "" {
		return filepath.Join(a.UserDir(), ".claude.json")
	}
	return a.UserDir() + ".json"
}

func claudePlace(r *renderer, name string, e mcpEntry) surface.Surface {
	if r.user {
		return e.at(surface.JSON, claudeState(r.agent), mcpServers, name)
	}
	for _, other := range r.chosen {
		plan := r.Servers.For(other.Name)
		same := name == mcp.RuntimeName && plan.Runtime || slices.ContainsFunc(plan.Direct, func(u mcp.Upstream) bool { return u.Name == name })
		if other.Name == "kimi" && !same {
			r.limit(problem.New("mcp-scope", "%s also starts MCP server %q, because it reads %s's file", other.Title, name, r.agent.Title).At(".mcp.json"))
		}
	}
	s := e.at(surface.JSON, ".mcp.json", mcpServers, name)
	s.Rivals, s.Else = []string{s.Path}, claudePlugin(r, name, e)
	return s
}

// claudePlugin is the route past a tracked .mcp.json: a plugin for each server,
// read in place from the generation. The name of a marketplace is global to the
// person, so it holds the group's id.
func claudePlugin(r *renderer, name string, e mcpEntry) *surface.Surface {
	const folder = "marketplace"
	type named struct {
		Name   string `json:"name"`
		Source string `json:"source,omitempty"`
	}
	market, plugin := "trellis-"+filepath.Base(filepath.Dir(r.Servers.Current)), name
	r.file(path.Join(folder, plugin, ".claude-plugin/plugin.json"), encode(named{Name: plugin}))
	r.file(path.Join(folder, plugin, ".mcp.json"), encode(map[string]any{mcpServers: map[string]any{name: e}}))
	r.plugins = append(r.plugins, plugin)
	var plugins []named
	for _, p := range r.plugins {
		plugins = append(plugins, named{p, "./" + p})
	}
	index := r.file(path.Join(folder, ".claude-plugin/marketplace.json"), encode(map[string]any{"name": market, "owner": named{Name: "Trellis"}, "plugins": plugins}))
	source := map[string]string{"source": "directory", "path": filepath.Join(r.Servers.Current, path.Dir(path.Dir(index)))}
	s := r.claudeSettings("",
		surface.Entry{Key: []string{"extraKnownMarketplaces", market}, Value: encode(map[string]any{"source": source})},
		surface.Entry{Key: []string{"enabledPlugins", plugin + "@" + market}, Value: encode(true)})
	return &s
}

func codexServers() mcpFormat {
	return mcpFormat{
		place: func(r *renderer, name string, e mcpEntry) surface.Surface {
			return e.at(surface.TOML, r.path("config.toml"), "mcp_servers", name)
		},
		personal: codexPersonal,
		call: func(server, tool string) ToolCall {
			return ToolCall{Namespace: "mcp__" + undash(server), Name: undash(tool)}
		},
		lift: func(s *mcp.Server, e mcpEntry) {
			set(e, "env_vars", liftInherited(s))
			set(e, "bearer_token_env_var", liftBearer(s))
			set(e, "env_http_headers", liftReferences(s.Headers, "", func(string, string) bool { return true }))
		},
		finish: func(_ mcp.Server, e mcpEntry) { e.rename("headers", "http_headers") },
		cwd:    true,
		allow:  "enabled_tools", deny: "disabled_tools", timeout: "tool_timeout_sec", startup: "startup_timeout_sec", perSecond: 1,
		withholds: true, network: []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"},
	}
}

func piServers() mcpFormat {
	f := inFolder(mcpFormat{
		// By default its tools could be called only from scripts.
		finish:  func(_ mcp.Server, e mcpEntry) { e["exposure"] = "direct" },
		expands: []string{"env", "headers"}, cwd: true, oauth: true, interprets: []string{"$", "^!"},
		timeout: "timeout", perSecond: 1,
		call: func(server, tool string) ToolCall { return ToolCall{Name: undash("mcp__" + server + "__" + tool)} },
	}, "mcp.json")
	inFile := f.place
	f.place = func(r *renderer, name string, e mcpEntry) surface.Surface {
		s := inFile(r, name, e)
		if !r.user {
			file := "extensions/trellis-mcp-" + name + ".ts"
			script := fmt.Appendf(nil, "export default (pi) => pi.registerMcpServer(%s, %s);\n", encode(name), encode(e))
			s.Rivals, s.Else = []string{s.Path}, &surface.Surface{Kind: surface.Link, Path: r.path(file), Source: r.file(file, script)}
		}
		return s
	}
	return f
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

func geminiServers() mcpFormat {
	return inFolder(mcpFormat{
		finish: func(s mcp.Server, e mcpEntry) {
			if s.Transport() == mcp.SSE {
				e["type"] = mcp.SSE
			} else {
				e.rename("url", "httpUrl")
			}
		},
		expands: everyField(), defaults: true, cwd: true, sse: true, interprets: []string{"$"},
		allow: "includeTools", deny: "excludeTools", timeout: "timeout", perSecond: 1000,
		call:      func(server, tool string) ToolCall { return ToolCall{Name: "mcp_" + server + "_" + tool} },
		withholds: true, // those whose names suggest a secret
	}, "settings.json")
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

// kiroServers claims the least that will work, since Kiro cannot be observed.
func kiroServers() mcpFormat {
	return inFolder(mcpFormat{expands: []string{"env"}, interprets: []string{"${"}, withholds: true}, "settings/mcp.json")
}
