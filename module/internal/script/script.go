// Package script runs a stack's apply.sh or destroy.sh in Terraform's place, as the realm utility does.
package script

import (
	"context"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Find returns the stack's script for this direction, or nil. It warns of those that are never run.
func Find(d *deployment.Definition, dir string, destroy bool, warn func(string)) *engine.Substitute {
	if !d.Scripts {
		return nil
	}
	if tree.IsFile(filepath.Join(dir, "plan.sh")) {
		warn("plan.sh is not run: a dry run runs no script")
	}
	if tree.IsFile(filepath.Join(dir, "bootstrap.sh")) {
		warn("bootstrap.sh is not run: tfgate bootstraps by itself, in a way that survives an interrupt")
	}
	name := "apply.sh"
	if destroy {
		name = "destroy.sh"
	}
	if !tree.IsFile(filepath.Join(dir, name)) {
		return nil
	}
	run := func(ctx context.Context, shell process.Program, progress func(string)) error {
		phase, limit := d.Settings.Timeouts.ForApply(destroy)
		ctx, cancel := process.WithTimeout(ctx, phase, limit)
		defer cancel()
		shell.Path = "bash"
		shell.Stop = process.InterruptAll
		_, err := shell.Run(ctx, progress, name)
		return err
	}
	return &engine.Substitute{Name: name, Run: run}
}
