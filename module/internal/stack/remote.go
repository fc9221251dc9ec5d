package stack

import (
	"context"
	"fmt"
	"os"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// The `remote` backend and the `cloud` block may run Terraform on a server, which changes three things:
// the block names the workspaces, `remote` takes variables only from files in the project, and it saves no plan.

func (p *project) createOnServer(ctx context.Context) error {
	if p.workspace.isDefault() {
		return fmt.Errorf(
			"the %s backend has no default workspace when it picks them by prefix or tags; set workspace",
			p.module.Backend,
		)
	}
	if p.config.DryRun {
		return fmt.Errorf(
			"workspace %q does not exist on the server, and a dry run does not create it; create it first",
			p.workspace.name,
		)
	}
	return p.cli.NewWorkspace(ctx, p.workspace.name)
}

// planOnServer makes a plan of the `remote` backend, of which we get only the text.
func (p planner) planOnServer(ctx context.Context) (*Planned, error) {
	// The file would reach the runs of other workspaces too.
	if err := p.data.own(ctx); err != nil {
		return nil, err
	}
	if err := p.linkRemoteVariables(); err != nil {
		return nil, err
	}
	planned, err := p.run(ctx, p.planCommand())
	if err != nil {
		return nil, err
	}
	if planned.HasChanges {
		p.Warn("the backend does not hand over its plans: the outputs are the present ones, and an apply plans again")
	}
	if len(p.variables.given) > 0 {
		p.Warn(
			"with the remote backend, a variable that is set in the workspace on the server beats the task's; a cloud block lets the task's win",
		)
	}
	return planned, p.withTextAlone(ctx, planned)
}

// linkRemoteVariables leaves the values in the private folder. Terraform uploads what a link leads to.
func (p *project) linkRemoteVariables() error {
	file, err := p.writeAllVariables()
	if err != nil {
		return err
	}
	link := p.config.path(tfconfig.RemoteVariablesFile)
	p.private.removeLater(link)
	if err := tree.Remove(link); err != nil {
		return err
	}
	return os.Symlink(file, link)
}

// preview keeps a `cloud` block's plan speculative. With -out it would be a run that anyone could apply,
// which takes more rights, and which a workspace that follows a repository refuses.
func (p planner) preview(ctx context.Context) (*Planned, error) {
	if p.module.Backend != "cloud" {
		return p.plan(ctx)
	}
	planned, err := p.run(ctx, p.planCommand(p.variables.planFlags...))
	if err != nil {
		return nil, err
	}
	if !planned.Opaque {
		return p.plan(ctx) // the workspace only holds the state, so a file costs nothing there
	}
	if planned.HasChanges {
		p.Warn(
			"this is a speculative plan on the server, which hands over only its text: the outputs are the present ones",
		)
	}
	return planned, p.withTextAlone(ctx, planned)
}

// withTextAlone gives the plan the present outputs, and a stub for each that its changes may bring.
func (p planner) withTextAlone(ctx context.Context, planned *Planned) (err error) {
	planned.Opaque = true
	if counts := terraform.CountsIn(planned.Text); counts != nil {
		planned.Told = &plan.Summary{
			Add:     counts["add"],
			Change:  counts["change"],
			Destroy: counts["destroy"],
			Import:  counts["import"],
			Forget:  counts["forget"],
		}
	}
	// A token may read the outputs alone, or the state alone.
	planned.Present, err = p.readOutputs(ctx)
	if err != nil {
		state, pullErr := p.inWorkspace().PullState(ctx)
		if pullErr != nil {
			return err
		}
		planned.Present, err = p.ParseOutputs(state.OutputsJSON())
	}
	planned.Outputs = planned.Present
	if planned.HasChanges {
		planned.Outputs = planned.Present.WithMissingStubbed(p.module.Outputs)
	}
	return err
}
