package main

import (
	"strings"
	"testing"
)

func TestTableFitsATerminal(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat("team@1.0.0, ", 7))
	for terminal, want := range map[bool]string{
		false: "GROUP  RELEASES\napp    " + long + "\nlost\n",
		true:  "GROUP\n    RELEASES\napp\n    " + long[:71] + "\n    " + long[72:] + "\nlost\n",
	} {
		var out strings.Builder
		(&printer{Writer: &out, terminal: terminal}).table([][]string{{"GROUP", "RELEASES"}, {"app", long}, {"lost"}})
		if out.String() != want {
			t.Errorf("on a terminal: %v; got\n%s", terminal, &out)
		}
	}
}
