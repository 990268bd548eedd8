package payload

import "embed"

// Schemas holds the JSON Schemas of the files that people write, as
// schemas/NAME.json for release, project, policy and mcp.
//
//go:embed schemas/*.json
var Schemas embed.FS
