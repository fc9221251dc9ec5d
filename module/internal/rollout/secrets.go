package rollout

import (
	"maps"
)

// A sensitive output stays secret in the stack that takes it, even if that variable is not declared sensitive.
// Declaring it for the user would make Terraform refuse what works today, such as a for_each over it.

// guardPassedSecrets learns what the stack made of the secrets that it was given, and marks the outputs that hold one.
func (r *Rollout) guardPassedSecrets(u *unit) {
	for _, input := range u.Inputs {
		// Only those that the stack waits for have their outputs by now.
		if !r.destroying() {
			r.notePassed(r.byID[input.Stack].result.Outputs[input.Output])
		}
	}
	if planned := u.result.Plan; planned != nil && len(u.Inputs) > 0 {
		for _, former := range planned.FormerValues(&r.passed) {
			r.Secrets.Add(former)
			r.passed.Add(former)
		}
	}
	outputs := maps.Clone(u.result.Outputs)
	for name, output := range outputs {
		if len(u.Inputs) > 0 && !output.Sensitive && r.passed.Holds(output.Value) {
			output.Sensitive = true
			outputs[name] = output
		}
	}
	u.result.Outputs = outputs
}
