package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/dialect"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// Deployment is some or all of the stacks of a deployment file.
type Deployment struct {
	*deployment.Deployment
	// Tool is the one whose format the file is in.
	Tool dialect.Tool
	// With no selection, the run takes everything.
	Environments, Stacks  []string
	Destroy, KeepWorkdirs bool
	CoverPreviews         bool
	MaxParallel           int
	Binary                string
	engine.Skipping
}

// Reading is what a task or the command line says of how a deployment file is read.
type Reading struct {
	dialect.ToolOptions
	Base, WorkDir, StateDir string
	// Current is where the command was typed, if that is known.
	Current string
}

// Setting is what another tool would know beside this file, for a run with the selection of d.
func (a *App) Setting(file string, reading Reading, d Deployment) dialect.Setting {
	setting := dialect.Setting{
		ToolOptions:  reading.ToolOptions,
		Base:         deployment.Options{Base: reading.Base}.BaseOf(file),
		Current:      reading.Current,
		Env:          a.Env,
		Environments: d.Environments,
		Stacks:       d.Stacks,
	}
	if reading.Base != "" || reading.Current == "" {
		setting.Current = setting.Base
	}
	if a.Render != nil {
		setting.Render = func(file, text string, context map[string]any) (string, error) {
			return a.Render(deployment.AsTemplate(file, context), file, text)
		}
	}
	return setting
}

// Load gives d its file, and puts names in the place of the patterns in its selection.
func (a *App) Load(d *Deployment, top *document.Node, reading Reading) (err error) {
	a.Secrets.AddCredentials(reading.WorkerOptions)
	setting := a.Setting(top.File, reading, *d)
	d.Tool = dialect.Of(top)
	d.Deployment, err = deployment.Load(top, deployment.Options{
		Base: reading.Base, WorkDir: reading.WorkDir, StateDir: reading.StateDir, Arguments: reading.Arguments(),
		Translate: func(file *document.Node) (*document.Node, error) { return dialect.Translate(file, setting) },
	})
	if err != nil {
		return err
	}
	d.Environments, err = d.ExpandEnvironments(d.Environments)
	if err != nil {
		return err
	}
	d.Stacks, err = d.ExpandStacks(d.Environments, d.Stacks)
	return err
}

// Form implements Target.
func (Deployment) Form() bundle.Form { return bundle.Folder }

// Destroys implements Target.
func (d Deployment) Destroys() bool { return d.Destroy }

func (d Deployment) scope() string {
	return digest.OfValues(d.Name, slices.Sorted(slices.Values(d.Environments)), slices.Sorted(slices.Values(d.Stacks)))
}

func (d Deployment) complete(a *App, request engine.Request) engine.Request {
	request.Base = a.complete(stack.Config{Binary: d.Binary, Destroy: d.Destroy})
	request.Environments = d.Environments
	request.Stacks = d.Stacks
	request.KeepWorkdirs = d.KeepWorkdirs
	request.MaxParallel = d.MaxParallel
	request.Skipping = d.Skipping
	request.CoverPreviews = d.CoverPreviews
	return request
}

// Prepare gathers the stacks, for a caller that decides what to run only then. It must read the history first.
func (a *App) Prepare(ctx context.Context, d Deployment) (*engine.Run, error) {
	return d.prepare(ctx, a, a.request(""))
}

func (d Deployment) prepare(ctx context.Context, a *App, request engine.Request) (*engine.Run, error) {
	run, err := engine.Prepare(ctx, d.Deployment, d.complete(a, request), a.Observer)
	if unknown, isUnknown := errors.AsType[graph.UnknownStack](err); isUnknown && a.isOrphan(ctx, d, unknown.Word) {
		return nil, fmt.Errorf(
			"%s is no longer in %s; to destroy its resources, add retire: [%[1]s] to that file, and apply it",
			unknown.Word,
			filepath.Base(d.File),
		)
	}
	return run, err
}

// isOrphan asks the ledger, which a run reads only once it has its stacks.
func (a App) isOrphan(ctx context.Context, d Deployment, word string) (isOrphan bool) {
	d.Stacks = nil
	a.Warn = func(string) {}
	_ = a.withHistory(ctx, d, func(r *engine.Run) error { // the caller has an error already
		isOrphan = r.IsOrphan(word)
		return nil
	})
	return isOrphan
}

// Select gives the selected stacks in order, with the edges that their configurations add to the file's.
func (a *App) Select(ctx context.Context, d Deployment) ([]graph.Node, error) {
	return engine.Select(ctx, d.Deployment, d.complete(a, a.request("")), a.Observer)
}

// aside works somewhere of its own, so it neither waits for a run nor leaves a trace.
func (a App) aside(ctx context.Context, d Deployment, use func(*engine.Run) error) error {
	scratch, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if _, err := os.Stat(d.ProviderCache()); err == nil && a.Env["TF_PLUGIN_CACHE_DIR"] == "" {
		a.Env = a.Env.With("TF_PLUGIN_CACHE_DIR=" + d.ProviderCache())
	}
	elsewhere := *d.Deployment
	elsewhere.WorkDir = scratch
	d.Deployment = &elsewhere
	a.DryRun = true
	request := a.request("")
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
	return a.aside(ctx, d, func(*engine.Run) error { return nil })
}

// Exec runs a command of Terraform's own in the stack of this name, and returns its exit code.
func (a *App) Exec(ctx context.Context, d Deployment, name string, args []string) (code int, err error) {
	if d.IsAtHand(d.Environments, name) {
		name, err = d.One(d.Environments, name)
	}
	if err != nil {
		return 0, err
	}
	d.Stacks = []string{name}
	request := a.request("")
	request.ByHand = true
	_, err = a.pursue(ctx, d, request, func(run *engine.Run, ctx context.Context) (_ Report, err error) {
		code, err = run.Exec(ctx, args)
		return Report{}, err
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
