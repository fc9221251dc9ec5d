// Package app is what tfgate can do, on a target: one project, or a deployment. It knows nothing of who asks.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/dialect/terracd"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plugincache"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/script"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// App holds what all the runs of one request share.
type App struct {
	stack.Observer
	Env       process.Env
	Releases  *terraform.Releases
	Providers *plugincache.Knowledge
	DryRun    bool
	Render    engine.Renderer
	// Finished, if it is set, hears of each stack whose turn is over.
	Finished func(id string, status engine.Status, count, of int)
	// BuildFolder is a folder that will not last. Sequence names the sequence of rounds, if the caller runs one whole.
	BuildFolder, Sequence string
	// ReportFile is where the caller writes its report, if it writes one.
	ReportFile string
	// Stub names a variable of Ansible's that the request takes a value from, if that may be made up.
	Stub string
	// Consulted is that of engine.Request.
	Consulted []string
	// Occasion is what the history is told of an apply.
	Occasion tracking.Occasion
}

// New returns an App in the inherited environment.
func New(observer stack.Observer) *App {
	a := &App{
		Observer:  observer,
		Env:       process.Inherited(),
		Releases:  &terraform.Releases{},
		Providers: &plugincache.Knowledge{},
	}
	a.Occasion.Approver = a.Env["TFGATE_APPROVER"]
	for _, name := range whoRuns {
		a.Occasion.Who = cmp.Or(a.Occasion.Who, a.Env[name])
	}
	if a.Occasion.Who == "" {
		a.Occasion.Who = fmt.Sprint("uid ", os.Getuid())
	}
	return a
}

// whoRuns holds the variables that name a person, the most telling first.
var whoRuns = []string{
	"TFGATE_STARTED_BY", "BUILD_USER_ID", "GITHUB_ACTOR", "GITLAB_USER_LOGIN", "SUDO_USER", "USER", "LOGNAME",
}

// Target is a Project or a Deployment.
type Target interface {
	prepare(ctx context.Context, a *App, request engine.Request) (*engine.Run, error)
	// scope tells apart the rounds that one folder may hold at once.
	scope() string
	// Form is how its bundle lies on the disk.
	Form() bundle.Form
	// Destroys gives the direction.
	Destroys() bool
}

// Report is what a run did, as far as it got.
type Report = engine.Report

// ErrRenderLater is a Renderer's answer when it cannot render now. Nothing has run by then.
var ErrRenderLater = errors.New("the deployment has Jinja templates, which only Ansible renders, and not under async")

// request holds what is the same for every target. bundlePath may be empty.
func (a *App) request(bundlePath string) engine.Request {
	request := engine.Request{
		Sequence: a.Sequence, Render: a.Render, Finished: a.Finished, Occasion: a.Occasion, Consulted: a.Consulted,
		FindRules: terracd.Rules, FindSubstitute: script.Find, FindHooks: script.FindHooks,
	}
	for _, path := range []string{bundlePath, a.ReportFile} {
		if path != "" {
			request.Products = append(request.Products, tree.Resolved(path))
		}
	}
	return request
}

// goal is a method of engine.Run.
type goal func(*engine.Run, context.Context) (Report, error)

func (a *App) pursue(ctx context.Context, t Target, request engine.Request, g goal) (Report, error) {
	run, err := t.prepare(ctx, a, request)
	if err != nil {
		return Report{}, err
	}
	defer run.Close()
	if err := run.ReadHistory(ctx); err != nil {
		return Report{}, err
	}
	report, err := g(run, ctx)
	a.Secrets.Spare(report.Digest)
	return report, err
}

// Preview is a dry run of a target that something else is yet to run before, whatever the App's own runs are.
func (a App) Preview(ctx context.Context, t Target) (Report, error) {
	a.DryRun = true
	request := a.request("")
	request.Pending = &stack.Pending{Files: true, AnyVariable: true}
	return a.pursue(ctx, t, request, (*engine.Run).Converge)
}

// Outputs reads the outputs that are in the state now.
func (a *App) Outputs(ctx context.Context, t Target) (Report, error) {
	if project, isProject := t.(Project); isProject {
		if report, neverRan := project.outputsIfNeverRan(ctx, a); neverRan {
			return report, nil
		}
	}
	return a.pursue(ctx, t, a.request(""), (*engine.Run).ReadOutputs)
}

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

// Run saves, applies or converges. A dry run that is given no digest plans anew, and saves that as a draft. But it
// replaces no plan that somebody asked for: it checks that one, and fails if it is out of date.
func (a *App) Run(ctx context.Context, t Target, saving Saving) (Report, error) {
	if a.Stub != "" && (saving.Path != "" || !a.DryRun) {
		return Report{}, fmt.Errorf(
			"the task takes a value from %s, which may be a stub, and that must never reach state; "+
				"apply what it comes from first, and plan this afterwards",
			a.Stub,
		)
	}
	if saving.Path == "" {
		request := a.request("")
		request.MayBeAttended = saving.PlanOnly
		return a.pursue(ctx, t, request, (*engine.Run).Converge)
	}
	place := bundle.Place{Path: saving.Path, Form: t.Form()}
	isUnasked := a.DryRun && saving.Digest == ""
	if saving.PlanOnly || isUnasked {
		if err := place.MakeFolder(); err != nil {
			return Report{}, err
		}
	}
	release, err := place.Hold(ctx, func() { a.Progress("Waiting for another run in " + place.Path) })
	if err != nil {
		return Report{}, err
	}
	defer release()
	switch {
	case saving.PlanOnly || isUnasked && !place.Awaits():
		return a.save(ctx, t, place, saving)
	case saving.RequireDigest && saving.Digest == "" && !a.DryRun:
		return Report{}, ErrDigestRequired
	}
	request := a.request(place.Path)
	request.MustBeCurrent = isUnasked
	request.Approved, err = bundle.Open(place, saving.Digest)
	if err != nil {
		return Report{}, err
	}
	return a.pursue(ctx, t, request, (*engine.Run).Apply)
}

func (a *App) save(ctx context.Context, t Target, place bundle.Place, saving Saving) (Report, error) {
	to, err := bundle.Begin(place, t.scope())
	if err != nil {
		return Report{}, err
	}
	to.Draft = !saving.PlanOnly
	for _, glob := range place.Globs() {
		checkout.KeepOut(ctx, a.Env, place.Path, glob)
	}
	return a.pursue(ctx, t, a.request(place.Path), func(run *engine.Run, ctx context.Context) (Report, error) {
		report, err := run.Save(ctx, to)
		for _, path := range to.Texts() {
			a.KeepOutOfGit(ctx, path)
		}
		return report, err
	})
}

// complete adds to a configuration what is the same for every run of the App.
func (a *App) complete(config stack.Config) stack.Config {
	config.Env = a.Env
	config.Releases = a.Releases
	config.Providers = a.Providers
	config.DryRun = a.DryRun
	config.BuildFolder = a.BuildFolder
	return config
}
