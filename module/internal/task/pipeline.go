package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/approval"
	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/report"
)

func (r request) underApproval(ctx context.Context, j job) (approval.Outcome, error) {
	switch own := (bundle.Place{Path: j.saving.Path, Form: j.target.Form()}); {
	case j.State == planned:
		return approval.Outcome{}, errors.New(
			"the pipeline saves the plan itself, so this task's state must be present or absent",
		)
	case own.Path == "":
	case own.Awaits() || j.saving.Digest != "":
		return approval.Outcome{}, fmt.Errorf(
			"the task would apply the plan in %s, and the pipeline applies only a plan of its own; "+
				"remove plan_file or plan_dir, and use planStore and PLAN_BUILD to apply an earlier build's plan",
			own.Path,
		)
	default:
		// A dry run would save it there, and a real run apply it, which is what the pipeline does.
		r.Warn("there is no plan in " + own.Path + "; the pipeline makes one, and keeps it in a place of its own")
	}
	place, err := filepath.Abs(j.dir)
	if err != nil {
		return approval.Outcome{}, err
	}
	// Each agent has a checkout of its own, which holds the pipeline's folder two levels down.
	if within, _ := filepath.Rel(filepath.Join(r.pipeline.Dir, "..", ".."), place); filepath.IsLocal(within) {
		place = within
	}
	return r.pipeline.Run(ctx, r.app, approval.Task{
		Name: r.nameOf(j), Target: j.target, Environments: j.environments,
		Identity: digest.OfValues(r.Module, r.Host, place, j.deployment, j.target.Destroys(), j.distinction),
		Describe: func(ran app.Report, document *report.Document) string {
			rows := r.describe(j, ran, document)
			if j.deployment != "" {
				return rows.Table()
			}
			return rows[0].Summary(!r.CheckMode)
		},
	})
}

// noteFailure concerns the modules that change infrastructure.
func (r request) noteFailure(ctx context.Context) {
	if r.pipeline != nil && (r.Module == "terraform" || r.Module == "terraform_stacks") {
		_ = r.pipeline.NoteFailure(ctx, r.Secrets.Redact(cmp.Or(r.Task, r.Module))) // the task's own error says more
	}
}

// otherTasksCall is no module: the pipeline's callback makes it, when a dry run ends.
const otherTasksCall = "_other_tasks"

func (r request) noteOtherTasks(ctx context.Context) error {
	var options struct{ Tasks []approval.OtherTask }
	if err := r.Options(&options); err != nil {
		return err
	}
	return r.pipeline.NoteOtherTasks(ctx, options.Tasks)
}
