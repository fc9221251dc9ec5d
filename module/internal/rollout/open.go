package rollout

import (
	"context"
	"maps"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/stack"
)

const keptVariables = "tfgate.auto.tfvars.json"

// with opens a stack for one use.
func (r *Rollout) with(ctx context.Context, u *unit, inputs map[string]any, dryRun bool, use func(*stack.Stack) error) error {
	return r.inFolder(ctx, u, func() error { return r.withLockFile(ctx, u, inputs, dryRun, use) })
}

func (r *Rollout) withLockFile(ctx context.Context, u *unit, inputs map[string]any, dryRun bool, use func(*stack.Stack) error) error {
	config := u.config
	config.DryRun, config.Variables = dryRun, maps.Clone(config.Variables)
	maps.Copy(config.Variables, inputs)
	err := r.withConfig(ctx, u, config, inputs, use)
	// A lock file that an earlier run of ours left pins nothing that the user asked for.
	if engine.Says(err, "init -upgrade") && !u.folder.Placed(stack.LockFile) && os.Remove(filepath.Join(u.folder.Dir, stack.LockFile)) == nil {
		return r.withConfig(ctx, u, config, inputs, use)
	}
	return err
}

func (r *Rollout) withConfig(ctx context.Context, u *unit, config stack.Config, inputs map[string]any, use func(*stack.Stack) error) error {
	open := r.open
	if u.Bootstrap {
		open = r.openBootstrap
	}
	s, err := open(ctx, u, config)
	if err != nil {
		return err
	}
	defer s.Close()
	if r.request.KeepWorkdirs && u.selected {
		variables := s.Variables()
		// With stubs there, a plain `terraform apply` would put them into state.
		if u.result.Status == Deferred {
			maps.DeleteFunc(variables, func(name string, _ any) bool { _, isInput := inputs[name]; return isInput })
		}
		u.result.Workdir = u.folder.Dir
		defer r.leaveUsable(u, variables)
	}
	return use(s)
}

func (r *Rollout) open(ctx context.Context, u *unit, config stack.Config) (*stack.Stack, error) {
	observer := stack.Observer{
		Secrets:  r.Secrets,
		Progress: func(line string) { r.Progress("[" + u.ID + "] " + line) },
		Warn:     func(message string) { r.Warn(u.ID + ": " + u.folder.InSourceTerms(message)) },
	}
	return stack.Open(ctx, config, observer)
}

// leaveUsable gives plain `terraform` in the folder what we pass it by flags and by the environment.
func (r *Rollout) leaveUsable(u *unit, variables map[string]any) {
	err := u.folder.WriteJSON(keptVariables, variables)
	if err == nil && u.config.Workspace != "default" {
		err = u.folder.Generate(filepath.Join(".terraform", "environment"), []byte(u.config.Workspace))
	}
	if err != nil {
		r.Warn(u.ID + ": " + err.Error())
	}
}
