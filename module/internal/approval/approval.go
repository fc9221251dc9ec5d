// Package approval holds a whole playbook to a pipeline's approval, whatever the playbook says.
//
// In the dry run each task saves its plans in the pipeline's folder, and one digest covers them all. Afterwards each
// applies its plans or nothing. A task that follows anything which may change what it reads is deferred, as a stack is:
// it gets a preview, the apply stops the play before it, and the next round plans it for real. A destroy takes its
// tasks from the last to the first, with a pass through the playbook for each.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/checkout"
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
	Drift         bool
	CoverPreviews bool `json:"cover_previews"`
	// Secrets holds the values of the credentials that the pipeline has bound.
	Secrets []any
	State   LocalState
	// Unsaved is what the build before has handed on.
	Unsaved string
	// Consulted names the environments whose approvers the pipeline asks about a global stack.
	Consulted []string
	// After names an earlier task of another kind that changes something in this round, or may.
	After string
	// InReverse says that the playbook has this task where it creates, and is now destroying.
	InReverse bool `json:"in_reverse"`
}

// Task is one call of a module.
type Task struct {
	Name string
	// Identity is the same for the same call in every round, on any agent.
	Identity string
	Target   app.Target
	// Environments holds all of a deployment's.
	Environments []string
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
	// IsPutOff says that it is destroyed in a later pass, after the tasks that follow it.
	IsPutOff bool
}

// Run does what the approval allows the task to do. Tasks take turns, also those of several hosts.
func (p Pipeline) Run(ctx context.Context, a *app.App, task Task) (Outcome, error) {
	switch {
	case p.Digest == "" && !a.DryRun:
		return Outcome{}, errors.New("nothing is approved yet, and this task would apply; remove its check_mode: false")
	case p.Digest != "" && a.DryRun:
		return Outcome{}, errors.New("this task would not apply the approved plan; remove its check_mode: true")
	}
	a.BuildFolder = p.Workspace
	a.Sequence = p.Build
	a.Occasion = p.occasion(a)
	a.Consulted = p.Consulted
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
		if failure == nil && p.Digest == "" {
			failure = cmp.Or(run.Unsaved.check(outcome.Stacks), p.State.checkFormer(outcome.Stacks))
		}
		failure = p.State.explain(failure)
		run.Unsaved.add(outcome.Stacks, p.State.Agent)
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
	occasion := tracking.Occasion{
		Who:      cmp.Or(p.StartedBy, p.Build, a.Occasion.Who),
		Approver: p.Approver,
		Digest:   p.Digest,
	}
	top := tree.Resolved(filepath.Join(p.Dir, "..", ".."))
	if !tree.Exists(filepath.Join(top, ".git")) && p.Commit != "" {
		a.Secrets.AddURL(p.GitURL)
		stash := &checkout.Stash{Commit: p.Commit, URL: p.GitURL, History: filepath.Join(p.Dir, "..", historyFolder)}
		occasion.Checkout = checkout.Checkout{Top: top, Env: a.Env, Stash: stash}
	}
	return occasion
}

// OtherTask is one of the playbook's that is not ours.
type OtherTask struct {
	Name string
	// IsUnknown says that a dry run cannot tell whether it would change something.
	IsUnknown bool `json:"unknown"`
}

// NoteOtherTasks adds those that a real run has work for to the dry run's report.
func (p Pipeline) NoteOtherTasks(ctx context.Context, others []OtherTask) error {
	if _, err := os.Stat(filepath.Join(p.Dir, resultFile)); err != nil {
		return nil //nolint:nilerr // no tfgate task ran, which the pipeline reports
	}
	return p.update(ctx, func(run *progress) error {
		for _, other := range others {
			if other.IsUnknown {
				other.Name += ", which may change something"
			}
			run.Document.OtherTasks = append(run.Document.OtherTasks, other.Name)
			run.OthersDiffer = run.OthersDiffer || !other.IsUnknown
		}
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
