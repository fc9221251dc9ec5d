package task

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/rollout"
)

// deploymentOptions are those of every module that runs a deployment file.
type deploymentOptions struct {
	Src                  string         `json:"src"`
	BasePath             string         `json:"base_path"`
	WorkDir              string         `json:"work_dir"`
	StateDir             string         `json:"state_dir"`
	WorkerOptions        map[string]any `json:"worker_options"`
	Environments         []string       `json:"environments"`
	Stacks               []string       `json:"stacks"`
	MaxParallel          int            `json:"max_parallel"`
	KeepWorkdirs         bool           `json:"keep_workdirs"`
	BinaryPath           string         `json:"binary_path"`
	HideSensitiveOutputs bool           `json:"hide_sensitive_outputs"`
}

type stacksOptions struct {
	deploymentOptions
	State      string  `json:"state"`
	Destroy    bool    `json:"destroy"`
	PlanDir    string  `json:"plan_dir"`
	PlanDigest *string `json:"plan_digest"`
}

func terraformStacks(ctx context.Context, call *ansible.Call) (ansible.Result, error) {
	var options stacksOptions
	if err := call.Options(&options); err != nil {
		return nil, err
	}
	if err := checkPlanOptions(options.State, options.Destroy, "plan_dir", options.PlanDir, options.PlanDigest); err != nil {
		return nil, err
	}
	d, request, err := options.load(call)
	if err != nil {
		return nil, err
	}
	if d.FromTerracd {
		call.Warn("the file's command, recurrence, hooks and metrics are not used here; playbooks/gitops.yml uses them")
	}
	request.Destroy = options.Destroy || options.State == absent
	pipeline, err := claimApproval(call, options.State)
	if err != nil {
		return nil, err
	}
	if pipeline != nil {
		request.Transient, options.PlanDir, options.PlanDigest = pipeline.Workspace, pipeline.plans(), pipeline.wanted()
	}
	if options.PlanDir != "" && !filepath.IsAbs(options.PlanDir) {
		options.PlanDir = filepath.Join(d.Base, options.PlanDir)
	}
	request.PlanDir = options.PlanDir
	saving := options.State == planned || call.CheckMode && options.PlanDigest == nil && !rollout.HasManifest(options.PlanDir)
	if options.PlanDir != "" && !saving {
		if request.Approved, err = rollout.ReadManifest(options.PlanDir, orZero(options.PlanDigest)); err != nil {
			return nil, err
		}
	}

	r, err := rollout.Prepare(ctx, d, request, observer(call))
	if err != nil {
		pipeline.release()
		return askForTemplates(err), err
	}
	defer r.Close()
	round := request.Approved
	switch {
	case options.PlanDir == "":
		err = r.Converge(ctx)
	case saving:
		round, err = r.PlanRound(ctx, options.PlanDir)
	default:
		err = r.ApplyRound(ctx)
	}

	view := options.view(call, r.Results(), err != nil)
	result := view.result()
	if round != nil {
		result["digest"] = round.Digest
		switch {
		case saving || call.CheckMode:
			result["summary"] = view.table + "\nDigest: " + round.Digest
		case err == nil && len(view.deferred) > 0:
			result["summary"] = view.table + "\nNot finished: plan another round for " + strings.Join(view.deferred, ", ")
		}
	}
	if pipeline != nil && err == nil {
		err = pipeline.publish(approvalResult{
			Changed: view.changed, Destroy: request.Destroy, Counts: view.total.Counts(), Digest: round.Digest,
			Deferred: view.deferred, Summary: view.table,
		}, view.sections)
	}
	return result, err
}

func (o deploymentOptions) load(call *ansible.Call) (*deployment.Deployment, rollout.Request, error) {
	request := rollout.Request{
		Environments: o.Environments, Stacks: o.Stacks, DryRun: call.CheckMode, KeepWorkdirs: o.KeepWorkdirs,
		MaxParallel: o.MaxParallel, Binary: o.BinaryPath, Rendered: call.Templates,
	}
	if o.MaxParallel < 1 {
		return nil, request, errors.New(`option "max_parallel" must be at least 1`)
	}
	var top *document.Node
	var err error
	if call.Rendered != nil {
		top, err = document.Parse(o.Src, []byte(*call.Rendered))
	} else {
		top, err = document.ReadFile(o.Src)
	}
	if err != nil {
		return nil, request, err
	}
	call.Secrets.AddCredentials(o.WorkerOptions)
	d, err := deployment.Load(top, deployment.Options{Base: o.BasePath, WorkDir: o.WorkDir, StateDir: o.StateDir, WorkerOptions: o.WorkerOptions})
	return d, request, err
}

// askForTemplates returns the result with which the action plugin renders them, if that is what err is about.
func askForTemplates(err error) ansible.Result {
	if wanted := (*rollout.TemplatesError)(nil); errors.As(err, &wanted) {
		return ansible.Result{"changed": false, "tfgate_templates": wanted.Stacks}
	}
	return nil
}

// stacksView is a run of stacks as users see it, with secrets masked.
type stacksView struct {
	changed  bool
	stacks   map[string]any
	deferred []string
	// total counts the real plans, and not the previews.
	total    plan.Summary
	sections []report.Section
	table    string
}

func (o deploymentOptions) view(call *ansible.Call, results []rollout.Result, failed bool) stacksView {
	view := stacksView{stacks: map[string]any{}, deferred: []string{}}
	var lines []report.Line
	for _, stack := range results {
		outputs := visibleOutputs(stack.Outputs, nil, o.HideSensitiveOutputs, failed)
		line := report.Line{ID: stack.ID, Status: stack.Status, Note: call.Secrets.Redact(stack.Message), Outputs: outputs}
		if stack.Changed {
			line.Written = stack.Written
		}
		section := report.Section{Name: stack.ID, Note: line.Note}
		if stack.Plan != nil {
			section.Plan = stack.Plan.Summary(call.Secrets)
			line.Plan = &section.Plan
		}
		if stack.Status == rollout.Deferred {
			section.Note, section.Preview = "Deferred: "+line.Note+". This preview is made with stubs, and is not part of the approval.", true
			view.deferred = append(view.deferred, stack.ID)
		} else {
			view.changed = view.changed || stack.Changed
			view.total.Include(section.Plan)
		}
		if stack.Changed || section.Preview {
			view.sections = append(view.sections, section)
		}
		entry := map[string]any{"status": stack.Status, "changed": stack.Changed, "outputs": outputs, "plan": line.Plan, "msg": line.Note}
		entry["written"] = append([]string{}, stack.Written...)
		if stack.Workdir != "" {
			entry["workdir"] = stack.Workdir
		}
		view.stacks[stack.ID], lines = entry, append(lines, line)
	}
	view.table = call.Secrets.Redact(report.Table(lines))
	return view
}

func (v stacksView) result() ansible.Result {
	var text strings.Builder
	for _, section := range v.sections {
		fmt.Fprintf(&text, "==== %s ====\n%s\n\n", section.Name, strings.TrimSpace(section.Note+"\n\n"+section.Plan.Text))
	}
	return ansible.Result{
		"changed": v.changed, "stacks": v.stacks, "deferred": v.deferred, "digest": nil, "summary": v.table,
		"diff": map[string]any{"prepared": text.String()},
	}
}
