package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/gitops"
)

type gitopsOptions struct {
	deploymentOptions
	State string `json:"state"`
}

var commandOfState = map[string]string{
	"present": deployment.Apply,
	absent:    deployment.Destroy,
	planned:   deployment.Plan,
}

func terraformGitops(ctx context.Context, r request) (ansible.Result, error) {
	var o gitopsOptions
	if err := r.Options(&o); err != nil {
		return nil, err
	}
	if r.pipeline != nil {
		return nil, errors.New(
			"terraform_gitops runs unattended, and cannot be approved; give the pipeline playbooks/stacks.yml",
		)
	}
	target, err := o.load(r)
	if err != nil {
		return nil, err
	}
	target.Gitops.Command = cmp.Or(commandOfState[o.State], target.Gitops.Command)
	// A call that brings rendered templates is the second, and the first has slept.
	if !r.CheckMode && r.Templates == nil {
		gitops.SleepJitter(ctx, target.Gitops)
	}
	iteration, err := gitops.Run(ctx, r.app, target)
	result, rows := o.result(r, iteration.Stacks, err != nil)
	var lines []string
	verdict := "Result: " + iteration.Result
	if iteration.Result == deployment.Skip {
		result["summary"] = "Skipped: " + iteration.Skipped
		verdict = verdict + ", since " + iteration.Skipped
	} else if len(rows) > 0 {
		lines = strings.Split(rows.Table(), "\n")
	}
	result["outcome"] = iteration.Outcome
	result["notes"] = append([]string{}, iteration.Notes...)
	result["log"] = append(append(lines, iteration.Notes...), verdict)
	brief := append(slices.Clone(iteration.Notes), verdict)
	if len(lines) > 0 {
		brief = slices.Insert(brief, 0, rows.Brief().Table())
	}
	result["brief"] = strings.Join(brief, "\n")
	return result, err
}
