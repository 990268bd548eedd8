package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/trellis/internal/git"
)

// MainWithGit is Main for tests that run git from their own process. It gives
// that process a scratch home, so the person's git settings have no say.
func MainWithGit(m *testing.M) {
	work, err := os.MkdirTemp("", "trellis-home-")
	if err == nil {
		err = MakeHome(work)
	}
	if err != nil {
		panic(err)
	}
	for _, v := range append(Environ(work, filepath.Join(work, "none")), "XDG_CONFIG_HOME=") {
		name, value, _ := strings.Cut(v, "=")
		_ = os.Setenv(name, value)
	}
	code := m.Run()
	_ = os.RemoveAll(work)
	os.Exit(code)
}

// Repo makes a repository in a folder of its own, runs a shell script there,
// and commits the result. The package must use MainWithGit.
func Repo(tb testing.TB, script string) git.Repo {
	tb.Helper()
	root := filepath.Join(tb.TempDir(), "repo")
	Shell(tb, filepath.Dir(root), "git init -q --template= repo; cd repo\n"+script+"\ngit add -A; git commit -q --allow-empty -m Start")
	repo, err := git.Find(root)
	if err != nil {
		tb.Fatal(err)
	}
	return repo
}

// Shell runs a script in dir, and returns its output. Any failure is the test's.
func Shell(tb testing.TB, dir, script string) string {
	tb.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, git.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}
