package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// reasonToDefer says why the stack cannot be planned for real in this round, if it cannot.
func reasonToDefer(n *node) string {
	c := n.run
	if c.destroying() {
		return ""
	}
	edges := c.graph.Node(n.ID)
	for _, id := range edges.Predecessors() {
		followsAll := slices.Contains(n.After, id) && !n.Retired || slices.Contains(edges.Follows, id)
		if status := c.byID[id].result.Status(); status == Deferred || status == Ready && followsAll {
			return "follows " + id
		}
	}
	if n.Retired {
		return ""
	}
	for _, taken := range n.Takes() {
		if isChanging(c.byID[taken.Stack].result, taken.Output) {
			return fmt.Sprintf("waits for %s.outputs.%s", taken.Stack, taken.Output)
		}
	}
	for _, link := range n.links.states {
		if link.isChanging(c.byID[link.from].result) {
			return "waits for the state of " + link.from
		}
	}
	for _, id := range n.links.writers {
		if c.byID[id].result.Status() == Ready {
			return "reads a file of " + id
		}
	}
	return ""
}

func isPending(from Result) bool { return from.Status() == Ready || from.Status() == Deferred }

func isChanging(from Result, output string) bool {
	if !isPending(from) {
		return false
	}
	if from.Plan == nil || from.Plan.Opaque {
		return true
	}
	return from.Outputs[output].Stub || slices.Contains(from.Plan.ChangedOutputs, output)
}

// previewWithStubs is the only place where a stub goes into a plan. It is a dry run, and the plan is dropped.
// It fails where the real run would. Any other failure may be the stubs' doing, and only warns.
func previewWithStubs(ctx context.Context, n *node, reason string) error {
	if err := checkParts(n); err != nil {
		return err
	}
	n.result.SetAside(Deferred, reason)
	if substitute := n.scripts.substitute; substitute != nil {
		n.result.Note += ", and then " + substitute.Name + " would run"
		readOutputsIfDeployed(ctx, n)
		return nil
	}
	n.tracked.PreviewWithoutBucket(filepath.Join(n.site.root, "preview"))
	stubs, unknown := stubsFor(n)
	pending := stack.Pending{Files: n.run.Pending != nil || mayBeGivenFiles(n), Variables: unknown}
	err := preview(ctx, n, stubs, pending, func(s session) error {
		if err := checkedPlan(ctx, n, s, s.Preview); err != nil {
			return err
		}
		n.coverPreview(s)
		return runHooks(ctx, n, s, deployment.AfterPlan)
	})
	n.result.Note = reason
	if IsRefusal(err) {
		return err
	}
	if err != nil {
		n.run.Warnf("%s has no preview, since it %s: %s", n.ID, reason, n.reword(err.Error()))
		n.result.Outcome = stack.Outcome{}
		n.result.Covered = nil
		_ = n.readOutputs(ctx) // the warning has the cause
		return nil
	}
	n.result.Defer(reason)
	return nil
}

// stubsFor gives the inputs for a preview, and names those that may not be real.
func stubsFor(n *node) (stubs map[string]any, unknown []string) {
	if n.Retired {
		return n.inputs, nil
	}
	stubs = map[string]any{}
	for _, input := range n.Inputs {
		stubs[variableOf(input)] = formatted(input, stubFor(n, input))
		unknown = append(unknown, variableOf(input))
	}
	return stubs, unknown
}

// mayBeGivenFiles reports whether a stack that is yet to be applied before this one may write files.
func mayBeGivenFiles(n *node) bool {
	for id := range n.run.graph.Before(n.ID) {
		if earlier := n.run.byID[id]; isPending(earlier.result) && (earlier.site.mayWrite || earlier.scripts.exist()) {
			return true
		}
	}
	return len(n.scripts.hooks) > 0
}

// checkParts lets a dry run find a wrong path into an output, where the plan already shows that it leads nowhere.
func checkParts(n *node) error {
	if n.Retired {
		return nil
	}
	for _, input := range n.Inputs {
		isShown := func(taken deployment.Reference) bool {
			from := n.run.byID[taken.Stack].result
			_, exists := from.Outputs[taken.Output]
			return exists && from.Status() != Deferred && (from.Plan == nil || !from.Plan.Opaque)
		}
		if slices.ContainsFunc(input.Takes(), func(taken deployment.Reference) bool { return !isShown(taken) }) {
			continue
		}
		outputs := foreseen(n, input)
		_, err := computed(input, outputs)
		if err == nil {
			continue
		}
		if input.Expr != nil {
			return err
		}
		// A stub stands for any string, list or map, but the keys that it does have are real.
		deadEnd, _ := follow(outputs[0].Value, input.From[0].Path)
		if keys, _ := deadEnd.(map[string]any); !outputs[0].Stub || len(keys) > 0 {
			return err
		}
	}
	return nil
}

// foreseen gives the output of each of an input's origins as it will be, with a stub for what is not known yet.
func foreseen(n *node, input deployment.Input) (outputs []plan.Output) {
	for _, origin := range input.From {
		outputs = append(outputs, gathered(origin, func(id string) plan.Output {
			from := n.run.byID[id].result
			output := from.Outputs[origin.Output]
			if output.Value == nil && isChanging(from, origin.Output) {
				return plan.Output{Value: plan.StubText, Stub: true}
			}
			return output
		}))
	}
	return outputs
}

// stubFor gives the input's value as far as it is known, and otherwise the user's stub, or one of the declared type.
func stubFor(n *node, input deployment.Input) any {
	outputs := foreseen(n, input)
	value, err := computed(input, outputs)
	switch isUnknown := err != nil || slices.ContainsFunc(outputs, func(output plan.Output) bool { return output.Stub }); {
	case !isUnknown:
		return value
	case input.Stub != nil:
		return input.Stub
	case value == nil:
		value = plan.StubText
	}
	if variable, isDeclared := n.module.Variables[variableOf(input)]; isDeclared {
		return plan.Fit(value, variable.Type)
	}
	return value
}

// readOutputsIfDeployed serves a deferred stack, whose state may not be readable before its round.
func readOutputsIfDeployed(ctx context.Context, n *node) {
	if n.tracked.WaitsForBucket() {
		return
	}
	if err := n.readOutputs(ctx); err != nil {
		n.Warnf("its present outputs cannot be read: %v", err)
	}
}
