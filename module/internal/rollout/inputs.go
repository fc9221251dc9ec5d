package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

func variableOf(input deployment.Input) string {
	if input.Local {
		return workdir.LocalVariable(input.Name)
	}
	return input.Name
}

// inputs returns the real values that a stack takes from others, by variable, and notes their digest.
func (r *Rollout) inputs(u *unit) (map[string]any, error) {
	values := map[string]any{}
	for _, input := range u.Inputs {
		from := r.byID[input.Stack]
		output, exists := from.result.Outputs[input.Output]
		// Terraform stores no output that is null. Only a stack that this run has settled can be trusted to mean that.
		if !exists && (!from.selected || r.request.Destroy) && (len(from.result.Outputs) == 0 || !r.request.Destroy) {
			return nil, fmt.Errorf("input %s: the state of %s has no output %s; apply that stack first, or select it too",
				input.Name, from.ID, input.Output)
		}
		value, found := follow(output.Value, input.Path)
		if !found || output.Stub {
			return nil, noSuchPart(input)
		}
		values[variableOf(input)] = value
	}
	u.consumed = digest.OfValues(values)
	return values, nil
}

func noSuchPart(input deployment.Input) error {
	return fmt.Errorf("input %s: output %s of %s has no part %q", input.Name, input.Output, input.Stack, input.Path)
}

// checkParts lets a dry run find a wrong path into an output, where the plan already shows that it leads nowhere.
func (r *Rollout) checkParts(u *unit) error {
	for _, input := range u.Inputs {
		from := r.byID[input.Stack].result
		output, exists := from.Outputs[input.Output]
		if !exists || from.Status == Deferred || from.Plan != nil && from.Plan.Opaque {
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

// follow goes down a path such as "subnets.0". A key with dots in it is found too.
// If the path leads nowhere, part is the value at which it stopped.
func follow(value any, path string) (part any, found bool) {
	if path == "" {
		return value, true
	}
	step, rest, _ := strings.Cut(path, ".")
	switch value := value.(type) {
	case []any:
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(value) {
			return follow(value[index], rest)
		}
	case map[string]any:
		if entry, exists := value[step]; exists {
			return follow(entry, rest)
		}
		if entry, exists := value[path]; exists {
			return entry, true
		}
	}
	return value, false
}

// reasonToDefer says why the stack cannot be planned for real in this round, if it cannot.
func (r *Rollout) reasonToDefer(u *unit) string {
	if r.request.Destroy {
		return ""
	}
	for _, id := range u.Needs {
		if status := r.byID[id].result.Status; status == Deferred || status == Ready && slices.Contains(u.After, id) {
			return "follows " + id
		}
	}
	for _, input := range u.Inputs {
		if r.isChanging(input) {
			return fmt.Sprintf("waits for %s.outputs.%s", input.Stack, input.Output)
		}
	}
	return ""
}

func (r *Rollout) isChanging(input deployment.Input) bool {
	from := r.byID[input.Stack].result
	if from.Status != Ready && from.Status != Deferred {
		return false
	}
	return from.Plan == nil || from.Plan.Opaque || from.Outputs[input.Output].Stub || slices.Contains(from.Plan.ChangedOutputs, input.Output)
}

// previewWithStubs is the only place where a stub goes into a plan. It is a dry run, and the plan is dropped.
func (r *Rollout) previewWithStubs(ctx context.Context, u *unit, reason string) {
	u.result.Status, u.result.Message = Deferred, reason
	if script := r.script(u); script != "" {
		u.result.Message += ", and then " + script + " would run"
		return
	}
	stubs := map[string]any{}
	for _, input := range u.Inputs {
		output := r.byID[input.Stack].result.Outputs[input.Output]
		value, found := follow(output.Value, input.Path)
		if !found {
			value = nil
		}
		switch unknown := r.isChanging(input) && (output.Stub || value == nil); {
		case unknown && input.Stub != nil:
			value = input.Stub
		case unknown && value == nil:
			value = plan.StubText
		}
		stubs[variableOf(input)] = value
	}
	err := r.with(ctx, u, stubs, true, func(s *stack.Stack) error {
		outcome, err := r.plan(ctx, u, s)
		u.result.Plan, u.result.Outputs, u.result.Changed = outcome.Plan, outcome.Outputs, outcome.Changed
		return err
	})
	if err != nil {
		r.Warn(fmt.Sprintf("%s has no preview, since it %s: %s", u.ID, reason, u.folder.InSourceTerms(err.Error())))
	}
	// What a stub went into is no more real than the stub.
	for name, output := range u.result.Outputs {
		if slices.Contains(u.result.Plan.ChangedOutputs, name) {
			output.Stub = true
			u.result.Outputs[name] = output
		}
	}
}

// readOutputs takes a stack's outputs from its state.
func (r *Rollout) readOutputs(ctx context.Context, u *unit) error {
	return r.with(ctx, u, nil, true, func(s *stack.Stack) (err error) {
		if u.result.Outputs, err = s.Outputs(ctx); errors.Is(err, stack.ErrNoWorkspace) {
			return nil
		}
		return err
	})
}
