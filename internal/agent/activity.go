package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"example.com/trellis/internal/git"
	"example.com/trellis/internal/problem"
	"example.com/trellis/internal/settings"
	"example.com/trellis/internal/surface"
	"example.com/trellis/internal/text"
	"example.com/trellis/registry"
)

// Trust is whether a person has let the agent run Trellis's hooks. Trellis reads
// that from the agent's own files, and never records it for them.
type Trust string

// The answers that an agent's files can give.
const (
	Trusted      Trust = "trusted"
	Untrusted    Trust = "untrusted"
	TrustUnasked Trust = "not needed"
	TrustUnknown Trust = "unknown"
)

// Active says whether an agent's checks run in a worktree.
type Active struct {
	State  State  `json:"state"` // Enforced, Disabled or Unknown
	Trust  Trust  `json:"trust"`
	Detail string `json:"detail"`
	// FolderUntrusted is true if the agent may pass over the project's other
	// surfaces too.
	FolderUntrusted bool `json:"-"`
	// Limitation gives the step to take, unless the checks are enforced.
	Limitation *problem.Problem `json:"-"`
}

// A site is a place where the agent may find Trellis's hooks.
type site struct {
	root, main string // the worktree, and where its Main surfaces are
	userDir    string
	// file holds the hooks, which are entries unless it is ours alone.
	file    string
	entries []surface.Entry
	user    bool
}

// Activity tells from files alone whether the agent's checks run in repo. If
// repo has no Root, it tells of the hooks in the person's home alone.
func Activity(name string, repo git.Repo, home registry.Home) Active {
	a, ok := Get(name)
	if !ok {
		return unsure(TrustUnknown, problem.New("unknown-agent", "this Trellis does not know the agent %q", name).
			WithFix("use the newer Trellis that attached it"))
	}
	var found []Active
	for _, user := range []bool{false, true} {
		if s, ok := a.findHooks(repo, home, user); ok {
			found = append(found, a.activity(s))
		}
	}
	if _, err := os.Stat(home.Launcher()); err != nil && found != nil {
		return off(found[0].Trust, problem.New("launcher-missing", "the launcher that hooks call is missing").
			WithFix("run `trellis attach`"))
	}
	if i := slices.IndexFunc(found, func(f Active) bool { return f.State == Enforced }); i >= 0 {
		return found[i]
	}
	switch {
	case found != nil:
		return found[0]
	case a.UserHooks:
		return off(TrustUnasked, problem.New("user-hooks-needed", "%s takes hooks only from your home", a.Title).
			WithFix("run `trellis attach --user --hooks-only --agent %s`", a.Name))
	}
	return off(TrustUnknown, problem.New("hooks-missing", "%s's hooks are not in place here", a.Title).
		WithFix("run `trellis attach`; if the file is tracked, `trellis attach --user --hooks-only`"))
}

// rootOnly describes an agent that finds a project's hooks only from its top.
const rootOnly = "checks are active when it starts at the top of the worktree"

func on(trust Trust, detail string) Active {
	return Active{State: Enforced, Trust: trust, Detail: detail}
}

func off(trust Trust, p problem.Problem) Active {
	return Active{State: Disabled, Trust: trust, Detail: p.Message, Limitation: &p}
}

// untrustedFolder is the answer of an agent that has not accepted the project.
func untrustedFolder(title, step string) Active {
	active := off(Untrusted, problem.New("agent-untrusted", "%s runs no check until you trust this folder", title).WithFix("%s", step))
	active.FolderUntrusted = true
	return active
}

func unsure(trust Trust, p problem.Problem) Active {
	return Active{State: Unknown, Trust: trust, Detail: p.Message, Limitation: &p}
}

// findHooks looks for the agent's hooks, whole and unchanged, in the project or
// in the person's home.
func (a Adapter) findHooks(repo git.Repo, home registry.Home, user bool) (site, bool) {
	s := site{root: repo.Root, main: mainRoot(repo), userDir: a.UserDir(), user: user}
	wanted, err := render([]string{a.Name}, Content{Launcher: home.Launcher()}, user, true)
	if err != nil || len(wanted.Surfaces) == 0 || !user && repo.Root == "" {
		return s, false
	}
	for _, want := range wanted.Surfaces {
		if s.file, s.entries = s.find(want), want.Entries; s.file == "" {
			return s, false
		}
	}
	return s, true
}

// Present reports whether a surface is where the agent looks for it from repo.
// Entries must be unchanged. Of a link or a copy, `status` judges the content.
func Present(repo git.Repo, want surface.Surface) bool {
	return site{root: repo.Root, main: mainRoot(repo)}.find(want) != ""
}

// find returns the file in which a surface stands, by either route, or "".
func (s site) find(want surface.Surface) string {
	file := want.Path
	if want.Main {
		file = filepath.Join(s.main, file)
	} else if !filepath.IsAbs(file) {
		file = filepath.Join(s.root, file)
	}
	if holds(file, want) {
		return file
	} else if want.Else != nil {
		return s.find(*want.Else)
	}
	return ""
}

func holds(file string, want surface.Surface) bool {
	if !want.Kind.Shared() {
		_, err := os.Stat(file)
		return err == nil
	}
	doc, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	found, err := settings.Find(want.Kind, doc, want.Entries)
	return err == nil && !slices.ContainsFunc(found, func(f settings.Found) bool { return f.Presence != settings.Same })
}

// mainRoot is the main checkout, or the worktree itself if there is none.
func mainRoot(repo git.Repo) string {
	if main, ok := git.At(filepath.Dir(repo.CommonDir)); ok && main.GitDir == repo.CommonDir {
		return main.Root
	}
	return repo.Root
}

// nearest returns the decision on the closest folder at or above dir, or nil.
func nearest(byFolder map[string]*bool, dir string) *bool {
	for byFolder[dir] == nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return byFolder[dir]
}

// readJSON reads an agent's settings, comments and all. A file that is absent
// or broken sets nothing; the agent itself reports the latter.
func readJSON(path string, into any) {
	data, _ := os.ReadFile(path)
	if plain, err := hujson.Standardize([]byte(text.Decode(data) + "\n")); err == nil {
		_ = json.Unmarshal(plain, into)
	}
}
