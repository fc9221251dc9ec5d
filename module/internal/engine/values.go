package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/expr"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/plan"
)

// LocalVariable names the variable that carries the value of a generated local.
func LocalVariable(name string) string { return "tfgate_" + name }

func variableOf(input deployment.Input) string {
	if input.Local {
		return LocalVariable(input.Name)
	}
	return input.Name
}

// resolveInputs gives a stack the real values that it takes from others.
func resolveInputs(n *node) error {
	if n.consumed != "" && n.isRetiredAlone() || n.inputsErr != nil {
		return n.inputsErr
	}
	values := map[string]any{}
	for _, input := range n.Inputs {
		value, err := valueOf(n, input)
		if err != nil {
			return err
		}
		values[variableOf(input)] = formatted(input, value)
	}
	n.inputs = values
	n.consumed = digest.OfValues(values)
	return nil
}

func valueOf(n *node, input deployment.Input) (any, error) {
	outputs := make([]plan.Output, len(input.From))
	for i, origin := range input.From {
		for _, id := range origin.IDs {
			err := requireOutput(n, input, deployment.Reference{Stack: id, Output: origin.Output})
			if err != nil && n.destroys() && input.Stub != nil {
				n.Warnf(
					"the state of %s has no output %s, so the destroy takes the stub of input %s",
					id,
					origin.Output,
					input.Name,
				)
				return input.Stub, nil
			}
			if err != nil {
				return nil, err
			}
		}
		outputs[i] = gathered(
			origin,
			func(id string) plan.Output { return n.run.byID[id].result.Outputs[origin.Output] },
		)
		n.notePassed(input, outputs[i])
	}
	value, err := computed(input, outputs)
	if err == nil && input.Format != "" && !jsonvalue.IsScalar(value) {
		return nil, fmt.Errorf(
			"input %s: format takes a string, a number or a boolean, and its value is none",
			input.Name,
		)
	}
	return value, err
}

func requireOutput(n *node, input deployment.Input, wanted deployment.Reference) error {
	// What a stack that has left the file took its inputs from may have left too.
	from := n.run.byID[wanted.Stack]
	if from != nil {
		if output, exists := from.result.Outputs[wanted.Output]; exists && !output.Stub ||
			!exists && isNull(n, from, wanted.Output) {
			return nil
		}
	}
	advice := "apply that stack again, or give the input a stub for the destroy to use"
	switch {
	case !n.destroys() && from != nil && from.isSelected:
		advice = "the targets of that stack leave it out, so apply that without them"
	case !n.destroys():
		advice = "apply that stack first, or select it too"
	case n.Retired:
		advice = "give the input a stub for the destroy to use"
	}
	return fmt.Errorf("input %s: the state of %s has no output %s; %s", input.Name, wanted.Stack, wanted.Output, advice)
}

// gathered is the output of an origin's one stack or, for a for_each, a map with that of each key.
func gathered(origin deployment.Origin, outputOf func(id string) plan.Output) plan.Output {
	if origin.Keys == nil {
		return outputOf(origin.IDs[0])
	}
	byKey := plan.Outputs{}
	for i, key := range origin.Keys {
		byKey[key] = outputOf(origin.IDs[i])
	}
	return byKey.AsOne()
}

// computed gives an input's value, from the output of each of its origins. Where that takes a stub, it has typed stubs.
func computed(input deployment.Input, outputs []plan.Output) (any, error) {
	if input.Expr == nil {
		value, found := follow(outputs[0].Value, input.From[0].Path)
		if !found {
			return nil, noSuchPart(input)
		}
		return value, nil
	}
	values := map[expr.Output]cty.Value{}
	isSecret := false
	for i, origin := range input.From {
		values[expr.Output{Stack: origin.Stack, Name: origin.Output}] = outputs[i].Typed()
		isSecret = isSecret || outputs[i].Sensitive
	}
	value, err := input.Expr.Evaluate(values)
	if err != nil && isSecret {
		err = expr.WithoutValues(err)
	}
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", input.Name, err)
	}
	return jsonvalue.Plain(value, plan.StubOf), nil
}

func formatted(input deployment.Input, value any) any {
	if input.Format == "" {
		return value
	}
	return fmt.Sprintf(input.Format, fmt.Sprint(value))
}

// isNull tells a null output, which Terraform does not store, from one that was never applied.
func isNull(n, from *node, output string) bool {
	if n.run.destroying() && len(from.result.Outputs) > 0 {
		return true
	}
	isWhole := from.isSelected && !from.config.IsTargeted()
	return isWhole && !n.destroys() || slices.Contains(from.tracked.Entry().NullOutputs, output)
}

func noSuchPart(input deployment.Input) error {
	origin := input.From[0]
	return fmt.Errorf(
		"input %s: output %s of %s has no part %q",
		input.Name,
		origin.Output,
		origin.Label(),
		origin.Path,
	)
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

// Terraform does not track a secret in an input with `sensitive: false`, nor in a destroy of a stack that does not
// declare it. There it is still found by its text.

func (n *node) notePassed(input deployment.Input, output plan.Output) {
	isTracked := n.module != nil && n.module.Variables[input.Name].Sensitive ||
		input.Sensitive != nil && *input.Sensitive
	if output.Sensitive && !output.Stub && !isTracked {
		n.run.passed.Add(output.Value)
	}
}

// guardPassedSecrets learns what the stack made of the secrets that it was given, and marks the outputs that hold one.
func (n *node) guardPassedSecrets() {
	if len(n.Inputs) == 0 {
		return
	}
	c := n.run
	for _, input := range n.Inputs {
		// Only those that the stack waits for have their outputs by now.
		for _, taken := range input.Takes() {
			if from := c.byID[taken.Stack]; from != nil && !n.destroys() {
				n.notePassed(input, from.result.Outputs[taken.Output])
			}
		}
	}
	if planned := n.result.Plan; planned != nil {
		for _, former := range planned.FormerValues(&c.passed) {
			c.Secrets.Add(former)
			c.passed.Add(former)
		}
	}
	outputs := maps.Clone(n.result.Outputs)
	for name, output := range outputs {
		if !output.Sensitive && c.passed.Holds(output.Value) {
			output.Sensitive = true
			outputs[name] = output
		}
	}
	n.result.Outputs = outputs
}
