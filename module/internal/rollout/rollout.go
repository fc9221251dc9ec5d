// Package rollout runs a graph of stacks.
//
// One approval of every stack's plan would be unsound: a dependent that was planned against old outputs applies
// happily, and keeps the old values. So a stack whose inputs are about to change is deferred. It gets only a preview,
// made with stubs and never saved, and is planned for real in the next round. An unattended run needs no rounds,
// since it plans each stack only after applying those that it needs.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// The statuses of a stack.
const (
	Unchanged = "unchanged"
	Ready     = "ready"
	Applied   = "applied"
	Deferred  = "deferred"
	Failed    = "failed"
	Blocked   = "blocked"
	Skipped   = "skipped"
)

// Request says what to do with a deployment.
type Request struct {
	Environments, Stacks          []string
	Destroy, DryRun, KeepWorkdirs bool
	MaxParallel                   int
	Binary                        string
	// Transient is a folder in which no state may live.
	Transient string
	// Rendered holds what Ansible made of the templates, by stack and file. It is nil until we ask, by TemplatesError.
	Rendered map[string]map[string]string
	// Approved is the round to apply.
	Approved *Manifest
	// PlanDir is the folder of the round, which no stack may see.
	PlanDir string
}

// Result is what happened to one stack.
type Result struct {
	ID, Status, Message string
	Changed             bool
	Outputs             plan.Outputs
	// Plan is nil if there was none. That of a deferred stack is a preview.
	Plan *stack.Planned
	// Workdir is set if the folder is kept.
	Workdir string
	// Written lists what runs have written into the work folder.
	Written []string
}

// unit is a stack in a run. Only its own step writes to it, and only later steps read it.
type unit struct {
	*deployment.Stack
	result   Result
	selected bool

	// folder is nil if the run has no use for the stack.
	folder *workdir.Folder
	module *tfconfig.Module
	config stack.Config
	// backend is the generated backend, unless the module has a block of its own.
	backend *backendChoice
	// onLocalState says that a bootstrap stack has not moved into its backend yet.
	onLocalState bool
	// consumed is the digest of the inputs that it was planned with.
	consumed string
	// alone says that no other stack runs during its turn.
	alone bool
}

// Rollout is a deployment whose work folders are assembled. Close it after use.
type Rollout struct {
	deployment *deployment.Deployment
	request    Request
	stack.Observer
	units []*unit
	byID  map[string]*unit
	locks []*flock.Flock
	turns sync.RWMutex
	// applying is set once any stack may have written files.
	applying atomic.Bool
	// Commits holds the commit of each git source.
	Commits map[string]string
}

// Close removes our files from the work folders, unless they are to be kept.
func (r *Rollout) Close() {
	for _, u := range r.units {
		var err error
		switch {
		case u.folder == nil:
		case u.result.Workdir != "":
			err = errors.Join(u.folder.BeforeApply(context.Background()), u.folder.Enter(context.Background()))
		default:
			err = u.folder.Close()
		}
		if err != nil {
			r.Warn(fmt.Sprintf("closing the work folder of %s: %v", u.ID, err))
		}
	}
	for _, lock := range r.locks {
		_ = lock.Close()
	}
}

// Converge runs to the end, unattended. In a dry run it shows one round.
func (r *Rollout) Converge(ctx context.Context) error {
	return r.walk(ctx, func(ctx context.Context, u *unit, s *stack.Stack) error {
		if r.request.DryRun {
			return r.preview(ctx, u, s)
		}
		outcome, err := r.plan(ctx, u, s)
		if err == nil && outcome.Plan.HasChanges {
			if err = r.beforeApply(ctx, u); err == nil {
				outcome, err = s.Apply(ctx, outcome.Plan)
			}
		}
		return r.settle(ctx, u, s, outcome, err)
	})
}

// preview plans a stack, and applies nothing.
func (r *Rollout) preview(ctx context.Context, u *unit, s *stack.Stack) error {
	outcome, err := r.plan(ctx, u, s)
	u.note(outcome, Ready)
	if u.onLocalState && err == nil {
		u.result.Status, u.result.Changed, u.result.Message = Ready, true, "starts on local state, and then moves into its backend"
	}
	return err
}

// settle notes an apply, and finishes a bootstrap.
func (r *Rollout) settle(ctx context.Context, u *unit, s *stack.Stack, outcome stack.Outcome, err error) error {
	u.note(outcome, Applied)
	u.result.Changed = u.result.Changed || s.Migrated()
	if err != nil || !u.onLocalState {
		return err
	}
	s.Close()
	u.result.Status, u.result.Changed = Applied, true
	return r.moveIntoBackend(ctx, u)
}

func (u *unit) note(outcome stack.Outcome, statusIfChanged string) {
	u.result.Plan, u.result.Outputs, u.result.Changed, u.result.Status = outcome.Plan, outcome.Outputs, outcome.Changed, Unchanged
	if outcome.Changed {
		u.result.Status = statusIfChanged
	}
}

// Results lists the selected stacks, in the order of their dependencies.
func (r *Rollout) Results() (results []Result) {
	for _, u := range r.units {
		if u.selected && u.result.Status != "" {
			u.result.Written = u.folder.Written()
			results = append(results, u.result)
		}
	}
	return results
}

// failure sums up the stacks that failed, and says what was applied all the same.
func (r *Rollout) failure(ctx context.Context) error {
	var failures []error
	var applied []string
	for _, u := range r.units {
		switch u.result.Status {
		case Failed:
			failures = append(failures, fmt.Errorf("%s: %s", u.ID, u.result.Message))
		case Applied:
			applied = append(applied, u.ID)
		}
	}
	if len(failures) == 0 {
		return context.Cause(ctx)
	}
	if len(applied) > 0 {
		failures = append(failures, fmt.Errorf("these stacks were applied: %s", strings.Join(applied, ", ")))
	}
	return errors.Join(failures...)
}
