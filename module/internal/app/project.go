package app

import (
	"context"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Project is one root module, which runs in its own folder.
type Project struct {
	stack.Config
	// PurgeWorkspace deletes the workspace after a destroy.
	PurgeWorkspace bool
	// StubbedOutputs names those that the task has stubs for.
	StubbedOutputs []string
}

// Form implements Target.
func (Project) Form() bundle.Form { return bundle.PlanFile }

// Destroys implements Target.
func (p Project) Destroys() bool { return p.Destroy }

func (Project) scope() string { return "" }

func (p Project) prepare(ctx context.Context, a *App, request engine.Request) (*engine.Run, error) {
	request.Base = a.complete(p.Config)
	request.PurgeWorkspace = p.PurgeWorkspace
	request.StubbedOutputs = p.StubbedOutputs
	return engine.PrepareProject(ctx, request, a.Observer)
}

// outputsIfNeverRan spares such a project an init, which would leave its folder in the user's tree and find nothing.
func (p Project) outputsIfNeverRan(ctx context.Context, a *App) (report Report, neverRan bool) {
	declared, neverRan := stack.NeverRan(ctx, a.complete(p.Config))
	if neverRan {
		a.Warnf("%s has no state; if it is a stack of a deployment, "+
			"read its outputs with the lookup tfgate.terraform.stack_output", p.Dir)
	}
	return Report{Stacks: []engine.Result{{}}, DeclaredOutputs: declared}, neverRan
}

// OutputsOfFile reads the outputs in a state file, apart from any project, whose backend would hide it.
func (a *App) OutputsOfFile(ctx context.Context, binary, file string) (plan.Outputs, error) {
	path, err := terraform.Find(binary, a.Env)
	if err != nil {
		return nil, err
	}
	encoded, err := terraform.OutputsOfFile(ctx, path, a.Env, file)
	if err != nil {
		return nil, err
	}
	return a.ParseOutputs(encoded)
}
