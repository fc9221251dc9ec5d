// Package approval holds a whole playbook to a pipeline's approval, whatever the playbook says.
//
// In the dry run each task saves its plans in the pipeline's folder, and one digest covers them all. Afterwards each
// applies its plans or nothing. A task that follows a change of outputs may take its inputs from those, so it is deferred,
// as a stack is: it gets a preview, the apply stops the play before it, and the next round plans it for real.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Pipeline is what a pipeline tells the tasks that it wraps.
type Pipeline struct {
	// Dir is where the plans and the report go, and Workspace the folder that does not outlive the build.
	Dir, Workspace string
	// Digest is empty in the dry run.
	Digest string
	// Build names the build, and Applied holds the keys of the tasks that its earlier rounds have applied.
	Build   string
	Applied []string
	// Commit is of the repository at GitURL.
	Commit string
	GitURL string `json:"git_url"`
	// StartedBy and Approver are people.
	StartedBy string `json:"started_by"`
	Approver  string
	// Drift says that the build looks for changes made outside.
	Drift bool
	// Secrets holds the values of the credentials that the pipeline has bound.
	Secrets []any
	State   AgentState
}

// Task is one call of a module.
type Task struct {
	Name string
	// Identity is the same for the same call in every round, on any agent.
	Identity string
	Target   app.Target
	// Describe adds the call's outcome to the report, and returns the text that the pipeline prints after an apply.
	Describe func(app.Report, *report.Document) (summary string)
}

// Outcome is what became of a task.
type Outcome struct {
	app.Report
	// Deferred says that the whole task waits for a later round.
	Deferred bool
	// StopsPlay says that no later task may run, since values are missing.
	StopsPlay bool
}

// Run does what the approval allows the task to do. Tasks take turns, also those of several hosts.
func (p Pipeline) Run(ctx context.Context, a *app.App, task Task) (Outcome, error) {
	switch {
	case p.Digest == "" && !a.DryRun:
		return Outcome{}, errors.New("nothing is approved yet, and this task would apply; remove its check_mode: false")
	case p.Digest != "" && a.DryRun:
		return Outcome{}, errors.New("this task would not apply the approved plan; remove its check_mode: true")
	}
	a.BuildFolder, a.Sequence = p.Workspace, p.Build
	a.Occasion = p.occasion(a)
	var outcome Outcome
	var failure error
	err := p.update(ctx, func(run *progress) error {
		entry := entry{Key: run.keyOf(task.Identity), Name: a.Secrets.Redact(task.Name)}
		if p.Digest == "" {
			outcome, failure = p.plan(ctx, a, task, run, &entry)
		} else {
			outcome, failure = p.apply(ctx, a, task, run, &entry)
		}
		if errors.Is(failure, app.ErrRenderLater) {
			return failure
		}
		run.add(entry, task, outcome, failure)
		run.noteOutputs(outcome.Stacks)
		run.mask(a.Secrets)
		return nil
	})
	if failure != nil {
		return outcome, failure
	}
	return outcome, err
}

// historyFolder is where a pipeline brings the repository, beside its own folder, if a stack is to be retired.
const historyFolder = "history.git"

// occasion tells the ledger of the build. Its files come from a stash, which has no .git.
func (p Pipeline) occasion(a *app.App) tracking.Occasion {
	occasion := tracking.Occasion{Who: cmp.Or(p.StartedBy, p.Build, a.Occasion.Who), Approver: p.Approver, Digest: p.Digest}
	top := tree.Resolved(filepath.Join(p.Dir, "..", ".."))
	if !tree.Exists(filepath.Join(top, ".git")) && p.Commit != "" {
		a.Secrets.AddURL(p.GitURL)
		stash := &checkout.Stash{Commit: p.Commit, URL: p.GitURL, History: filepath.Join(p.Dir, "..", historyFolder)}
		occasion.Checkout = checkout.Checkout{Top: top, Env: a.Env, Stash: stash}
	}
	return occasion
}

func (p Pipeline) plan(ctx context.Context, a *app.App, task Task, run *progress, e *entry) (Outcome, error) {
	if earlier := run.changingOutputs(task.Target.Destroys()); earlier != "" {
		return preview(ctx, a, task, "may take values from "+earlier)
	}
	if e.Settled = slices.Contains(p.Applied, e.Key); e.Settled {
		return settled(ctx, a, task)
	}
	e.Bundle = run.nextBundle()
	path := filepath.Join(p.Dir, e.Bundle)
	planned, err := a.Run(ctx, task.Target, app.Saving{Path: path, PlanOnly: true})
	if earlier := run.changingStateOf(planned.Stacks); earlier != "" && err == nil {
		e.Bundle = ""
		return asDeferred(planned, "has the same state as "+earlier), os.RemoveAll(path)
	}
	if e.OnAgent = p.State.holds(planned.Stacks); e.OnAgent && err == nil {
		err = p.State.check(task.Target.Destroys())
	}
	if e.Digest = planned.Digest; err != nil {
		e.Bundle = ""
	}
	return Outcome{Report: planned}, err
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
	if previewed.Digest = ""; len(previewed.Stacks) == 0 {
		previewed.Stacks = []engine.Result{{}}
	}
	for i := range previewed.Stacks {
		result := &previewed.Stacks[i]
		if result.Err = nil; !slices.Contains([]engine.Status{engine.Orphaned, engine.Skipped, engine.Retired}, result.Shown()) {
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

func (p Pipeline) apply(ctx context.Context, a *app.App, task Task, run *progress, e *entry) (Outcome, error) {
	approved, err := readApproved(p.Dir, p.Digest, e.Key)
	if err != nil {
		return Outcome{}, err
	}
	index := slices.IndexFunc(approved, func(other entry) bool { return other.Key == e.Key })
	someWait := slices.ContainsFunc(approved, func(other entry) bool { return other.Waits })
	switch {
	// A task that the dry run did not have, such as one in a loop over an output, comes in the next round too.
	case run.Stopped, index >= 0 && approved[index].Waits && approved[index].Bundle == "", index < 0 && someWait:
		outcome := asDeferred(app.Report{}, "waits for the next round")
		outcome.StopsPlay = true
		return outcome, nil
	case index < 0 || approved[index].Bundle == "" && !approved[index].Settled:
		return Outcome{}, fmt.Errorf("%s has no approved plan: it did not run in the dry run, or failed there; "+
			"let it run under --check too, and plan again", task.Name)
	case approved[index].Settled:
		e.Settled = true
		return settled(ctx, a, task)
	}
	if *e = approved[index]; e.OnAgent {
		if err := p.State.check(task.Target.Destroys()); err != nil {
			return Outcome{}, err
		}
		if err := p.State.claim(p.Dir); err != nil {
			return Outcome{}, err
		}
	}
	applied, err := a.Run(ctx, task.Target, app.Saving{Path: filepath.Join(p.Dir, e.Bundle), Digest: e.Digest})
	return Outcome{Report: applied, StopsPlay: err == nil && e.Waits}, err
}

// NoteOtherTasks adds the playbook's other tasks that would change something to the dry run's report.
func (p Pipeline) NoteOtherTasks(ctx context.Context, names []string) error {
	if _, err := os.Stat(filepath.Join(p.Dir, resultFile)); err != nil {
		return nil //nolint:nilerr // no tfgate task ran, which the pipeline reports
	}
	return p.update(ctx, func(run *progress) error {
		run.Document.OtherTasks = names
		return nil
	})
}

// NoteFailure tells the pipeline of a failed task, since the playbook may rescue it and end well.
func (p Pipeline) NoteFailure(ctx context.Context, name string) error {
	return p.update(context.WithoutCancel(ctx), func(run *progress) error {
		run.Failed = append(run.Failed, name)
		return nil
	})
}

func (p Pipeline) update(ctx context.Context, change func(*progress) error) error {
	if _, err := os.Stat(p.Dir); err != nil {
		return fmt.Errorf("under a pipeline the task must run on the agent itself: %w", err)
	}
	unlock, err := filelock.OwnPaths(ctx, func() {}, p.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	running := filepath.Join(p.Dir, runningFile)
	if err := os.WriteFile(running, fmt.Append(nil, os.Getpid()), 0o644); err != nil {
		return err
	}
	defer os.Remove(running)
	run, err := p.resume()
	if err == nil {
		err = change(run)
	}
	if err != nil {
		return err
	}
	return p.publish(run)
}
