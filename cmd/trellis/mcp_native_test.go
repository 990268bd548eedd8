//go:build native

package main

import (
	"os"
	"path/filepath"
	"testing"
)

// The peers are written in TypeScript, so these tests run in Node.
func TestNativeOfficialPeers(t *testing.T) {
	for _, name := range []string{"gateway", "oauth"} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, map[string]string{
				"team/skills/pdf/SKILL.md": skillFile("pdf", "Fill in PDF forms.", ""),
				"team/commands/ship.md":    "Ship $ARGUMENTS.\n",
			})
			script, err := filepath.Abs(filepath.Join("../../testdata/mcp", name+".cjs"))
			d.must(err)
			d.env = append(d.env, "NODE_PATH="+filepath.Join(os.Getenv("TRELLIS_TEST_TOOLS"), "npm/node_modules"))
			out, err := d.command("node", "--test", "--test-timeout=300000", script).CombinedOutput()
			if t.Logf("%s", out); err != nil {
				t.Error(err)
			}
		})
	}
}
