// Package task has one file for each Ansible module: options in, result out.
package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/plugins"
)

type module func(context.Context, *ansible.Call) (ansible.Result, error)

var modules = map[string]module{
	"terraform":        terraform,
	"terraform_output": terraformOutput,
	"terraform_stacks": terraformStacks,
	"terraform_gitops": terraformGitops,
	"plan_stash":       planStash,
}

// Answer runs the module that the arguments name, and returns its encoded result.
func Answer(ctx context.Context, arguments []byte) []byte {
	call, err := ansible.Parse(arguments)
	if err != nil {
		return ansible.Failure(err)
	}
	return call.Answer(run(ctx, call))
}

func run(ctx context.Context, call *ansible.Call) (result ansible.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in tfgate stopped the task: %v", cause)
		}
	}()
	documentation, err := plugins.Documentation.ReadFile("modules/" + call.Module + ".yml")
	if err != nil {
		return nil, fmt.Errorf("tfgate has no module %q", call.Module)
	}
	spec, err := ansible.ParseSpec(documentation)
	if err != nil {
		return nil, err
	}
	if err := call.Check(spec); err != nil {
		return nil, err
	}
	result, err = modules[call.Module](ctx, call)
	if failure := (*engine.Error)(nil); errors.As(err, &failure) {
		if result == nil {
			result = ansible.Result{"changed": false}
		}
		result["rc"], result["cmd"], result["stdout"], result["stderr"] = failure.Code, failure.Command, failure.Stdout, failure.Stderr
	}
	return result, err
}

func observer(call *ansible.Call) stack.Observer {
	return stack.Observer{Secrets: call.Secrets, Progress: call.Progress, Warn: call.Warn}
}

// The values of the option `state`.
const (
	absent  = "absent"
	planned = "planned"
)

// checkPlanOptions checks the options about saved plans. place is the value of the option placeName.
func checkPlanOptions(state string, destroy bool, placeName, place string, digest *string) error {
	switch {
	case state == planned && place == "":
		return fmt.Errorf("state: planned needs the option %q", placeName)
	case destroy && state != planned && state != absent:
		return errors.New(`option "destroy" goes with state: planned; to destroy now, use state: absent`)
	case digest != nil && (place == "" || state == planned):
		return fmt.Errorf(`option "plan_digest" needs %q, and state present or absent`, placeName)
	case digest != nil && *digest == "":
		return errors.New(`option "plan_digest" is empty; give the approved digest, or leave the option out`)
	}
	return nil
}

// visibleOutputs hides sensitive values after a failure too, since Ansible then prints the whole result.
func visibleOutputs(outputs plan.Outputs, stubs map[string]any, hide, failed bool) plan.Outputs {
	if outputs = outputs.WithStubs(stubs); hide || failed {
		return outputs.WithoutSecrets()
	}
	return outputs
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func parseTimeouts(given map[string]string) (timeouts stack.Timeouts, err error) {
	phases := map[string]*time.Duration{"init": &timeouts.Init, "plan": &timeouts.Plan, "apply": &timeouts.Apply, "destroy": &timeouts.Destroy}
	for phase, text := range given {
		if *phases[phase], err = time.ParseDuration(text); err != nil || *phases[phase] < 0 {
			return timeouts, fmt.Errorf(`option "timeouts.%s" must be a duration such as 90s or 1h30m, not %q`, phase, text)
		}
	}
	return timeouts, nil
}
