package dispatch

import (
	"bytes"
	_ "embed" // for shim.sh
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/trellis/internal/process"
)

// shimMark is the second line of a shim. Installers replace a hook whole, so
// it tells ours, of any version, from theirs.
const shimMark = "# A Trellis shim. To install hooks here, use: trellis hook exec -- COMMAND"

//go:embed shim.sh
var shimBody string

// ordinaryHooks always get a shim, so that a hook added later runs at once.
// fsmonitor-watchman needs none, since core.fsmonitor names it by path.
func ordinaryHooks() []string {
	return []string{
		"applypatch-msg", "pre-applypatch", "post-applypatch",
		"pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit",
		"pre-rebase", "post-checkout", "post-merge", "post-rewrite", "pre-push", "pre-auto-gc",
		"pre-receive", "update", "post-receive", "post-update", "sendemail-validate",
		"p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit",
	}
}

// hazardousHooks get a shim only where there is a prior hook. The first two
// change what git does by being there, and the others fire too often.
func hazardousHooks() []string {
	return []string{"push-to-checkout", "proc-receive", "reference-transaction", "post-index-change"}
}

func (s Spec) shim(hook string) []byte {
	call := ":"
	if s.uses(hook) {
		call = s.call(hook)
	}
	return fmt.Appendf(nil, "#!/bin/sh\n%s\ntrellis_hook=%s\ntrellis_shims=%s\ntrellis_run() { %s; }\n\n%s",
		shimMark, hook, process.Quote(s.shimDir()), call, shimBody)
}

// shimIntact reports whether git would run our shim for a hook.
func (s Spec) shimIntact(hook string) bool {
	path := filepath.Join(s.shimDir(), hook)
	data, _ := os.ReadFile(path)
	return bytes.HasPrefix(data, []byte("#!/bin/sh\n"+shimMark+"\n")) && executable(path)
}

// priorDir returns the hooks directory that git would use without us. shim.sh
// finds it by the same rule on every run.
func (s Spec) priorDir(c config) string {
	for _, set := range slices.Backward(c.all(hooksPathKey)) {
		switch dir := set.path(); {
		case dir == s.shimDir():
		case filepath.IsAbs(dir):
			return dir
		default:
			return filepath.Join(s.Repo.Dir(), dir)
		}
	}
	return filepath.Join(s.Repo.CommonDir, "hooks")
}

// priorHazards lists the hazardous hooks that git would run without us.
func (s Spec) priorHazards(c config) []string {
	dir := s.priorDir(c)
	return slices.DeleteFunc(hazardousHooks(), func(hook string) bool { return !executable(filepath.Join(dir, hook)) })
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
