package main

import (
	"context"

	"example.com/trellis/attach"
	"example.com/trellis/registry"
)

type upgradeCmd struct {
	Refs []string `arg:"" optional:"" name:"ref" help:"Releases to move to. With none, each moves to the newest that its source has."`
	Save bool     `help:"Move past the pins in .trellis.json, and rewrite them."`
	conflictFlag
	target
	steering
}

func (upgradeCmd) Help() string {
	return `All worktrees switch at once, while agents work in them. It asks before a new command will run.

Example:

	trellis upgrade team@1.3.0 --all`
}

func (c *upgradeCmd) Run(ctx context.Context, a *app) error {
	opts := attach.UpgradeOptions{Control: c.control(a), Releases: c.Refs, Save: c.Save, OnConflict: c.value()}
	return a.change("Upgraded", c.target, nil,
		func(s attach.Scope) (*attach.Result, error) { return attach.Upgrade(ctx, s, opts) },
		func(h registry.Home) (*attach.Fleet[attach.Result], error) { return attach.UpgradeAll(ctx, h, opts) })
}
