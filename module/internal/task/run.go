package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/approval"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
)

// The values of the option `state`.
const (
	absent  = "absent"
	planned = "planned"
)

// runOptions are those that both modules have for what to do with their target.
type runOptions struct {
	State         string  `json:"state"`
	Destroy       bool    `json:"destroy"`
	PlanDigest    *string `json:"plan_digest"`
	Report        string  `json:"report"`
	FailOnChanges bool    `json:"fail_on_changes"`
}

func (o runOptions) destroys() bool { return o.Destroy || o.State == absent }

// saving checks the options about saved plans. path is the value of the option pathName, and starts at dir.
func (o runOptions) saving(pathName, path, dir string) (saving app.Saving, err error) {
	switch {
	case o.State == planned && path == "":
		return saving, fmt.Errorf(
			"state is planned but all of the following are missing: %s\nstate: planned needs the option %[1]q",
			pathName,
		)
	case o.Destroy && o.State != planned && o.State != absent:
		return saving, errors.New(`option "destroy" goes with state: planned; to destroy now, use state: absent`)
	case o.PlanDigest != nil && (path == "" || o.State == planned):
		return saving, fmt.Errorf(`option "plan_digest" needs %q, and state present or absent`, pathName)
	case o.PlanDigest != nil:
		saving.Digest = *o.PlanDigest
	}
	saving.PlanOnly = o.State == planned
	if path != "" {
		saving.Path, err = pathFrom(dir, path)
	}
	if o.Report != "" {
		err = cmp.Or(err, report.CheckName(o.Report))
	}
	return saving, err
}

func pathFrom(dir, path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

// job is a target, with what its task says about it.
type job struct {
	runOptions
	target app.Target
	saving app.Saving
	// dir is where its relative paths start. label names a project, and deployment a deployment.
	dir, label, deployment string
	// environments holds all that a deployment has.
	environments []string
	// distinction holds what tells it from another task on the same folder.
	distinction []any
}

// carryOut runs the job, under the pipeline's approval if there is one, and writes its report.
func (r request) carryOut(ctx context.Context, j job) (outcome approval.Outcome, err error) {
	if j.Report != "" {
		r.app.ReportFile, err = pathFrom(j.dir, j.Report)
		if err != nil {
			return outcome, err
		}
	}
	if r.pipeline == nil {
		outcome.Report, err = r.app.Run(ctx, j.target, j.saving)
	} else {
		outcome, err = r.underApproval(ctx, j)
	}
	if err == nil && j.FailOnChanges && (r.CheckMode || j.State == planned) {
		err = r.app.Rows(outcome.Stacks).RefuseChanges()
	}
	if j.Report == "" || len(outcome.Stacks) == 0 {
		return outcome, err
	}
	document := report.Document{
		Digest:  outcome.Digest,
		Applied: !r.CheckMode && j.State != planned,
		Commit:  r.app.Commit(ctx, j.dir),
	}
	r.describe(j, outcome.Report, &document)
	if failure := r.app.WriteReport(ctx, document); failure != nil {
		err = errors.Join(err, failure)
	}
	return outcome, err
}

func (r request) nameOf(j job) string {
	if r.Task == "" || j.deployment != "" {
		return cmp.Or(j.deployment, j.label)
	}
	return r.Task + " (" + j.label + ")"
}

// describe adds a run to a report, and returns its rows.
func (r request) describe(j job, ran app.Report, document *report.Document) report.Rows {
	rows := r.app.Rows(ran.Stacks)
	document.Warnings = append(document.Warnings, r.Warnings()...)
	if j.deployment != "" {
		document.AddDeployment(r.nameOf(j), rows)
		return rows
	}
	if ran.Workspace != "" && ran.Workspace != "default" {
		document.AddEnvironment(ran.Workspace)
	}
	for i := range rows {
		rows[i].Name = r.nameOf(j)
	}
	document.Rows = append(document.Rows, rows...)
	return rows
}

// newHosts lists a stack's new machines, by the names that the inventory gives them.
func newHosts(ran engine.Result) []map[string]any {
	hosts := []map[string]any{}
	for _, host := range ran.Hosts {
		entry := map[string]any{
			"name":     host.HostName(ran.ID),
			"address":  host.NetworkAddress(),
			"resource": host.Address,
			"action":   host.Action,
		}
		if ran.ID != "" {
			entry["stack"] = ran.ID
		}
		if ran.Status() != engine.Deferred {
			hosts = append(hosts, entry)
		}
	}
	return hosts
}
