package release

import (
	"strings"
	"testing"
)

func TestHiddenCharacters(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.md", "fine\nrun \u202egnp.exe\n", "U+202E"},
		{"a.md", "fine\nin\u200bvisible", "U+200B"},
		{"a.md", "fine\nhello\U000E0041\U000E0042", "U+E0041"},
		{"a.md", "fine\n😀\U000E0100\U000E0101\U000E0102", "U+E0102"},
		{"a.md", "fine\n\x1b[8mconcealed", "U+001B"},
		{"a.md", "fine\n\x00\u202e", "U+0000"},
		{"a.py", "fine\nx = 1\ufeff", "U+FEFF"},
		{"a.md", "\ufeffA mark at the start,\r\n\ttabs and CRLF", ""},
		{"a.md", "👩\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cخواهم", ""},
		{"a.md", "🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F", ""},
		{"a.sh", "echo '\x1b[31m'", ""},
		{"a.ttf", "\x00\x01\u202e", ""},
	} {
		found, err := hiddenCharacters(c.name, strings.NewReader(c.text))
		must(t, err)
		if c.want == "" && len(found) > 0 || c.want != "" && (len(found) != 1 || found[0].Line != 2 || !strings.Contains(found[0].Message, c.want)) {
			t.Errorf("%s %+q: found %v, want %q", c.name, c.text, found, c.want)
		}
	}
}
