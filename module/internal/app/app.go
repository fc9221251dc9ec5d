// Package app is what tfgate can do, on a target: one project, or a deployment. It knows nothing of who asks.
package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/rollout"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// App holds what all the runs of one request share.
type App struct {
	stack.Observer
	Env      process.Env
	Releases *terraform.Releases
	DryRun   bool
	Render   rollout.Renderer
	// Finished, if it is set, hears of each stack whose turn is over.
	Finished func(id string, status rollout.Status, count, of int)
	// BuildFolder is a folder that will not last. Sequence names the sequence of rounds, if a pipeline runs one.
	BuildFolder, Sequence string
}

// New returns an App in the inherited environment.
func New(observer stack.Observer) *App {
	return &App{Observer: observer, Env: process.Inherited(), Releases: &terraform.Releases{}}
}

// Target is a Project or a Deployment.
type Target interface {
	converge(ctx context.Context, a *App) (Report, error)
	plan(ctx context.Context, a *App, to *bundle.Writer) (Report, error)
	apply(ctx context.Context, a *App, approved bundle.Approved) (Report, error)
	outputs(ctx context.Context, a *App) (Report, error)
	// Form is how its bundle lies on the disk.
	Form() bundle.Form
	// Destroys gives the direction.
	Destroys() bool
}

// Report is what a run did, as far as it got. A project's has one stack, or none if it could not be opened.
type Report struct {
	Stacks []rollout.Result
	// Digest is that of the bundle that was saved or applied.
	Digest string
	// These are a project's.
	Workspace       string
	DeclaredOutputs []string
}

// StubMissingOutputs serves a dry run of a project that has no outputs yet, which an earlier task would have made.
func (r *Report) StubMissingOutputs() {
	if len(r.Stacks) == 1 && len(r.Stacks[0].Outputs) == 0 {
		r.Stacks[0].Outputs = r.Stacks[0].Outputs.WithMissingStubbed(r.DeclaredOutputs)
	}
}

// ErrRenderLater is a Renderer's answer when it cannot render now. Nothing has run by then.
var ErrRenderLater = errors.New("the deployment has Jinja templates, which only Ansible renders, and not under async")

// Converge plans and applies, unattended. A dry run only plans.
func (a *App) Converge(ctx context.Context, t Target) (Report, error) { return t.converge(ctx, a) }

// Preview is a dry run, whatever the App's own runs are.
func (a App) Preview(ctx context.Context, t Target) (Report, error) {
	a.DryRun = true
	return t.converge(ctx, &a)
}

// Plan saves the plans, and applies nothing.
func (a *App) Plan(ctx context.Context, t Target, to *bundle.Writer) (Report, error) {
	report, err := t.plan(ctx, a, to)
	report.Digest = to.Digest()
	return report, err
}

// Apply applies exactly what was approved. A dry run verifies it, and reports on it.
func (a *App) Apply(ctx context.Context, t Target, approved bundle.Approved) (Report, error) {
	report, err := t.apply(ctx, a, approved)
	report.Digest = approved.Digest
	return report, err
}

// Outputs reads the outputs that are in the state now.
func (a *App) Outputs(ctx context.Context, t Target) (Report, error) { return t.outputs(ctx, a) }

// Saving is what a request says about saved plans.
type Saving struct {
	// Path is the bundle's. It is empty if there is to be none.
	Path string
	// PlanOnly asks to save the bundle. Otherwise it is applied, and must have Digest, if that is set.
	PlanOnly bool
	Digest   string
	// RequireDigest refuses to apply without one.
	RequireDigest bool
}

// ErrDigestRequired keeps a forgotten "planned" from applying what nobody approved.
var ErrDigestRequired = errors.New("applying a round needs its digest")

// Run saves, applies or converges. A dry run reports on a bundle that is there, and otherwise saves one.
func (a *App) Run(ctx context.Context, t Target, saving Saving) (Report, error) {
	place := bundle.Place{Path: saving.Path, Form: t.Form()}
	switch {
	case saving.Path == "":
		return a.Converge(ctx, t)
	case saving.PlanOnly, a.DryRun && saving.Digest == "" && !place.Answers():
		return a.Plan(ctx, t, bundle.NewWriter(place))
	case saving.RequireDigest && saving.Digest == "" && !a.DryRun:
		return Report{}, ErrDigestRequired
	}
	approved, err := bundle.Open(place, saving.Digest)
	if err != nil {
		return Report{}, err
	}
	if a.DryRun && saving.Digest == "" {
		a.Warn(fmt.Sprintf("this reports on the earlier plan in %s, and shows no edit made since; to plan anew, use state: planned", saving.Path))
	}
	return a.Apply(ctx, t, approved)
}

// complete adds to a configuration what is the same for every run of the App.
func (a *App) complete(config stack.Config) stack.Config {
	config.Env, config.Releases, config.DryRun, config.BuildFolder = a.Env, a.Releases, a.DryRun, a.BuildFolder
	return config
}
