package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/hook"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// These are the steps that the goals make a turn of.

// admit settles a stack's inputs, and reports whether it is to be planned for real. If not, it has its result.
func admit(ctx context.Context, n *node) (bool, error) {
	// An earlier stack may have written into its folder.
	if n.site != nil && n.run.hasApplied.Load() {
		if err := configure(ctx, n); err != nil {
			return false, err
		}
	}
	if reason := reasonToDefer(n); reason != "" {
		return false, previewWithStubs(ctx, n, reason)
	}
	err := resolveInputs(n)
	if err != nil && n.destroys() {
		return false, requireEmpty(ctx, n, err)
	}
	if err != nil {
		return false, err
	}
	return !skipIfUntouched(ctx, n), nil
}

// planner is Stack.Plan or Stack.Preview.
type planner func(context.Context) (stack.Outcome, error)

// makePlan plans between the stack's hooks, and keeps the evidence for the plan.
func makePlan(ctx context.Context, n *node, s session, run planner) error {
	if err := n.scripts.runHooks(ctx, n, s, planningHooks...); err != nil {
		return err
	}
	if err := withEvidence(ctx, n, s, func() error { return checkedPlan(ctx, n, s, run) }); err != nil {
		return err
	}
	if err := n.scripts.runHooks(ctx, n, s, "post_plan"); err != nil {
		return err
	}
	err := runHooks(ctx, n, s, deployment.AfterPlan)
	n.result.Changed = n.result.Changed && err == nil
	return err
}

// checkedPlan plans, and holds the plan against what the ledger knows.
func checkedPlan(ctx context.Context, n *node, s session, run planner) error {
	outcome, err := run(ctx)
	n.result.Outcome = outcome
	if outcome.Plan == nil {
		return err
	}
	// On the wrong state, the gate's verdict would only mislead.
	if n.tracked == nil {
		err = cmp.Or(s.CheckPlan(outcome.Plan), err)
		if err == nil {
			err = checkSpelling(ctx, n, s, run)
		}
		n.result.Changed = n.result.Changed && err == nil
		return err
	}
	n.guardPassedSecrets()
	err = cmp.Or(n.tracked.CheckPlan(ctx, outcome.Plan, s.State), err)
	if err == nil {
		err = cmp.Or(checkNotRenamed(n), checkNamed(n, outcome.Plan), checkFormerPath(n, s.set, outcome.Plan))
	}
	switch {
	case err != nil:
		n.result.Changed = false
	case n.tracked.PendingMove() != "":
		n.result.Changed = true
		n.result.Note = n.tracked.PendingMove()
	case n.Retired && n.result.Changed && (n.run.dryRun() || n.run.isSaving):
		n.result.Note = "is to be retired"
	case reasonToApplyAnyway(n) != "" && !n.result.Changed:
		n.result.Changed = true
		n.result.Note = reasonToApplyAnyway(n)
	}
	return err
}

// intent is what the stack's apply is about to do. A script may do anything.
func (n *node) intent() locate.Plan {
	if n.result.Plan == nil {
		return locate.Plan{Changes: true, Creates: !n.destroys()}
	}
	return n.result.Plan.Intent()
}

// applier is Stack.Apply or Stack.ApplySaved, or what takes their place.
type applier func(context.Context, *stack.Planned) (stack.Outcome, error)

// applyPlan applies the plan in the stack's result.
func applyPlan(ctx context.Context, n *node, s session, run applier) error {
	n.result.Applied = true
	n.result.Changed = false
	action := "apply"
	if n.destroys() {
		action = "destroy"
	}
	if err := s.beforeApply(ctx); err != nil {
		return err
	}
	if n.tracked != nil {
		if err := n.tracked.BeforeApply(ctx, n.intent()); err != nil {
			return err
		}
	}
	if err := n.scripts.runHooks(ctx, n, s, "pre_"+action); err != nil {
		return err
	}
	if err := runHooks(ctx, n, s, deployment.BeforeApply); err != nil {
		return err
	}
	outcome, err := run(ctx, n.result.Plan)
	n.result.Outcome = outcome
	if n.tracked != nil && outcome.Changed {
		n.hasApplied = true
		n.tracked.AfterApply(ctx, n.stateReader(s.Connection))
	}
	n.guardPassedSecrets()
	n.isSeen = outcome.Changed || err == nil
	if err != nil {
		return err
	}
	if err := n.scripts.runHooks(ctx, n, s, "post_"+action); err != nil {
		return err
	}
	err = runHooks(ctx, n, s, deployment.AfterApply)
	n.hasRunAfterApply = err == nil
	n.result.Changed = n.result.Changed || n.hasRunAfterApply && len(n.Hooks[deployment.AfterApply]) > 0
	return err
}

// conclude ends a stack's session, whether or not anything was applied.
func conclude(ctx context.Context, n *node, s session, failure error) error {
	if n.tracked == nil {
		return concludeProject(ctx, n, s, failure)
	}
	if n.run.dryRun() {
		return failure
	}
	if failure == nil {
		n.isSeen = true
		sealEvidence(ctx, n, s)
	}
	return failure
}

// finishMove follows a real run of a stack, and moves its state if that is still elsewhere.
func finishMove(ctx context.Context, n *node) error {
	if n.tracked == nil || n.run.dryRun() {
		return nil
	}
	done, err := n.tracked.FinishMove(ctx)
	if done != "" {
		n.result.Changed = true
		n.result.Note = done
	}
	return err
}

// errOwnFault is in a preview's failure that nothing pending can have caused.
var errOwnFault = errors.New("the real plan would fail too")

// IsRefusal reports whether a preview's failure is one that the real run would meet too.
func IsRefusal(err error) bool {
	_, isGate := errors.AsType[plan.Refusal](err)
	return isGate || errors.Is(err, errOwnFault) || errors.Is(err, locate.ErrInDoubt) ||
		errors.Is(err, stack.ErrBackendChanged) || errors.Is(err, stack.ErrWillNotLast)
}

// preview opens a stack for a plan that is only looked at, and says of a failure whether it is the stack's own.
func preview(
	ctx context.Context, n *node, values map[string]any, pending stack.Pending, step func(session) error,
) error {
	isOwnFault := false
	err := n.use(ctx, usage{inputs: values, dryRun: true, plans: true}, func(s session) error {
		err := step(s)
		isOwnFault = err != nil && !IsRefusal(err) && pending.IsOwnFault(ctx, s.Stack, err)
		return err
	})
	_, lacksProgram := errors.AsType[hook.CannotStart](err)
	if isOwnFault || lacksProgram && !pending.Files || pending.IsOwnFault(ctx, nil, err) {
		return reworded{fmt.Errorf("%w: %w", errOwnFault, err), err.Error()}
	}
	return err
}
