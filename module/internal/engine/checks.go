package engine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// These hold the deployment file against the stacks' own files, and need no Terraform.

func undeclared(n *node, variable string) string {
	hint := suggest.Hint(variable, slices.Collect(maps.Keys(n.module.Variables)))
	return fmt.Sprintf("%s declares no variable %q%s", n.ID, variable, hint)
}

func checkInputs(involved []*node) error {
	for _, n := range involved {
		// What a retired stack takes may be gone from the files, and is still in the states.
		if !n.isSelected || n.isUnconfigured || n.Retired || n.Revival != nil {
			continue
		}
		for _, input := range n.Inputs {
			if err := checkInput(n, input); err != nil {
				return err
			}
		}
		if err := checkWatch(n); err != nil {
			return err
		}
	}
	return nil
}

func checkInput(n *node, input deployment.Input) error {
	for _, taken := range input.Takes() {
		switch from := n.run.byID[taken.Stack]; {
		case !slices.Contains(from.module.Outputs, taken.Output):
			hint := suggest.Hint(taken.Output, from.module.Outputs)
			return input.Node.Errorf("%s has no output %q%s", from.ID, taken.Output, hint)
		case from.isUnconfigured:
			return input.Node.Errorf("%s takes an output of %s, which is skipped", n.ID, from.ID)
		}
	}
	switch {
	case n.VariablesAsText && !input.Local && declares(n, input.Name):
		return checkStaysSecret(n, input)
	case n.VariablesAsText && !input.Local:
		return nil
	case !input.Local && !declares(n, input.Name):
		return input.Node.Errorf("%s", undeclared(n, input.Name))
	}
	for _, file := range n.config.VariableFiles {
		// The file would win, and the stack would keep an old value.
		if values, _ := tfconfig.ReadVariables(tree.From(n.config.Dir, file)); values[variableOf(input)] != nil {
			return input.Node.Errorf("%s is an input of %s, and %s sets it too; remove one",
				input.Name, n.ID, filepath.Base(file))
		}
	}
	return checkStaysSecret(n, input)
}

// checkStaysSecret has Terraform track a secret, since no search of a text can follow what a stack makes of it.
// A destroy shows what the state has, which no declaration changes any more.
func checkStaysSecret(n *node, input deployment.Input) error {
	isSecret := false
	what := "input " + input.Name
	for _, taken := range input.Takes() {
		if slices.Contains(n.run.byID[taken.Stack].module.SensitiveOutputs, taken.Output) {
			isSecret = true
			what = fmt.Sprintf("output %s of %s", taken.Output, taken.Stack)
		}
	}
	if input.Sensitive != nil {
		isSecret = *input.Sensitive
	}
	variable := n.module.Variables[input.Name]
	leak := fmt.Sprintf("%s is sensitive, and a plan of %s would show it", what, n.ID)
	switch {
	case !isSecret || n.run.destroying() || n.run.readsStates():
		return nil
	case input.Local && input.Sensitive == nil:
		return input.Node.Errorf(
			"%s; add `sensitive: true` to the input, or `sensitive: false` if it is no secret",
			leak,
		)
	case input.Local || variable.Sensitive || variable.Ephemeral:
		return nil
	}
	return input.Node.Errorf("%s; add `sensitive = true` to variable %q in %s. "+
		"If it is no secret, give the input `sensitive: false` beside its `from` or `expr`", leak, input.Name, variable.Place)
}

// readsStates is true for a run that makes no plan, and is not there to check the file either.
func (c *common) readsStates() bool { return c.OnlyReads && c.Base.Releases != nil }

// checkWatch refuses a glob with a slip in it, which would pass for the user's word that a file is covered.
func checkWatch(n *node) error {
	if n.run.destroying() || n.run.readsStates() {
		return nil
	}
	base := n.run.deployment.Base
	for _, pattern := range n.Watch {
		if glob := tree.Relative(base, pattern); !inputs.Matches(inputs.Read{Path: base, Glob: glob}) {
			return n.Node.Errorf("%s: watch has %s, which matches no file; correct it, or remove it", n.ID, glob)
		}
	}
	return nil
}

// checkVariables refuses a stack's own variable that it does not declare, and a shared one that none of its stacks does.
func checkVariables(c *common, involved []*node) error {
	for _, n := range involved {
		for _, variable := range n.OwnVariables {
			if !declares(n, variable.Name) {
				return variable.Errorf("%s", undeclared(n, variable.Name))
			}
		}
	}
	isUsed := map[sharedVariable]bool{}
	mayBeUsed := map[sharedVariable]bool{}
	for _, n := range c.nodes {
		for name := range n.Variables {
			for _, shared := range []sharedVariable{{name, ""}, {name, n.Environment}} {
				isUsed[shared] = isUsed[shared] || n.hasWholeModule() && declares(n, name)
				mayBeUsed[shared] = mayBeUsed[shared] || !n.hasWholeModule()
			}
		}
	}
	for _, n := range involved {
		for _, name := range slices.Sorted(maps.Keys(n.VariablePlaces)) {
			place := n.VariablePlaces[name]
			shared := sharedVariable{name: name}
			whose := "no stack"
			if place.Level == deployment.OnEnvironment {
				shared.environment = n.Environment
				whose += " of " + n.Environment
			}
			// The region also picks files.
			if isUsed[shared] || place.IsOptional || name == "region" || !n.isSelected || n.Revival != nil {
				continue
			}
			// A stack whose source this run has not fetched may declare it, unless it is plainly a slip.
			unset := slices.DeleteFunc(slices.Collect(maps.Keys(n.module.Variables)), func(declared string) bool {
				_, isGiven := n.Variables[declared]
				return isGiven
			})
			if !mayBeUsed[shared] || suggest.Slip(name, unset) != "" {
				return place.Errorf("%s declares the variable %q%s", whose, name, hintAtVariable(name, unset))
			}
		}
	}
	return nil
}

// sharedVariable has no environment if it is in the defaults.
type sharedVariable struct{ name, environment string }

func hintAtVariable(name string, unset []string) string {
	if meant := suggest.Near(name, unset); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return "; remove it, or move it to optional_variables"
}
