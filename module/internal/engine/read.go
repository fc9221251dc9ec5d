package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// ReadOutputs reads the selected stacks' outputs from their states.
func (r *Run) ReadOutputs(ctx context.Context) (Report, error) {
	err := r.schedule(ctx, inputsFirst, func(n *node) error { return n.readOutputs(ctx) })
	return r.report(), err
}

// Deployed is what a stack's state holds.
type Deployed struct {
	*deployment.Definition
	Outputs   plan.Outputs
	Instances []inventory.Instance
	// declared names the configuration's outputs, and null those that are known to have been applied as null.
	declared, null []string
}

// ErrNotApplied is in the answer for an output that is declared, and not in the state.
var ErrNotApplied = errors.New("apply the stack first")

// Output gives the part of an output that a reference leads to.
func (d Deployed) Output(wanted deployment.Reference) (plan.Output, error) {
	output, exists := d.Outputs[wanted.Output]
	switch {
	case exists, slices.Contains(d.null, wanted.Output):
	case slices.Contains(d.declared, wanted.Output):
		return output, fmt.Errorf("the state of %s has no output %s; %w", d.ID, wanted.Output, ErrNotApplied)
	default:
		names := slices.AppendSeq(slices.Clone(d.declared), maps.Keys(d.Outputs))
		return output, fmt.Errorf("%s has no output %q%s", d.ID, wanted.Output, suggest.Hint(wanted.Output, names))
	}
	var found bool
	output.Value, found = follow(output.Value, wanted.Path)
	if !found {
		return output, fmt.Errorf("output %s of %s has no part %q", wanted.Output, d.ID, wanted.Path)
	}
	return output, nil
}

// ReadStates reads the selected stacks' states. One that should be there and is not is a failure.
func (r *Run) ReadStates(ctx context.Context) (deployed []Deployed, err error) {
	var mutex sync.Mutex
	instances := map[string][]inventory.Instance{}
	err = r.schedule(ctx, unordered, func(n *node) error {
		state, err := n.pull(ctx)
		if err != nil {
			return err
		}
		found := inventory.Instances(state.Content, inventory.IsHostOrGroup)
		mutex.Lock()
		defer mutex.Unlock()
		instances[n.ID] = found
		return n.tracked.Check(ctx, state, locate.Plan{TakesOutputs: true})
	})
	if err != nil {
		return nil, err
	}
	for _, n := range r.nodes {
		n.guardPassedSecrets()
		if !n.isSelected || n.isUnconfigured {
			continue
		}
		own := instances[n.ID]
		for i, instance := range own {
			own[i].Attributes, _ = r.passed.RedactValue(instance.Attributes).(map[string]any)
		}
		nullOutputs := n.tracked.Entry().NullOutputs
		deployed = append(deployed, Deployed{n.Definition, n.result.Outputs, own, n.module.Outputs, nullOutputs})
	}
	return deployed, nil
}

// ReadOrphan reads the state of a stack that has left the file.
func (r *Run) ReadOrphan(ctx context.Context, word string) (Deployed, error) {
	id, err := r.orphanNamed(word)
	if err != nil {
		return Deployed{}, err
	}
	state, err := r.history.ReadByEntry(ctx, id)
	if err == nil && (state.Sealed || state.Lineage == "") {
		err = errors.New("it is missing, damaged or encrypted; for the last, use tfgate exec with `output`")
	}
	if err != nil {
		return Deployed{}, fmt.Errorf("reading the state of the removed stack %s: %w", id, err)
	}
	orphan := Deployed{Definition: &deployment.Definition{ID: id}, null: r.history.Entry(id).NullOutputs}
	orphan.Environment, orphan.Name = deployment.SplitID(id)
	orphan.Outputs, err = r.ParseOutputs(state.OutputsJSON())
	return orphan, err
}

// Applies gives the history of the chosen environments, newest first.
func (r *Run) Applies() ([]ledger.Apply, error) {
	applies, err := r.history.Applies()
	return slices.DeleteFunc(slices.Clone(applies), func(apply ledger.Apply) bool {
		environment, _ := deployment.SplitID(apply.Stack)
		return environment != "" && !r.hasChosen(environment)
	}), err
}
