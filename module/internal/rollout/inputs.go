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
	"github.com/tfgate/tfgate/module/internal/terraform"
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
		if !exists && !r.isNull(from, input.Output) {
			if !r.destroying() || input.Stub == nil {
				return nil, r.missingOutput(input)
			}
			u.Warnf("the state of %s has no output %s, so the destroy takes the stub of input %s", from.ID, input.Output, input.Name)
			values[variableOf(input)] = formatted(input, input.Stub)
			continue
		}
		value, found := follow(output.Value, input.Path)
		if !found || output.Stub {
			return nil, noSuchPart(input)
		}
		if input.Format != "" && !isScalar(value) {
			return nil, fmt.Errorf("input %s: format takes a string, a number or a boolean, and output %s of %s is none", input.Name, input.Output, input.Stack)
		}
		r.notePassed(output)
		values[variableOf(input)] = formatted(input, value)
	}
	u.inputs, u.consumed = values, digest.OfValues(values)
	return values, nil
}

func formatted(input deployment.Input, value any) any {
	if input.Format == "" {
		return value
	}
	return fmt.Sprintf(input.Format, fmt.Sprint(value))
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, []any, map[string]any:
		return false
	}
	return true
}

// isNull tells a null output, which Terraform does not store, from one that was never applied.
func (r *Rollout) isNull(from *unit, output string) bool {
	if r.destroying() && len(from.result.Outputs) > 0 {
		return true
	}
	return from.selected && !r.destroying() || slices.Contains(r.history.entries[from.ID].NullOutputs, output)
}

func (r *Rollout) missingOutput(input deployment.Input) error {
	advice := "apply that stack first, or select it too"
	if r.destroying() {
		advice = "apply that stack again, or give the input a stub for the destroy to use"
	}
	return fmt.Errorf("input %s: the state of %s has no output %s; %s", input.Name, input.Stack, input.Output, advice)
}

func (r *Rollout) notePassed(output plan.Output) {
	if output.Sensitive && !output.Stub {
		r.passed.Add(output.Value)
	}
}

func noSuchPart(input deployment.Input) error {
	return fmt.Errorf("input %s: output %s of %s has no part %q", input.Name, input.Output, input.Stack, input.Path)
}

// checkParts lets a dry run find a wrong path into an output, where the plan already shows that it leads nowhere.
func (r *Rollout) checkParts(u *unit) error {
	for _, input := range u.Inputs {
		from := r.byID[input.Stack].result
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
	if r.destroying() {
		return ""
	}
	for _, id := range u.Needs {
		if status := r.byID[id].result.Status(); status == Deferred || status == Ready && slices.Contains(u.After, id) {
			return "follows " + id
		}
	}
	for _, id := range u.Follows {
		if status := r.byID[id].result.Status(); status == Deferred || status == Ready {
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
	if from.Status() != Ready && from.Status() != Deferred {
		return false
	}
	return from.Plan == nil || from.Plan.Opaque || from.Outputs[input.Output].Stub || slices.Contains(from.Plan.ChangedOutputs, input.Output)
}

// readOutputs takes a stack's outputs from its state.
func (r *Rollout) readOutputs(ctx context.Context, u *unit) error {
	defer r.guardPassedSecrets(u)
	if u.folder == nil && r.isReachedBySettings(u) {
		_, err := r.pull(ctx, u)
		return err
	}
	return r.read(ctx, u, func(c *stack.Connection) (err error) {
		if u.backend.kind != "remote" && u.backend.kind != "cloud" {
			_, err = u.readState(ctx, c)
		} else if u.result.Outputs, err = c.Outputs(ctx); errors.Is(err, stack.ErrNoWorkspace) {
			return nil
		}
		return err
	})
}

// readState also takes the stack's outputs from it.
func (u *unit) readState(ctx context.Context, c *stack.Connection) (terraform.State, error) {
	state, err := c.State(ctx)
	if err == nil {
		err = u.takeState(state)
	}
	return state, err
}

func (u *unit) takeState(state terraform.State) (err error) {
	u.result.Outputs, err = u.ParseOutputs(state.OutputsJSON())
	u.stored, u.result.Resources = state.Outline(), state.Resources
	return err
}

// readOutputsIfDeployed serves a deferred stack, whose state may not be readable before its round.
func (r *Rollout) readOutputsIfDeployed(ctx context.Context, u *unit) {
	if r.waitsForBucket(u) {
		return
	}
	if err := r.readOutputs(ctx, u); err != nil {
		u.Warnf("its present outputs cannot be read: %v", err)
	}
}
