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
	rollout.Skipping
}

// Form implements Target.
func (Deployment) Form() bundle.Form { return bundle.Folder }

// Destroys implements Target.
func (d Deployment) Destroys() bool { return d.Destroy }

func (d Deployment) request(a *App) rollout.Request {
	return rollout.Request{
		Base:         a.complete(stack.Config{Binary: d.Binary, Destroy: d.Destroy}),
		Environments: d.Environments, Stacks: d.Stacks, KeepWorkdirs: d.KeepWorkdirs, MaxParallel: d.MaxParallel, Skipping: d.Skipping,
		Render: a.Render, Finished: a.Finished, FindRules: terracd.Rules, FindSubstitute: script.Find, FindHooks: script.FindHooks,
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

// aside works somewhere of its own, so it neither waits for a run nor leaves a trace.
func (a App) aside(ctx context.Context, d Deployment, use func(*rollout.Rollout) error) error {
	scratch, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if _, err := os.Stat(d.ProviderCache()); err == nil && a.Env["TF_PLUGIN_CACHE_DIR"] == "" {
		a.Env = a.Env.With("TF_PLUGIN_CACHE_DIR=" + d.ProviderCache())
	}
	elsewhere := *d.Deployment
	elsewhere.WorkDir, d.Deployment, a.DryRun = scratch, &elsewhere, true
	request := d.request(&a)
	request.OnlyReads = true
	r, err := d.prepare(ctx, &a, request)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

// Validate makes every check that needs no Terraform.
func (a App) Validate(ctx context.Context, d Deployment) error {
	a.Releases = nil
	return a.aside(ctx, d, func(*rollout.Rollout) error { return nil })
}

// Exec runs a command of Terraform's own in the stack of this name, and returns its exit code.
func (a *App) Exec(ctx context.Context, d Deployment, name string, args []string) (code int, err error) {
	chosen, err := d.One(d.Environments, name)
	if err != nil {
		return 0, err
	}
	d.Stacks = []string{chosen.ID}
	_, err = d.with(ctx, a, d.request(a), func(r *rollout.Rollout) (err error) {
		code, err = r.Exec(ctx, args)
		return err
	})
	return code, err
}

// LockProviders writes the stacks' lock files into their source folders, and lists those that have changed.
func (a *App) LockProviders(ctx context.Context, d Deployment, how stack.Locking) ([]string, error) {
	r, err := a.Prepare(ctx, d)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.LockProviders(ctx, how)
}
