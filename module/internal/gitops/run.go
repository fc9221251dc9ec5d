// Package gitops is one unattended run: it takes a lock, runs if that is due, keeps a record, and tells whom it should.
package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
)

// Outcome is how a run ended.
type Outcome struct {
	Result string `json:"result"`
	// Pending counts the changes that are planned and not applied. It is nil if the run cannot tell.
	Pending *int `json:"pending_changes"`
}

// Iteration is what a run did.
type Iteration struct {
	Outcome
	Stacks []engine.Result
	// Skipped says why it did not run, and Notes what went wrong in telling of it.
	Skipped string
	Notes   []string
}

// store keeps the record of the last success, and the lock.
type store interface {
	// claim takes the lock if it is free, without waiting. peek only reads.
	claim(ctx context.Context) (claim, error)
	peek(ctx context.Context) (claim, error)
	// release stores the record, if there is one, and frees the lock, if it is ours.
	release(ctx context.Context, record *Record) error
}

type claim struct {
	// busy says who has the lock, if another run has.
	busy string
	// last is nil before the first success.
	last *Record
}

type run struct {
	app      *app.App
	target   app.Deployment
	settings deployment.Gitops
	// id is the start time and the host. It names the holder of a lock.
	id      string
	started time.Time
}

// newID names a run that starts now.
func newID() string {
	host, _ := os.Hostname() // it only helps a reader
	return time.Now().UTC().Format(time.RFC3339Nano) + " on " + host
}

// SleepJitter comes before a real run.
func SleepJitter(ctx context.Context, settings deployment.Gitops) {
	if settings.Jitter > 0 {
		sleep(ctx, rand.N(settings.Jitter))
	}
}

// Run makes one iteration. A dry run plans even if the run is not due, and neither records nor tells anything.
func Run(ctx context.Context, a *app.App, target app.Deployment) (Iteration, error) {
	r := run{app: a, target: target, settings: target.Gitops, id: newID(), started: time.Now()}
	r.target.Destroy = r.settings.Command == deployment.Destroy
	r.target.ForDrift = r.settings.Command != deployment.Apply
	r.target.LearnSecrets(a.Secrets)
	iteration, err := r.underLock(ctx)
	if err != nil {
		iteration.Result = deployment.Failure
	}
	if !a.DryRun && !errors.Is(err, app.ErrRenderLater) {
		// A run that was stopped has failed, and that is worth telling.
		iteration.Notes = r.tell(context.WithoutCancel(ctx), iteration.Outcome)
	}
	if err == nil && len(iteration.Notes) > 0 && r.settings.FailWithHooks {
		err = errors.New(strings.Join(iteration.Notes, "\n"))
	}
	return iteration, err
}

// selection is empty for the whole deployment.
func (r run) selection() string {
	if len(r.target.Environments)+len(r.target.Stacks) == 0 {
		return ""
	}
	sorted := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), ",") }
	return sorted(r.target.Environments) + ":" + sorted(r.target.Stacks)
}

// name gives each selection a record and a lock of its own, so a run of dev never stands for one of prod.
func (r run) name() string {
	if r.selection() == "" {
		return r.target.Name
	}
	return r.target.Name + "." + digest.OfValues(r.selection())[:12]
}

func (r run) store() (store, error) {
	if etcd := r.settings.Etcd; etcd != nil {
		c, err := newClient(etcd.Auth, etcd.Timeout)
		return etcdStore{r, etcd, c}, err
	}
	local := newFileStore(filepath.Join(r.target.StateDir, r.name()+".run.json"))
	if r.settings.S3 != nil {
		return newS3Store(r.settings.S3, r.name(), local)
	}
	return local, nil
}

func (r run) underLock(ctx context.Context) (Iteration, error) {
	records, err := r.store()
	if err != nil {
		return Iteration{}, err
	}
	if r.app.DryRun {
		turn, err := records.peek(ctx)
		if err != nil {
			return Iteration{}, err
		}
		iteration, _, err := r.ifDue(ctx, turn)
		return iteration, err
	}
	if etcd := r.settings.Etcd; etcd != nil {
		// Past the lease another run may start, so this one must have stopped.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(
			ctx,
			r.started.Add(etcd.LockTTL),
			fmt.Errorf("etcd's lock_ttl of %s ran out", etcd.LockTTL),
		)
		defer cancel()
	}
	var record *Record
	turn, err := records.claim(ctx)
	iteration := skipped(turn.busy)
	if err == nil && turn.busy == "" {
		iteration, record, err = r.ifDue(ctx, turn)
	}
	// Even a claim that failed may have taken the lock, and an interrupt must not leave it taken.
	if failure := records.release(context.WithoutCancel(ctx), record); failure != nil && err == nil {
		err = fmt.Errorf("the run could not be recorded, or its lock freed: %w", failure)
	}
	return iteration, err
}

func skipped(reason string) Iteration {
	return Iteration{Outcome: Outcome{Result: deployment.Skip}, Skipped: reason}
}

// ifDue returns a record if it ran, and succeeded.
func (r run) ifDue(ctx context.Context, turn claim) (Iteration, *Record, error) {
	runner := *r.app
	runner.DryRun = runner.DryRun || r.settings.Command == deployment.Plan
	stacks, err := runner.Prepare(ctx, r.target)
	if err != nil {
		return Iteration{}, nil, err
	}
	defer stacks.Close()
	record := NewRecord(r.settings.Command, r.started, stacks.Commits)
	if reason := cmp.Or(turn.busy, ReasonToSkip(r.settings, turn.last, record)); reason != "" {
		if !r.app.DryRun {
			return skipped(reason), nil, nil
		}
		r.app.Warn("a real run would be skipped now: " + reason)
	}
	if err := stacks.ReadHistory(ctx); err != nil {
		return Iteration{}, nil, err
	}
	iteration, err := r.perform(ctx, stacks)
	if err != nil {
		return iteration, nil, err
	}
	return iteration, &record, nil
}

func (r run) perform(ctx context.Context, stacks *engine.Run) (Iteration, error) {
	iteration := Iteration{Outcome: Outcome{Result: deployment.Success}}
	var report engine.Report
	var err error
	switch {
	case r.settings.Command == deployment.Migrate:
		report, err = stacks.MigrateBackend(ctx, r.settings.CurrentBackend, r.settings.NextBackend)
	case r.settings.Command == deployment.Wait && !r.app.DryRun:
		report, err = r.hold(ctx, stacks)
	default:
		report, err = stacks.Converge(ctx)
		iteration.Pending = pendingChanges(report.Stacks)
	}
	iteration.Stacks = report.Stacks
	return iteration, err
}

// hold keeps a copy of each stack for a while, so that a person can run plain `terraform` there.
func (r run) hold(ctx context.Context, stacks *engine.Run) (engine.Report, error) {
	report, err := stacks.Lend(ctx, func(id, dir string) {
		r.app.Progress(fmt.Sprintf("[%s] For %s, plain terraform works in %s", id, r.settings.Wait, dir))
	})
	if err == nil {
		sleep(ctx, r.settings.Wait)
	}
	return report, cmp.Or(err, context.Cause(ctx))
}

// pendingChanges is nil if a stack failed before it had a plan. A change of outputs alone counts as one,
// and so does an orphan.
func pendingChanges(results []engine.Result) *int {
	pending := 0
	for _, stack := range results {
		switch status := stack.Status(); {
		case stack.Plan == nil && status == engine.Failed:
			return nil
		case status == engine.Orphaned:
			pending++
		case stack.Plan != nil && stack.Plan.HasChanges && status != engine.Applied && status != engine.Deferred:
			pending += max(1, len(stack.Plan.Changes))
		}
	}
	return &pending
}
