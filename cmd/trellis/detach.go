package main

import (
	"context"

	"example.com/trellis/attach"
	"example.com/trellis/registry"
)

type detachCmd struct {
	Dirs  []string `arg:"" optional:"" name:"dir" help:"Checkouts to detach; this one if none is named."`
	Purge bool     `help:"Also remove tasks, local memory and backups that were not put back."`
	target
	steering
}

func (detachCmd) Help() string {
	return `Removes what Trellis placed in every worktree, and puts back what it set aside. What you have edited stays.

Example:

	trellis detach --dry-run`
}

func (c *detachCmd) Run(ctx context.Context, a *app) error {
	opts := attach.DetachOptions{Control: c.control(a), Purge: c.Purge}
	return a.change("Detached", c.target, c.Dirs,
		func(s attach.Scope) (*attach.Result, error) { return attach.Detach(ctx, s, opts) },
		func(h registry.Home) (*attach.Fleet[attach.Result], error) { return attach.DetachAll(ctx, h, opts) })
}
