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
	for _, input := range n.Inputs {
		if isChanging(c.byID[input.Stack].result, input.Output) {
			return fmt.Sprintf("waits for %s.outputs.%s", input.Stack, input.Output)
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
	err := preview(ctx, n, stubs, pending, func(s session) error { return checkedPlan(ctx, n, s, s.Preview) })
	n.result.Note = reason
	if IsRefusal(err) {
		return err
	}
	if err != nil {
		n.run.Warnf("%s has no preview, since it %s: %s", n.ID, reason, n.reword(err.Error()))
		n.result.Outcome = stack.Outcome{}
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
		from := n.run.byID[input.Stack].result
		output, exists := from.Outputs[input.Output]
		if !exists || from.Status() == Deferred || from.Plan != nil && from.Plan.Opaque {
			continue
		}
		// A stub stands for any string, list or map, but the keys that it does have are real.
		deadEnd, found := follow(output.Value, input.Path)
		if keys, _ := deadEnd.(map[string]any); !found && (!output.Stub || len(keys) > 0) {
			return noSuchPart(input)
		}
	}
	return nil
}

// stubFor gives the input's value as far as it is known, and otherwise the user's stub, or one of the declared type.
func stubFor(n *node, input deployment.Input) any {
	from := n.run.byID[input.Stack].result
	output := from.Outputs[input.Output]
	value, found := follow(output.Value, input.Path)
	if !found {
		value = nil
	}
	switch isUnknown := isChanging(from, input.Output) && (output.Stub || value == nil); {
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
