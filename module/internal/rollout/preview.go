package rollout

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// previewWithStubs is the only place where a stub goes into a plan. It is a dry run, and the plan is dropped.
// It fails where the real run would be refused. Any other failure may be the stubs' doing, and only warns.
func (r *Rollout) previewWithStubs(ctx context.Context, u *unit, reason string) error {
	u.result.SetAside(Deferred, reason)
	if u.substitute != nil {
		u.result.Note += ", and then " + u.substitute.Name + " would run"
		r.readOutputsIfDeployed(ctx, u)
		return nil
	}
	if former, _ := r.formerOrigin(u); former == nil && r.waitsForBucket(u) {
		nowhere := newPlace(local, u.backend.workspace, map[string]any{
			"path": filepath.Join(r.rootOf(u.ID), "preview.tfstate"), "workspace_dir": filepath.Join(r.rootOf(u.ID), "preview"),
		}, nil)
		u.origin, u.located = &origin{place: nowhere}, true
	}
	stubs := map[string]any{}
	for _, input := range u.Inputs {
		stubs[variableOf(input)] = formatted(input, r.stubFor(u, input))
	}
	err := r.use(ctx, u, usage{inputs: stubs, dryRun: true}, func(s *stack.Stack) error { return r.plan(ctx, u, s.Preview) })
	u.result.Note = reason
	if IsRefusal(err) {
		return err
	}
	if err != nil {
		r.Warnf("%s has no preview, since it %s: %s", u.ID, reason, u.folder.InSourceTerms(err.Error()))
		u.result.Outcome = stack.Outcome{}
		_ = r.readOutputs(ctx, u) // the warning has the cause
		return nil
	}
	u.result.Defer(reason)
	return nil
}

// IsRefusal reports whether a failure is one of our guards', which the real run would meet too.
func IsRefusal(err error) bool {
	_, isGate := errors.AsType[plan.Refusal](err)
	return isGate || errors.Is(err, errStateInDoubt) || errors.Is(err, stack.ErrBackendChanged)
}

// stubFor gives the input's value as far as it is known, and otherwise the user's stub, or one of the declared type.
func (r *Rollout) stubFor(u *unit, input deployment.Input) any {
	output := r.byID[input.Stack].result.Outputs[input.Output]
	value, found := follow(output.Value, input.Path)
	if !found {
		value = nil
	}
	switch unknown := r.isChanging(input) && (output.Stub || value == nil); {
	case !unknown:
		return value
	case input.Stub != nil:
		return input.Stub
	case value == nil:
		value = plan.StubText
	}
	if variable, declared := u.module.Variables[variableOf(input)]; declared {
		return plan.Fit(value, variable.Type)
	}
	return value
}

// waitsForBucket reports whether the stack's backend is one that a bootstrap stack has yet to make.
func (r *Rollout) waitsForBucket(u *unit) bool {
	return slices.ContainsFunc(u.After, func(id string) bool {
		first := r.byID[id]
		return first.bucketMissing && first.backend.kind == u.backend.kind && sameBucket(first.backend.all, u.backend.all)
	})
}

func sameBucket(one, other map[string]any) bool {
	return one["bucket"] == other["bucket"] && one["storage_account_name"] == other["storage_account_name"]
}
