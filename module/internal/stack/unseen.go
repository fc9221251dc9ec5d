package stack

import (
	"context"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// A configuration that lists or packs its own folder must not find tfgate's files there. If the backend block is one
// of those, the plan is made without it, against a private copy of the state, and is then given the real backend.
// Its apply takes the lock, and refuses a state that has moved on.

func (p planner) plansWithoutBackend() bool {
	return p.config.Furnishing.AroundPlan != nil && p.config.Furnishing.HasBackend
}

// unseen makes a command run while the generated files are away.
func (p planner) unseen(command planCommand) planCommand {
	return func(ctx context.Context, cli terraform.CLI, more ...string) (planning terraform.Planning, err error) {
		if p.plansWithoutBackend() {
			bare, file, err := p.withoutBackend(ctx)
			if err != nil {
				return planning, err
			}
			cli = bare.on(cli)
			more = append(more, "-state="+file)
		}
		err = p.config.Furnishing.AroundPlan(func() (err error) {
			planning, err = command(ctx, cli, more...)
			return err
		})
		return planning, err
	}
}

// withoutBackend gives a data folder that has none, and a copy of the state.
func (p planner) withoutBackend(ctx context.Context) (*standIn, string, error) {
	state, err := p.State(ctx)
	if err != nil {
		return nil, "", err
	}
	file, err := p.private.write("unseen.tfstate", state.Content)
	if err != nil {
		return nil, "", err
	}
	if !p.workspace.isDefault() {
		for dir := p.localWorkspaceDir(backend{}); !pathExists(dir); dir = filepath.Dir(dir) {
			p.private.removeLater(dir)
		}
	}
	bare, err := p.newStandIn(backend{})
	return bare, file, err
}

func (p planner) giveBackend(planned *Planned) error {
	recorded, err := p.recordedBackend()
	if err != nil {
		return err
	}
	planned.sparesWorkspace = true
	planned.content, err = planfile.WithBackend(planned.content, recorded.Backend, p.workspace.name)
	return err
}
