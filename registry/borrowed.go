package registry

import (
	"strconv"
	"strings"
)

// CatalogsFolder, in the home, holds a mirror of each catalog.
const CatalogsFolder = "catalogs"

// The kinds of thing that can be borrowed.
const (
	BorrowedSkill        = "skill"
	BorrowedInstructions = "instructions"
)

// maxBorrowedName is the limit on the name of a skill, and of a release.
const maxBorrowedName = 64

// Borrowed is one revision of a catalog's entry. It is a release in the store,
// of which only the skill or the instructions count.
type Borrowed struct {
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	Kind     string `json:"kind"`
	Digest   string `json:"digest"`
	Catalog  string `json:"catalog"`
	// Source is the REF of its files.
	Source string `json:"source"`
}

// String gives it as NAME@REVISION.
func (b Borrowed) String() string { return b.Name + "@" + strconv.Itoa(b.Revision) }

// Pin is its release, under a name that keeps it apart from a team's own.
func (b Borrowed) Pin() Pin {
	name := "catalog." + b.Name
	return Pin{Name: name[:min(len(name), maxBorrowedName)], Version: strconv.Itoa(b.Revision), Digest: b.Digest, Source: b.Source}
}

// ValidBorrowedName reports whether name is plainly safe as a folder's.
func ValidBorrowedName(name string) bool {
	return name != "" && len(name) <= maxBorrowedName && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}
