// Package text turns the bytes of a file that a person wrote into text.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8, without its byte order mark. Data with no
// UTF-16 mark is taken as UTF-8, and is otherwise unchanged.
func Decode(data []byte) string {
	// The decoders substitute U+FFFD for what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(decoded)
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
