// Package payload holds the data that is built into the binary.
package payload

import (
	"embed"
	"io/fs"
)

//go:embed standard
var standard embed.FS

// Standard returns the source of the standard release.
func Standard() fs.FS {
	source, _ := fs.Sub(standard, "standard") // fails only for an invalid name
	return source
}
