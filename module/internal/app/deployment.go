package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/deployment/terracd"
	"github.com/tfgate/tfgate/module/internal/rollout"
	"github.com/tfgate/tfgate/module/internal/script"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// Deployment is some or all of the stacks of a deployment file.
type Deployment struct {
	*deployment.Deployment
	// A selection that is nil takes everything. One that is empty came from somewhere, and may be a slip.
	Environments, Stacks  []string
	Destroy, KeepWorkdirs bool
	MaxParallel           int
	Binary                string
}

// Form implements Target.
func (Deployment) Form() bundle.Form { return bundle.Folder }

// Destroys implements Target.
func (d Deployment) Destroys() bool { return d.Destroy }

func (d Deployment) request(a *App) rollout.Request {
	return rollout.Request{
		Base:         a.complete(stack.Config{Binary: d.Binary, Destroy: d.Destroy}),
		Environments: d.Environments, Stacks: d.Stacks, KeepWorkdirs: d.KeepWorkdirs, MaxParallel: d.MaxParallel,
		Render: a.Render, FindRules: terracd.Rules, FindSubstitute: script.Find,
	}
}

func (d Deployment) checkSelection(a *App) error {
	for _, selection := range []struct {
		name   string
		chosen []string
	}{{"environments", d.Environments}, {"stacks", d.Stacks}} {
		switch {
		case selection.chosen == nil || len(selection.chosen) > 0:
		case d.Destroy:
			return errors.New(selection.name + " is empty, and an empty selection destroys nothing; leave it out to destroy everything")
		default:
			a.Warnf("%s is empty, so all are selected", selection.name)
		}
	}
	return nil
}

// Prepare assembles the work folders, for a caller that decides what to run only then. It must read the history first.
func (a *App) Prepare(ctx context.Context, d Deployment) (*rollout.Rollout, error) {
	return d.prepare(ctx, a, d.request(a))
}

func (d Deployment) prepare(ctx context.Context, a *App, request rollout.Request) (*rollout.Rollout, error) {
	if err := d.checkSelection(a); err != nil {
		return nil, err
	}
	return rollout.Prepare(ctx, d.Deployment, request, a.Observer)
}

func (d Deployment) with(ctx context.Context, a *App, request rollout.Request, run func(*rollout.Rollout) error) (Report, error) {
	// By hand, the rounds of one sequence share their folder, in whichever checkout.
	request.Sequence = cmp.Or(a.Sequence, filepath.Base(request.RoundDir))
	r, err := d.prepare(ctx, a, request)
	if err != nil {
		return Report{}, err
	}
	defer r.Close()
	if err := r.ReadHistory(ctx); err != nil {
		return Report{}, err
	}
	err = run(r)
	return Report{Stacks: r.Results()}, err
}

func (d Deployment) converge(ctx context.Context, a *App) (Report, error) {
	return d.with(ctx, a, d.request(a), func(r *rollout.Rollout) error { return r.Converge(ctx) })
}

func (d Deployment) plan(ctx context.Context, a *App, to *bundle.Writer) (Report, error) {
	request := d.request(a)
	request.RoundDir = to.Path()
	return d.with(ctx, a, request, func(r *rollout.Rollout) error { return r.PlanRound(ctx, to) })
}

func (d Deployment) apply(ctx context.Context, a *App, approved bundle.Approved) (Report, error) {
	request := d.request(a)
	request.Approved, request.RoundDir = approved, approved.Path()
	return d.with(ctx, a, request, func(r *rollout.Rollout) error { return r.ApplyRound(ctx) })
}

func (d Deployment) outputs(ctx context.Context, a *App) (Report, error) {
	return d.with(ctx, a, d.request(a), func(r *rollout.Rollout) error { return r.ReadOutputs(ctx) })
}

// Validate makes every check that needs no Terraform. It works somewhere of its own, so it neither waits for a run nor leaves a trace.
func (a App) Validate(ctx context.Context, d Deployment) error {
	scratch, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	elsewhere := *d.Deployment
	elsewhere.WorkDir, d.Deployment, a.Releases = scratch, &elsewhere, nil
	r, err := a.Prepare(ctx, d)
	if err == nil {
		r.Close()
	}
	return err
}
