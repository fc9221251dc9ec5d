// Package task has one file for each Ansible module: options in, result out. It alone knows Ansible.
package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/approval"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/plugins"
)

type module func(context.Context, request) (ansible.Result, error)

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
	r, err := newRequest(call)
	if err != nil {
		return nil, err
	}
	if call.Module == otherTasksCall {
		return nil, r.noteOtherTasks(ctx)
	}
	result, err = r.runModule(ctx)
	if err != nil && !errors.Is(err, app.ErrRenderLater) {
		r.noteFailure(ctx)
	}
	return result, err
}

// module finds what answers the call, and holds its options to its documentation.
func (r request) module() (module, error) {
	if query, found := queries[r.Module]; found {
		return query, r.checkNoneIsEmpty()
	}
	documentation, err := plugins.Documentation.ReadFile("modules/" + r.Module + ".py")
	if err != nil || modules[r.Module] == nil {
		return nil, fmt.Errorf("tfgate has no module %q", r.Module)
	}
	spec, err := ansible.ParseSpec(documentation)
	if err != nil {
		return nil, err
	}
	return modules[r.Module], r.checkOptions(spec)
}

func (r request) checkOptions(spec ansible.Spec) error {
	if err := r.Check(spec); err != nil {
		return err
	}
	if err := r.checkNoneIsEmpty(); err != nil {
		return err
	}
	if err := r.checkNoneIsNull(); err != nil {
		return err
	}
	if err := r.checkRoleVariables(spec); err != nil {
		return err
	}
	return r.checkRoleState()
}

func (r request) runModule(ctx context.Context) (ansible.Result, error) {
	answer, err := r.module()
	if err != nil {
		return nil, err
	}
	result, err := answer(ctx, r)
	if errors.Is(err, app.ErrRenderLater) {
		return ansible.Result{"changed": false, "tfgate_templates": r.templates.Missing}, err
	}
	// Of several stacks' commands, none is the task's.
	if failure, failed := errors.AsType[*process.Error](err); failed && result["stacks"] == nil {
		if result == nil {
			result = ansible.Result{"changed": false}
		}
		result["rc"] = failure.Code
		result["cmd"] = failure.Command
		result["stdout"] = failure.Stdout
		result["stderr"] = failure.Stderr
	}
	return result, err
}

// request is one call, with the App that serves it.
type request struct {
	*ansible.Call
	app       *app.App
	templates *app.Templates
	// pipeline is nil unless one runs the playbook.
	pipeline *approval.Pipeline
}

func newRequest(call *ansible.Call) (request, error) {
	for name, value := range call.Environment {
		if err := os.Setenv(name, value); err != nil {
			return request{}, fmt.Errorf("the task's environment has %q: %w", name, err)
		}
	}
	r := request{Call: call, templates: &app.Templates{Rendered: call.Templates}}
	r.app = app.New(stack.Observer{Secrets: call.Secrets, Progress: call.Progress, Warn: call.Warn})
	r.app.DryRun = call.CheckMode
	r.app.Render = r.templates.Render
	r.app.Stub = call.Stub
	if call.Approval == nil {
		return r, nil
	}
	r.pipeline = &approval.Pipeline{}
	err := json.Unmarshal(call.Approval, r.pipeline)
	r.Secrets.Add(r.pipeline.Secrets)
	return r, err
}

// visibleOutputs hides sensitive values after a failure too, which no later task computes with.
func visibleOutputs(outputs plan.Outputs, stubs map[string]any, hide, failed bool) plan.Outputs {
	outputs = outputs.WithStubs(stubs)
	if hide || failed {
		return outputs.WithoutSecrets()
	}
	return outputs
}
