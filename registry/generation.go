package registry

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/trellis/internal/config"
	"example.com/trellis/internal/disk"
	"example.com/trellis/internal/problem"
)

// A Generation is the immutable rendering of a group's releases, choices and
// accepted project file. Its file is all that a hook reads to run checks.
type Generation struct {
	SchemaVersion int `json:"schema_version"`
	Number        int `json:"number"`
	// Parent is the generation that rollback returns to, or 0.
	Parent  int       `json:"parent,omitempty"`
	Created time.Time `json:"created"`

	Agents     []string                 `json:"agents"`
	Releases   []Pin                    `json:"releases"`
	Checks     []Check                  `json:"checks"`
	Verify     map[string]config.Verify `json:"verify,omitempty"`
	LoopSafety config.LoopSafety        `json:"loop_safety,omitzero"`

	// Dir is the folder that the generation was read from.
	Dir string `json:"-"`
}

// A Pin is one exact release in use by a group.
type Pin struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Source is the REF that upgrade looks at, and that restores the release.
	Source string `json:"source,omitempty"`
}

// A Check is a check that is switched on, with all its settings merged.
type Check struct {
	Name    string          `json:"name"`
	Options json.RawMessage `json:"options,omitempty"`
	// Scripts is the checks folder of the release that defines the check.
	Scripts string `json:"scripts,omitempty"`
	// RequiredBy is the operator's policy file, if it forbids skipping.
	RequiredBy string `json:"required_by,omitempty"`
}

// InstructionsFile is the file in a generation that holds the instructions of
// all its releases. It is absent when they have none.
const InstructionsFile = "instructions.md"

// StateDir is the folder that Trellis keeps in a git directory: the group's
// state in the common one, and a worktree's in its own. For the main checkout
// they are the same folder.
func StateDir(gitDir string) string { return filepath.Join(gitDir, "trellis") }

// Current returns the generation in force for the group with the given common
// directory. It returns nil, and no error, if the group is not attached.
func (h Home) Current(commonDir string) (*Generation, error) {
	id, err := os.ReadFile(filepath.Join(StateDir(commonDir), "id"))
	if disk.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	g := &Generation{Dir: h.Path("groups", strings.TrimSpace(string(id)), "current")}
	data, err := os.ReadFile(filepath.Join(g.Dir, "generation.json"))
	if err != nil {
		return nil, problem.Unable(problem.New("home-lost", "%v", err).WithFix("run `trellis attach`"))
	}
	return g, json.Unmarshal(data, g)
}
