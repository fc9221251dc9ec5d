package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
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
	from := n.run.byID[input.Stack]
	var outputs plan.Outputs
	// What a stack that has left the file took its inputs from may have left too.
	if from != nil {
		outputs = from.result.Outputs
	}
	output, exists := outputs[input.Output]
	switch {
	case exists || from != nil && isNull(n, from, input.Output):
	case !n.destroys() && from != nil && from.isSelected:
		return nil, missingOutput(input, "the targets of that stack leave it out, so apply that without them")
	case !n.destroys():
		return nil, missingOutput(input, "apply that stack first, or select it too")
	case input.Stub == nil && n.Retired:
		return nil, missingOutput(input, "give the input a stub for the destroy to use")
	case input.Stub == nil:
		return nil, missingOutput(input, "apply that stack again, or give the input a stub for the destroy to use")
	default:
		n.Warnf("the state of %s has no output %s, so the destroy takes the stub of input %s",
			input.Stack, input.Output, input.Name)
		return input.Stub, nil
	}
	value, found := follow(output.Value, input.Path)
	if !found || output.Stub {
		return nil, noSuchPart(input)
	}
	if input.Format != "" && !jsonvalue.IsScalar(value) {
		return nil, fmt.Errorf("input %s: format takes a string, a number or a boolean, and output %s of %s is none",
			input.Name, input.Output, input.Stack)
	}
	n.notePassed(input, output)
	return value, nil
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

func missingOutput(input deployment.Input, advice string) error {
	return fmt.Errorf("input %s: the state of %s has no output %s; %s", input.Name, input.Stack, input.Output, advice)
}

func noSuchPart(input deployment.Input) error {
	return fmt.Errorf("input %s: output %s of %s has no part %q", input.Name, input.Output, input.Stack, input.Path)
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
	isTracked := n.module != nil && n.module.Variables[input.Name].Sensitive || input.Sensitive != nil && *input.Sensitive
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
		if from := c.byID[input.Stack]; from != nil && !n.destroys() {
			n.notePassed(input, from.result.Outputs[input.Output])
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
