package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/approval"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/dialect"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
)

// deploymentOptions are those of every module that runs a deployment file.
type deploymentOptions struct {
	dialect.ToolOptions
	Src                  string   `json:"src"`
	BasePath             string   `json:"base_path"`
	WorkDir              string   `json:"work_dir"`
	StateDir             string   `json:"state_dir"`
	Environments         []string `json:"environments"`
	Stacks               []string `json:"stacks"`
	MaxParallel          int      `json:"max_parallel"`
	KeepWorkdirs         bool     `json:"keep_workdirs"`
	BinaryPath           string   `json:"binary_path"`
	HideSensitiveOutputs bool     `json:"hide_sensitive_outputs"`
	OnlyChanged          bool     `json:"only_changed"`
	MaxSkipAge           string   `json:"max_skip_age"`
}

type stacksOptions struct {
	deploymentOptions
	runOptions
	PlanDir       string `json:"plan_dir"`
	RequireDigest bool   `json:"require_digest"`
	CoverPreviews bool   `json:"cover_previews"`
}

func terraformStacks(ctx context.Context, r request) (ansible.Result, error) {
	var o stacksOptions
	if err := r.Options(&o); err != nil {
		return nil, err
	}
	target, err := o.load(r)
	if err != nil {
		return nil, err
	}
	saving, err := o.saving("plan_dir", o.PlanDir, target.Base)
	if err != nil {
		return nil, err
	}
	if command := target.Gitops.Command; target.Tool == dialect.Terracd && command != deployment.Apply &&
		r.Given("state") == nil {
		return nil, fmt.Errorf(
			"the file's command is %s, and this module would apply; use playbooks/gitops.yml, or give a state",
			command,
		)
	}
	if target.Tool == dialect.Terracd {
		r.Warn("the file's command, recurrence, hooks and metrics are not used here; playbooks/gitops.yml uses them")
	}
	target.Destroy = o.destroys()
	saving.RequireDigest = o.RequireDigest
	target.CoverPreviews = o.CoverPreviews || r.pipeline != nil && r.pipeline.CoverPreviews
	target.ForDrift = o.FailOnChanges && (r.CheckMode || o.State == planned) || r.pipeline != nil && r.pipeline.Drift
	outcome, err := r.carryOut(ctx, job{
		runOptions:   o.runOptions,
		target:       target,
		saving:       saving,
		dir:          target.Base,
		deployment:   target.Name,
		distinction:  []any{o.Environments, o.Stacks},
		environments: target.Deployment.Environments,
	})
	if errors.Is(err, app.ErrDigestRequired) {
		err = fmt.Errorf(
			"%w: set state: planned to plan, or plan_digest to apply; in a playbook of ours, set tf_state=planned to plan, or tf_plan_digest to apply",
			err,
		)
	}
	if len(outcome.Stacks) == 0 && err != nil {
		return nil, err
	}
	result, rows := o.result(r, outcome.Stacks, err != nil)
	if outcome.Digest == "" {
		return result, err
	}
	result["digest"] = outcome.Digest
	for _, key := range []string{"summary", "brief"} {
		if o.State == planned || r.CheckMode {
			result[key] = fmt.Sprint(result[key], "\nDigest: ", outcome.Digest)
		} else if deferred := rows.Deferred(); err == nil && len(deferred) > 0 {
			result[key] = fmt.Sprint(
				result[key],
				"\nNot finished: plan another round for ",
				strings.Join(deferred, ", "),
			)
		}
	}
	return result, err
}

func (o deploymentOptions) load(r request) (target app.Deployment, err error) {
	target = app.Deployment{
		Environments: o.Environments,
		Stacks:       o.Stacks,
		KeepWorkdirs: o.KeepWorkdirs,
		MaxParallel:  o.MaxParallel,
		Binary:       o.BinaryPath,
	}
	target.OnlyChanged = o.OnlyChanged
	target.MaxAge, err = time.ParseDuration(cmp.Or(o.MaxSkipAge, engine.DefaultMaxAge.String()))
	if err != nil || target.MaxAge < 0 {
		return target, fmt.Errorf(`option "max_skip_age" must be a duration such as 12h, not %q`, o.MaxSkipAge)
	}
	if o.MaxParallel < 1 {
		return target, errors.New(`option "max_parallel" must be at least 1`)
	}
	var local approval.LocalState
	if r.pipeline != nil {
		local = r.pipeline.State
	}
	o.StateDir = local.ForDeployment(o.StateDir)
	var top *document.Node
	if r.Rendered != nil {
		top, err = document.Parse(o.Src, []byte(local.ForDeployment(*r.Rendered)))
	} else {
		top, err = document.ReadFile(o.Src)
	}
	if err != nil {
		return target, err
	}
	err = r.app.Load(&target, top, app.Reading{
		ToolOptions: o.ToolOptions, Base: o.BasePath, WorkDir: o.WorkDir, StateDir: o.StateDir, Current: r.Current,
	})
	if err == nil && r.Known.FileIsEncrypted {
		target.LearnValues(r.Secrets)
	}
	return target, err
}

func (o deploymentOptions) result(r request, ran []engine.Result, failed bool) (ansible.Result, report.Rows) {
	rows := r.app.Rows(ran)
	stacks := map[string]any{}
	hosts := []map[string]any{}
	drift := []map[string]string{}
	for i, stack := range ran {
		row := rows[i]
		if stack.ID == "" {
			rows[i].Name = "every stack" // the whole task is deferred, and none was opened
			continue
		}
		entry := map[string]any{
			"status":        row.Status,
			"changed":       row.Changed,
			"plan":          row.Plan,
			"msg":           row.Note,
			"state_address": stack.Address,
			"outputs":       visibleOutputs(stack.Outputs, nil, o.HideSensitiveOutputs, failed),
			"written":       append([]string{}, stack.Written...),
		}
		if stack.Workdir != "" {
			entry["workdir"] = stack.Workdir
		}
		stacks[stack.ID] = entry
		hosts = append(hosts, newHosts(stack)...)
		if row.Plan == nil {
			continue
		}
		for _, resource := range row.Plan.Drift {
			drift = append(
				drift,
				map[string]string{"stack": stack.ID, "address": resource.Address, "action": resource.Action},
			)
		}
	}
	return ansible.Result{
		"changed":  rows.Changed(),
		"stacks":   stacks,
		"deferred": rows.Deferred(),
		"digest":   nil,
		"summary":  rows.Table(),
		"diff":     map[string]any{"prepared": rows.Plans()},
		"brief":    rows.Brief().Table(),
		"hosts":    hosts,
		"drift":    drift,
	}, rows
}
