package approval

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/engine"
)

// plan is a task's part in the dry run.
func (p Pipeline) plan(ctx context.Context, a *app.App, task Task, run *progress, e *entry) (Outcome, error) {
	e.Settled = slices.Contains(p.Applied, e.Key)
	if e.Settled {
		return settled(ctx, a, task)
	}
	destroys := task.Target.Destroys()
	e.InReverse = p.InReverse && destroys
	if p.After != "" {
		return preview(ctx, a, task, "may read what "+p.After+" changes")
	}
	if earlier := run.firstBefore(destroys, done.changesValues); earlier != "" {
		return preview(ctx, a, task, "may take values from "+earlier)
	}
	bundle := run.nextBundle()
	path := filepath.Join(p.Dir, bundle)
	planned, err := a.Run(ctx, task.Target, app.Saving{Path: path, PlanOnly: true})
	changing := run.firstBefore(destroys, func(earlier done) bool { return earlier.Changed })
	switch sharing := run.changingStateOf(planned.Stacks); {
	// Such as a data source that finds nothing yet.
	case err != nil && changing != "" && !engine.IsRefusal(err) && !errors.Is(err, app.ErrRenderLater):
		return preview(ctx, a, task, "may read what "+changing+" changes")
	case err != nil:
		return Outcome{Report: planned}, err
	case sharing != "":
		e.InReverse = false
		return asDeferred(planned, "has the same state as "+sharing), os.RemoveAll(path)
	case changing != "" && slices.ContainsFunc(planned.Stacks, func(r engine.Result) bool { return r.ReadsOutside }):
		return asDeferred(planned, "has a data source that may read what "+changing+" changes"), os.RemoveAll(path)
	}
	e.InReverse = e.InReverse && slices.ContainsFunc(planned.Stacks, func(r engine.Result) bool { return r.Changed })
	e.OnAgent = p.State.holds(planned.Stacks)
	if e.OnAgent {
		if err := p.State.check(); err != nil {
			return Outcome{Report: planned}, err
		}
	}
	e.Bundle = bundle
	e.Digest = planned.Digest
	return Outcome{Report: planned}, nil
}

// preview fails where the real run would be refused. Any other failure may be the stubs' doing, and only warns.
func preview(ctx context.Context, a *app.App, task Task, reason string) (Outcome, error) {
	previewed, err := a.Preview(ctx, task.Target)
	if err != nil && !engine.IsRefusal(err) && !errors.Is(err, app.ErrRenderLater) && ctx.Err() == nil {
		a.Warnf("%s has no preview, since it %s: %v", task.Name, reason, err)
		previewed, _ = a.Outputs(ctx, task.Target) // the warning has the cause
		previewed.StubMissingOutputs()
		err = nil
	}
	if err != nil {
		return Outcome{Report: previewed}, err
	}
	return asDeferred(previewed, reason), nil
}

func asDeferred(previewed app.Report, reason string) Outcome {
	previewed.Digest = ""
	if len(previewed.Stacks) == 0 {
		previewed.Stacks = []engine.Result{{}}
	}
	for i := range previewed.Stacks {
		result := &previewed.Stacks[i]
		result.Covered = nil
		result.Err = nil
		if !slices.Contains([]engine.Status{engine.Orphaned, engine.Skipped, engine.Retired}, result.Shown()) {
			result.Defer(reason)
		}
	}
	return Outcome{Report: previewed, Deferred: true}
}

// settled serves a task that an earlier round has applied. One that always has a change would defer the rest for ever.
func settled(ctx context.Context, a *app.App, task Task) (Outcome, error) {
	read, err := a.Outputs(ctx, task.Target)
	for i := range read.Stacks {
		if read.Stacks[i].Note == "" {
			read.Stacks[i].Note = engine.AppliedEarlier
		}
	}
	return Outcome{Report: read}, err
}
