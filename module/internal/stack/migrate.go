package stack

import (
	"context"
	"fmt"
)

// migrate moves the state to the changed backend. Terraform's own -force-copy would overwrite what is there.
func (d *dataFolder) migrate(ctx context.Context) error {
	if d.module.Backend == "" && !d.mayRepoint {
		return fmt.Errorf("a dry run cannot preview moving the state of %s to this disk without a block; "+
			`add terraform { backend "local" {} }`, d.config.Dir)
	}
	// Moving an empty state copies nothing, and leaves a Terraform that can read the destination.
	destination, err := d.newStandIn(d.emptyBackend())
	if err != nil {
		return err
	}
	cli := d.cli.In(d.workspace.forInit())
	if err := d.runInit(ctx, destination.on(cli), "-force-copy"); err != nil {
		return err
	}
	workspaces, err := destination.on(cli).Workspaces(ctx)
	if err != nil {
		return err
	}
	for _, workspace := range workspaces {
		state, err := destination.on(cli).In(workspace).PullState(ctx)
		if err != nil {
			return err
		}
		if !state.Empty() {
			return fmt.Errorf("the new backend already has state, in workspace %q, so nothing was moved; "+
				"choose an empty destination, or use that state as it is with init_reconfigure", workspace)
		}
	}
	d.last.migrated = true
	if !d.mayRepoint {
		return d.previewMigration(destination)
	}
	d.Progress("Moving the state to the new backend")
	return d.runInit(ctx, cli, "-force-copy")
}

// previewMigration uses the state where it still is.
func (d *dataFolder) previewMigration(destination *standIn) error {
	source, err := readBackend(d.config.DataDir)
	if err != nil {
		return err
	}
	next, err := readBackend(destination.dir)
	if err != nil {
		return err
	}
	source.Hash = next.Hash
	d.Warn("a real run would first move the state to the new backend; this plan was made against the old one")
	d.last.standIn, err = d.newStandIn(source)
	return err
}
