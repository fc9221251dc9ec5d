// Package rollout runs a graph of stacks.
//
// One approval of every stack's plan would be unsound: a dependent that was planned against old outputs applies
// happily, and keeps the old values. So a stack whose inputs are about to change is deferred. It gets only a preview,
// made with stubs and never saved, and is planned for real in the next round. An unattended run needs no rounds,
// since it plans each stack only after applying those that it needs.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tfgate/tfgate/module/internal/awsrole"
	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/evidence"
	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Renderer renders the template of this name for a stack.
type Renderer func(d *deployment.Definition, name, text string) (string, error)

// Substitute takes the place of a stack's plan and apply. Run is given a shell in which plain `terraform` works.
type Substitute struct {
	Name string
	Run  func(ctx context.Context, shell process.Program, progress func(string)) error
}

// Request says what to do with a deployment.
type Request struct {
	// Base holds what all stacks share: the environment, the binary, the direction, and whether this is a dry run.
	Base                 stack.Config
	Environments, Stacks []string
	KeepWorkdirs         bool
	MaxParallel          int
	Skipping
	// OnlyReads says that no stack will be planned.
	OnlyReads bool
	// Approved is the round to apply, if there is one. RoundDir is the folder of any round, which no stack may see.
	Approved bundle.Approved
	RoundDir string
	// Sequence names the sequence of rounds that the run is part of.
	Sequence string

	Render Renderer
	// Finished, if it is set, hears of each stack whose turn is over.
	Finished func(id string, status Status, count, of int)
	// These bring in what other tools keep in a stack's folder.
	FindRules      func(dir string) ([]plan.Rule, error)
	FindHooks      func(d *deployment.Definition, folder *workdir.Folder, warn func(string)) (map[string]Hook, error)
	FindSubstitute func(d *deployment.Definition, folder *workdir.Folder, destroy bool, warn func(string)) *Substitute
}

// unit is a stack in a run. Only its own step writes to it, and only later steps read it.
type unit struct {
	*deployment.Definition
	stack.Observer
	result   Result
	selected bool

	// sources is nil if the run has no use for the stack, and folder until Terraform has to run in it.
	sources    *workdir.Sources
	folder     *workdir.Folder
	module     *tfconfig.Module
	config     stack.Config
	substitute *Substitute
	hooks      map[string]Hook
	whereabouts
	// consumed is the digest of the inputs that it was planned with.
	consumed string
	// alone says that no other stack runs during its turn.
	alone bool
	// evidence is what its plan was made from, and record that with the state which a real run left. Each is nil if there is a doubt.
	evidence                          *evidence.Evidence
	record                            *evidence.Record
	readsOwnFolder, readsRemoteStates bool
	// inputs holds the values that it takes from other stacks.
	inputs map[string]any
	// instances holds the hosts and groups in its state, if those were asked for.
	instances []inventory.Instance
}

// Rollout is a deployment whose work folders are assembled. Close it after use.
type Rollout struct {
	deployment *deployment.Deployment
	request    Request
	stack.Observer
	units []*unit
	byID  map[string]*unit
	// held is the locks and files that Close gives up.
	held    []io.Closer
	history history
	// passed holds the sensitive values that have gone from one stack to another.
	passed secret.Set

	turns sync.RWMutex
	// applying is set once any stack may have written files.
	applying atomic.Bool
	// finished counts the stacks whose turn is over, of those that are selected.
	finished atomic.Int64
	selected int
	reader   stack.StateReader
	digests  evidence.Cache
	roles    awsrole.Profiles
	// Commits holds the commit of each git source.
	Commits map[string]string
}

func (r *Rollout) destroying() bool { return r.request.Base.Destroy }
func (r *Rollout) dryRun() bool     { return r.request.Base.DryRun }

// Close removes our files from the work folders, unless they are to be kept.
func (r *Rollout) Close() {
	for _, u := range r.units {
		var err error
		switch {
		case u.folder == nil:
		case u.result.Workdir != "":
			err = u.handOver(context.Background())
		default:
			err = u.folder.Close()
		}
		if err != nil {
			u.Warnf("closing the work folder: %v", err)
		}
	}
	for _, held := range r.held {
		_ = held.Close()
	}
}

// Converge runs to the end, unattended. In a dry run it shows one round.
func (r *Rollout) Converge(ctx context.Context) error {
	if r.dryRun() {
		return r.walk(ctx, func(ctx context.Context, u *unit, s *stack.Stack) error {
			return r.witness(ctx, u, s, func() error { return r.plan(ctx, u, s.Preview) })
		})
	}
	defer r.record(ctx, nil)
	return r.walk(ctx, func(ctx context.Context, u *unit, s *stack.Stack) error {
		err := r.witness(ctx, u, s, func() error { return r.plan(ctx, u, s.Plan) })
		if u.result.Applied = true; err != nil || !s.NeedsApply(u.result.Plan) && !u.AlwaysApply {
			u.result.Changed, u.result.Hosts = false, nil
			return r.settle(ctx, u, s, err)
		}
		return r.apply(ctx, u, s, s.Apply)
	})
}

// ReadOutputs reads the selected stacks' outputs from their states.
func (r *Rollout) ReadOutputs(ctx context.Context) error {
	return r.schedule(ctx, inputsFirst, func(u *unit) error { return r.readOutputs(ctx, u) })
}

// plan makes a plan whose files no other stack has written over, and holds it against what the ledger knows.
func (r *Rollout) plan(ctx context.Context, u *unit, makePlan func(context.Context) (stack.Outcome, error)) error {
	outcome, err := makePlan(ctx)
	if u.result.Outcome = outcome; outcome.Plan == nil {
		return err
	}
	u.stored = outcome.Plan.Stored
	r.guardPassedSecrets(u)
	if err := u.folder.NoteSharedWrites(outcome.Plan.Started, outcome.Plan.DataPaths()); err != nil {
		return err
	}
	if u.folder.WritesShared() && !u.alone {
		return errMustRunAlone
	}
	if err == nil {
		err = cmp.Or(r.checkEmptyState(u), r.checkSameSource(u))
	}
	if err != nil {
		u.result.Changed = false
	} else if u.origin != nil && u.origin.pending != "" {
		u.result.Changed, u.result.Note = true, u.origin.pending
	} else if u.AlwaysApply && !u.result.Changed {
		u.result.Changed, u.result.Note = true, "it has always_apply"
	}
	return err
}

// apply applies the plan in the stack's result.
func (r *Rollout) apply(ctx context.Context, u *unit, s *stack.Stack, apply func(context.Context, *stack.Planned) (stack.Outcome, error)) error {
	u.result.Applied, u.result.Changed = true, false
	err := r.beforeApply(ctx, u)
	if err == nil {
		err = r.runHooks(ctx, u, s, "pre_"+r.applyAction())
	}
	if err == nil {
		u.result.Outcome, err = apply(ctx, u.result.Plan)
		r.guardPassedSecrets(u)
	}
	if u.seen = u.result.Changed || err == nil; err == nil {
		err = r.runHooks(ctx, u, s, "post_"+r.applyAction())
	}
	return r.settle(ctx, u, s, err)
}

// settle follows a real run of a stack, and moves its state if that is still elsewhere.
func (r *Rollout) settle(ctx context.Context, u *unit, s *stack.Stack, err error) error {
	u.result.Changed = u.result.Changed || s.Migrated()
	if err != nil {
		return err
	}
	u.seen = true
	u.sealEvidence(ctx, s)
	s.Close()
	return r.finishMove(ctx, u)
}

// Results lists the selected stacks in the order of their dependencies, and then the orphans.
func (r *Rollout) Results() (results []Result) {
	for _, u := range r.units {
		if u.selected && u.folder != nil {
			u.result.Written = u.folder.Written()
		}
		if u.selected {
			results = append(results, u.result)
		}
	}
	return append(results, r.orphanResults()...)
}

// failure sums up the stacks that failed, and says what was applied all the same.
func (r *Rollout) failure(ctx context.Context) error {
	var failures []error
	var applied []string
	for _, u := range r.units {
		switch u.result.Status() {
		case Failed:
			failures = append(failures, fmt.Errorf("%s: %w", u.ID, u.result.Err))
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
