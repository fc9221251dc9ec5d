package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Deployed reads the selected stacks' states.
func (a *App) Deployed(ctx context.Context, d Deployment) (deployed []engine.Deployed, err error) {
	err = a.aside(ctx, d, func(r *engine.Run) (err error) {
		if err = r.ReadHistory(ctx); err == nil {
			deployed, err = r.ReadStates(ctx)
		}
		return err
	})
	return deployed, err
}

// StackOutputs gives what each reference leads to. In a dry run, an output that is yet to be applied is a stub.
func (a *App) StackOutputs(ctx context.Context, d Deployment, references []string) (outputs []plan.Output, err error) {
	wanted := make([]deployment.Reference, len(references))
	d.Stacks = nil
	for i, text := range references {
		if wanted[i], err = deployment.ParseReference(text); err != nil {
			return nil, err
		}
		chosen, err := d.One(d.Environments, wanted[i].Stack)
		if err != nil {
			return nil, err
		}
		wanted[i].Stack = chosen
		d.Stacks = append(d.Stacks, chosen)
	}
	deployed, err := a.Deployed(ctx, d)
	if err != nil {
		return nil, err
	}
	for _, reference := range wanted {
		i := slices.IndexFunc(deployed, func(s engine.Deployed) bool { return s.ID == reference.Stack })
		if i < 0 {
			return nil, fmt.Errorf("%s is skipped, so it has no outputs", reference.Stack)
		}
		output, err := deployed[i].Output(reference)
		if errors.Is(err, engine.ErrNotApplied) && a.DryRun {
			a.Warnf("%s has no output %s yet, so this dry run takes a stub", reference.Stack, reference.Output)
			output, err = plan.Output{Value: plan.StubText, Stub: true}, nil
		}
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// Inventory finds the hosts of the selected stacks. groups holds, for each group, the references of the outputs that name its hosts.
func (a *App) Inventory(ctx context.Context, d Deployment, groups map[string][]string) (inventory.Inventory, error) {
	deployed, err := a.Deployed(ctx, d)
	if err != nil {
		return inventory.Inventory{}, err
	}
	stacks := make([]inventory.Stack, len(deployed))
	for i, s := range deployed {
		stacks[i] = inventory.Stack{ID: s.ID, Name: s.Name, Environment: s.Environment, Instances: s.Instances}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		for _, reference := range groups[group] {
			if err := a.addNamedHosts(d, deployed, stacks, inventory.Output{Group: group, Reference: reference}); err != nil {
				return inventory.Inventory{}, fmt.Errorf("hosts.%s: %w", group, err)
			}
		}
	}
	found, err := inventory.OfStacks(stacks)
	for group := range groups {
		if found.Groups[group] == nil {
			found.Groups[group] = &inventory.Entry{}
		}
	}
	return found, err
}

func (a *App) addNamedHosts(
	d Deployment, deployed []engine.Deployed, stacks []inventory.Stack, named inventory.Output,
) error {
	wanted, err := deployment.ParseReference(named.Reference)
	if err != nil {
		return err
	}
	// A stack that the file has, and the selection leaves out, adds nothing.
	if _, err := d.Graph.Select(graph.Selection{Stacks: []string{wanted.Stack}}); err != nil {
		return err
	}
	for i, s := range deployed {
		if s.ID != wanted.Stack && s.Name != wanted.Stack {
			continue
		}
		switch output, err := s.Output(wanted); {
		case errors.Is(err, engine.ErrNotApplied):
			a.Warnf("%s has no output %s yet, so it adds no host to %s", s.ID, wanted.Output, named.Group)
		case err != nil:
			return err
		case output.Sensitive:
			return fmt.Errorf("output %s of %s is sensitive, and an inventory shows all that it holds; give the hosts an output of their own", wanted.Output, s.ID)
		default:
			stacks[i].Outputs = append(stacks[i].Outputs, inventory.Output{Group: named.Group, Reference: s.ID + ".outputs." + wanted.Output, Value: output.Value})
		}
	}
	return nil
}

// StateIn reads the state in a backend, which must be there.
func (a *App) StateIn(ctx context.Context, binary string, place stack.StatePlace) ([]byte, error) {
	reader := &stack.StateReader{Observer: a.Observer}
	defer reader.Close()
	state, err := reader.Read(ctx, a.complete(stack.Config{Binary: binary}), place)
	return requireState(state, terraform.AddressOf(place.Kind, place.Settings, place.Workspace, a.Env).Name, err)
}

// StateOf reads a project's state, which must be there.
func (a *App) StateOf(ctx context.Context, p Project) ([]byte, error) {
	reader := &stack.StateReader{Observer: a.Observer}
	defer reader.Close()
	return requireState(reader.ReadProject(ctx, a.complete(p.Config)))
}

func requireState(state terraform.State, address string, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case state.Sealed:
		return nil, fmt.Errorf("the state in %s is encrypted or damaged", address)
	case state.Lineage == "" && state.Empty():
		return nil, fmt.Errorf("there is no state in %s", address)
	}
	return state.Content, nil
}
