package app

import (
	"context"
	"errors"
	"slices"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment/terracd"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/rollout"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Project is one root module, which runs in its own folder.
type Project struct {
	stack.Config
	// PurgeWorkspace deletes the workspace after a destroy.
	PurgeWorkspace bool
}

// Form implements Target.
func (Project) Form() bundle.Form { return bundle.PlanFile }

// Destroys implements Target.
func (p Project) Destroys() bool { return p.Destroy }

func (p Project) converge(ctx context.Context, a *App) (Report, error) {
	return p.change(ctx, a, func(s *stack.Stack) (stack.Outcome, error) { return s.Converge(ctx) })
}

func (p Project) plan(ctx context.Context, a *App, to *bundle.Writer) (Report, error) {
	return p.with(ctx, a, func(s *stack.Stack) (rollout.Result, error) {
		outcome, err := s.Plan(ctx)
		if err == nil {
			err = s.Save(outcome.Plan, to, bundle.Project)
		}
		return rollout.Result{Outcome: outcome}, err
	})
}

func (p Project) apply(ctx context.Context, a *App, approved bundle.Approved) (Report, error) {
	saved, err := approved.Plan(bundle.Project)
	if err != nil {
		return Report{}, err
	}
	return p.change(ctx, a, func(s *stack.Stack) (stack.Outcome, error) {
		planned, err := s.Load(ctx, saved)
		if err != nil {
			return stack.Outcome{Plan: planned}, err
		}
		return s.ApplySaved(ctx, planned)
	})
}

// change runs what may apply, and then purges the workspace if that is wanted.
func (p Project) change(ctx context.Context, a *App, run func(*stack.Stack) (stack.Outcome, error)) (Report, error) {
	return p.with(ctx, a, func(s *stack.Stack) (rollout.Result, error) {
		outcome, err := run(s)
		if err == nil && p.Destroy && p.PurgeWorkspace {
			var purged bool
			purged, err = s.PurgeWorkspace(ctx)
			outcome.Changed = outcome.Changed || purged
		}
		return rollout.Result{Outcome: outcome, Applied: !a.DryRun}, err
	})
}

// with opens the project for run, and again after a failure that its retry covers.
func (p Project) with(ctx context.Context, a *App, run func(*stack.Stack) (rollout.Result, error)) (report Report, err error) {
	err = p.Retry.Do(ctx, a.Observer, func() error {
		next, err := p.open(ctx, a, run)
		if len(next.Stacks) == 0 {
			return err
		}
		if len(report.Stacks) > 0 {
			next.Stacks[0].Outcome = next.Stacks[0].After(report.Stacks[0].Outcome)
		}
		report = next
		return err
	})
	return report, err
}

func (p Project) open(ctx context.Context, a *App, run func(*stack.Stack) (rollout.Result, error)) (Report, error) {
	config := a.complete(p.Config)
	rules, err := terracd.Rules(config.Dir)
	if err != nil {
		return Report{}, err
	}
	config.Forbid = slices.Concat(config.Forbid, rules)
	s, err := stack.Open(ctx, config, a.Observer)
	if err != nil {
		return Report{}, err
	}
	defer s.Close()
	s.WarnOfOverrides()
	result, err := run(s)
	result.Changed, result.Err = result.Changed || s.Migrated(), err
	return reportOf(s.Connection, result), err
}

func reportOf(c *stack.Connection, result rollout.Result) Report {
	address, _ := c.Address() // it has been read before
	result.Address = address.Name
	return Report{Stacks: []rollout.Result{result}, Workspace: c.Workspace(), DeclaredOutputs: c.DeclaredOutputs()}
}

func (p Project) outputs(ctx context.Context, a *App) (Report, error) {
	// An init would leave its folder in the user's tree, and find nothing.
	if declared, never := stack.NeverRan(ctx, a.complete(p.Config)); never {
		a.Warnf("%s has no state; if it is a stack of a deployment, read its outputs with the lookup tfgate.terraform.stack_output", p.Dir)
		return Report{Stacks: []rollout.Result{{}}, DeclaredOutputs: declared}, nil
	}
	c, err := stack.Connect(ctx, a.complete(p.Config), a.Observer)
	if err != nil {
		return Report{}, err
	}
	defer c.Close()
	var result rollout.Result
	// A dry run may come before the task that makes the workspace, and a destroy may have purged it.
	if result.Outputs, err = c.Outputs(ctx); errors.Is(err, stack.ErrNoWorkspace) && (a.DryRun || p.Destroy) {
		err = nil
	}
	return reportOf(c, result), err
}

// OutputsOfFile reads the outputs in a state file, apart from any project, whose backend would hide it.
func (a *App) OutputsOfFile(ctx context.Context, binary, file string) (plan.Outputs, error) {
	path, err := terraform.Find(binary, a.Env)
	if err != nil {
		return nil, err
	}
	encoded, err := terraform.OutputsOfFile(ctx, path, a.Env, file)
	if err != nil {
		return nil, err
	}
	return a.ParseOutputs(encoded)
}
