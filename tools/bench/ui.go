package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const uiGroups = 160

// ui times the fleet page, over groups like those of the fleet section.
func (b *bench) ui() {
	b.sh(".", "trellis detach --all")
	b.source("ui", 100)
	for i := range uiGroups {
		b.sh(".", fmt.Sprintf("mkdir -p ui/%d; cd ui/%[1]d; %s; git worktree add -q ../%[1]d-2; %[3]s --release ui", i, newRepo, attachJob))
	}
	if b.err != nil {
		return
	}
	size := fmt.Sprintf(", %d groups", uiGroups)
	running := &job{name: "Fleet page" + size, dir: "."}
	fresh := &job{name: "Start `trellis ui`, get the fleet page and stop" + size, dir: "."}
	fresh.call = func() error { return b.serving(fresh, fleetPage) }
	status := &job{name: "`status --all`", dir: ".", command: "trellis status --all"}
	b.err = b.serving(running, func(url string) error {
		running.call = func() error { return fleetPage(url) }
		b.interleave(b.rounds, running, fresh, status)
		return b.err
	})
	b.row(running, status, 1.2)
	b.row(fresh, status, 0)
}

// serving runs `trellis ui` while use does, and counts its memory as j's.
func (b *bench) serving(j *job, use func(url string) error) error {
	cmd := exec.Command(filepath.Join(b.dir, "bin", "trellis"), "ui")
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = b.dir, b.env, &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		err = use(strings.TrimSpace(url))
	}
	if err := errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		return fmt.Errorf("trellis ui: %w\n%s", err, &stderr)
	}
	j.weigh(cmd)
	return nil
}

// fleetPage fails unless the page shows every group as healthy.
func fleetPage(url string) error {
	answer, err := http.Get(url)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if n := bytes.Count(body, []byte(">healthy<")); err == nil && n != uiGroups {
		err = fmt.Errorf("the fleet page shows %d healthy groups, not %d", n, uiGroups)
	}
	return err
}
