package release

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/trellis/internal/mcp"
	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/schema"
	"example.com/trellis/internal/secret"
	"example.com/trellis/internal/settings"
	"example.com/trellis/internal/text"
)

// A manifest is a source's release.json.
type manifest struct {
	identity
	Checks map[string]json.RawMessage `json:"checks"`
	MCP    json.RawMessage            `json:"mcp"`
	Budget struct {
		Skills            *int `json:"skills"`
		AlwaysLoadedBytes *int `json:"always_loaded_bytes"`
	} `json:"budget"`
}

// A jsonFile places problems in one of a source's JSON files.
type jsonFile struct {
	path string
	data []byte
}

// at returns p on the line of the value that keys lead to.
func (f jsonFile) at(p problem.Problem, keys ...string) problem.Problem {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
	}
	doc := []byte(text.Decode(f.data))
	if root, err := settings.ParseJSON(doc); err == nil {
		if v := root.Find(pointer.String()); v != nil {
			p.Line = 1 + bytes.Count(doc[:v.StartOffset], []byte("\n"))
		}
	}
	return p.At(f.path)
}

// decode reads one of r's JSON files, if it is there, by the named schema.
func (r *Release) decode(name, schemaName string, into any, report *problem.Report) (f jsonFile, err error) {
	if f.path = name; !r.has(manifestFile) || !r.has(name) {
		return f, nil
	}
	if f.data, err = r.document(name); err == nil {
		var found problem.Report
		found, err = schema.Decode(schemaName, name, f.data, into)
		report.Merge(found)
	}
	return f, absorb(report, err)
}

// manifest reads r's release.json. A name or version that is at fault is
// reported, and left empty.
func (r *Release) manifest(report *problem.Report) (m manifest, f jsonFile, err error) {
	f, err = r.decode(manifestFile, "release", &m, report)
	if m.Name != "" && !validName(m.Name) {
		report.Fail(f.at(unsafeName(m.Name), "name"))
		m.Name = ""
	}
	if m.Version = strings.TrimPrefix(m.Version, "v"); m.Version != "" && !validVersion(m.Version) {
		report.Fail(f.at(problem.New("bad-version", "%q is not a semantic version", m.Version).
			WithFix(`write three numbers, such as "1.2.0"`), "version"))
		m.Version = ""
	}
	return m, f, err
}

// servers reads r's mcp.json.
func (r *Release) servers(report *problem.Report) (map[string]json.RawMessage, jsonFile, error) {
	var doc struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	f, err := r.decode(mcpFile, "mcp", &doc, report)
	for _, name := range slices.Sorted(maps.Keys(doc.Servers)) {
		var server mcp.Server
		_ = json.Unmarshal(doc.Servers[name], &server) // the schema has checked its form
		for _, p := range append(mcp.CheckName(name), server.Check(name)...) {
			report.Fail(f.at(p, "mcpServers", name))
		}
	}
	return doc.Servers, f, err
}

// Servers returns the command line or URL of each MCP server in r, for a person
// to read, with credentials masked.
func (r *Release) Servers() map[string]string {
	if r.loadFiles() != nil {
		return nil
	}
	servers, _, _ := r.servers(new(problem.Report)) // Fetch has refused a faulty file
	shown := map[string]string{}
	for name, raw := range servers {
		var server struct {
			Command, URL string
			Args         []string
		}
		_ = json.Unmarshal(raw, &server) // show what is there
		words := append([]string{cmp.Or(server.Command, server.URL)}, server.Args...)
		shown[name] = secret.Mask(strings.Join(words, " "))
	}
	return shown
}
