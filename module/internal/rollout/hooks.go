package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// Hook is a script that runs before or after a step. shell.Path is the Terraform program.
type Hook func(ctx context.Context, shell process.Program, inputs map[string]any, progress func(string)) error

// These can change what is planned.
var planningHooks = []string{"post_init", "pre_plan"}

func (r *Rollout) findHooks(u *unit) (err error) {
	if u.hooks, err = r.request.FindHooks(u.Definition, u.folder, u.Warn); err != nil || len(u.hooks) == 0 || !r.dryRun() || r.request.OnlyReads {
		return err
	}
	for _, name := range planningHooks {
		if u.hooks[name] != nil && r.request.RoundDir != "" && r.request.Approved.Digest == "" {
			return fmt.Errorf("its hook %s may change the plan, and a dry run runs no hook, so the plan cannot be saved; "+
				"plan with state: planned, outside check mode", name)
		}
	}
	u.Warnf("a dry run runs no hook, and a real run would run %s", strings.Join(slices.Sorted(maps.Keys(u.hooks)), ", "))
	return nil
}

func (r *Rollout) runHooks(ctx context.Context, u *unit, s *stack.Stack, names ...string) error {
	for _, name := range names {
		// A deferred stack gets only a preview.
		if u.hooks[name] == nil || r.dryRun() || u.result.Status() == Deferred {
			continue
		}
		if err := r.beforeApply(ctx, u); err != nil {
			return err
		}
		u.leaveUsable(s.Variables())
		u.Progress("Running the hook " + name)
		if err := u.hooks[name](ctx, s.Shell(), u.inputs, u.Progress); err != nil {
			return fmt.Errorf("the hook %w", err)
		}
	}
	return nil
}

func (r *Rollout) applyAction() string {
	if r.destroying() {
		return "destroy"
	}
	return "apply"
}

func (r *Rollout) planBetweenHooks(ctx context.Context, u *unit, s *stack.Stack, makePlan func() error) error {
	if err := r.runHooks(ctx, u, s, planningHooks...); err != nil {
		return err
	}
	if err := makePlan(); err != nil {
		return err
	}
	return r.runHooks(ctx, u, s, "post_plan")
}
