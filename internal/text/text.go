// Package text turns the bytes of a file that a person wrote into text, and
// numbers into words for a person to read.
package text

import (
	"fmt"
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

// Count gives a number with its noun, such as "1 skill" or "3 skills".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// AndMore ends a sentence that names one of several things: " and 3 more".
func AndMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}
