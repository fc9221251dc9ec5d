package rollout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// script names the stack's ACTION.sh, if one takes the place of this run's apply.
func (r *Rollout) script(u *unit) string {
	name := "apply.sh"
	if r.request.Destroy {
		name = "destroy.sh"
	}
	if u.Scripts && u.folder != nil && u.folder.Has(name) {
		return name
	}
	return ""
}

// nameUnusedScripts warns of the overrides that we never run.
func (r *Rollout) nameUnusedScripts(u *unit) {
	for _, unused := range [][2]string{
		{"plan.sh", "a dry run runs no script"},
		{"bootstrap.sh", "tfgate bootstraps by itself, in a way that survives an interrupt"},
	} {
		if u.Scripts && u.selected && u.folder.Has(unused[0]) {
			r.Warn(fmt.Sprintf("%s: %s is not run: %s", u.ID, unused[0], unused[1]))
		}
	}
}

func (r *Rollout) runScript(ctx context.Context, u *unit, inputs map[string]any, name string) error {
	return r.with(ctx, u, inputs, r.request.DryRun, func(s *stack.Stack) error {
		if r.request.DryRun {
			// With no plan to go by, all that follows the stack is deferred.
			u.result.Status, u.result.Changed, u.result.Message = Ready, true, name+" would run, and a dry run cannot tell what it does"
			return nil
		}
		binary, err := engine.Find(u.config.Binary)
		if err != nil {
			return err
		}
		r.leaveUsable(u, s.Variables())
		shell := engine.Program{Path: "bash", Dir: u.folder.Dir}.With(u.config.Env...).
			With("PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "TF_DATA_DIR="+s.DataDir(), "TF_WORKSPACE="+s.Workspace())
		if err := r.beforeApply(ctx, u); err != nil {
			return err
		}
		u.result.Changed = true
		if _, err := shell.Run(ctx, s.Progress, name); err != nil {
			return err
		}
		outputs, err := s.Outputs(ctx)
		u.result.Message = "ran " + name
		return r.settle(ctx, u, s, stack.Outcome{Outputs: outputs, Changed: true}, err)
	})
}
