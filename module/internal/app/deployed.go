package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Deployed reads the selected stacks' states. The selection may name a stack that has left the file.
func (a *App) Deployed(ctx context.Context, d Deployment) (deployed []engine.Deployed, err error) {
	var present, absent []string
	for _, word := range d.Stacks {
		if d.IsAtHand(d.Environments, word) {
			present = append(present, word)
		} else {
			absent = append(absent, word)
		}
	}
	if len(absent) > 0 {
		deployed, err = a.orphans(ctx, d, absent)
		if err != nil || len(present) == 0 {
			return deployed, err
		}
		d.Stacks = present
	}
	err = a.withHistory(ctx, d, func(r *engine.Run) error {
		inFile, err := r.ReadStates(ctx)
		deployed = append(inFile, deployed...)
		return err
	})
	return deployed, err
}

func (a *App) orphans(ctx context.Context, d Deployment, words []string) (deployed []engine.Deployed, err error) {
	d.Stacks = nil
	err = a.withHistory(ctx, d, func(r *engine.Run) error {
		for _, word := range words {
			orphan, err := r.ReadOrphan(ctx, word)
			if err != nil {
				return err
			}
			deployed = append(deployed, orphan)
		}
		return nil
	})
	return deployed, err
}

func (a *App) withHistory(ctx context.Context, d Deployment, use func(*engine.Run) error) error {
	return a.aside(ctx, d, func(r *engine.Run) error {
		if err := r.ReadHistory(ctx); err != nil {
			return err
		}
		return use(r)
	})
}

// Applies gives the history of the selected stacks, newest first. They need not be in the file any more.
func (a *App) Applies(ctx context.Context, d Deployment) (applies []ledger.Apply, err error) {
	words := d.Stacks
	d.Stacks = nil
	err = a.withHistory(ctx, d, func(r *engine.Run) (err error) {
		applies, err = r.Applies()
		return err
	})
	if err != nil || len(words) == 0 {
		return applies, err
	}
	var formerIDs []string
	for _, s := range d.Deployment.Stacks {
		if slices.ContainsFunc(words, func(word string) bool { return deployment.Means(word, s.ID) }) {
			formerIDs = append(formerIDs, s.FormerIDs()...)
		}
	}
	var chosen []ledger.Apply
	for _, word := range words {
		isMeant := func(apply ledger.Apply) bool { return deployment.Means(word, apply.Stack) }
		isKnown := slices.ContainsFunc(applies, isMeant)
		_, err := d.Graph.Select(graph.Selection{Environments: d.Environments, Stacks: []string{word}})
		if err != nil && !isKnown {
			return nil, err
		}
	}
	for _, apply := range applies {
		isNamed := slices.ContainsFunc(words, func(word string) bool { return deployment.Means(word, apply.Stack) })
		if isNamed || slices.Contains(formerIDs, apply.Stack) {
			chosen = append(chosen, apply)
		}
	}
	return chosen, nil
}

// StackOutputs gives what each reference leads to. In a dry run, an output that is yet to be applied is a stub.
func (a *App) StackOutputs(ctx context.Context, d Deployment, references []string) (outputs []plan.Output, err error) {
	wanted := make([]deployment.Reference, len(references))
	d.Stacks = nil
	for i, text := range references {
		wanted[i], err = deployment.ParseReference(text)
		if err != nil {
			return nil, err
		}
		if d.IsAtHand(d.Environments, wanted[i].Stack) {
			wanted[i].Stack, err = d.One(d.Environments, wanted[i].Stack)
		}
		if err != nil {
			return nil, err
		}
		d.Stacks = append(d.Stacks, wanted[i].Stack)
	}
	deployed, err := a.Deployed(ctx, d)
	if err != nil {
		return nil, err
	}
	for _, reference := range wanted {
		i := slices.IndexFunc(deployed, func(s engine.Deployed) bool { return s.ID == reference.Stack })
		if i < 0 && !d.IsAtHand(d.Environments, reference.Stack) {
			i = slices.IndexFunc(deployed, func(s engine.Deployed) bool { return s.Name == reference.Stack })
		}
		if i < 0 {
			return nil, fmt.Errorf("%s is skipped, so it has no outputs", reference.Stack)
		}
		output, err := deployed[i].Output(reference)
		if errors.Is(err, engine.ErrNotApplied) && a.DryRun {
			a.Warnf("%s has no output %s yet, so this dry run takes a stub", reference.Stack, reference.Output)
			output = plan.Output{Value: plan.StubText, Stub: true}
			err = nil
		}
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// HostRules says where further hosts come from, and how all are named.
type HostRules struct {
	// Groups holds, for each, the references of the outputs that name its hosts.
	Groups map[string][]string
	// ByEnvironment puts each host's environment in front of its name.
	ByEnvironment bool
}

// Inventory finds the hosts of the selected stacks.
func (a *App) Inventory(ctx context.Context, d Deployment, rules HostRules) (inventory.Inventory, error) {
	groups := rules.Groups
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if len(groups[group]) == 0 {
			return inventory.Inventory{}, fmt.Errorf(
				"hosts.%s is empty; name the output that has its hosts, as STACK.outputs.NAME",
				group,
			)
		}
	}
	deployed, err := a.Deployed(ctx, d)
	if err != nil {
		return inventory.Inventory{}, err
	}
	stacks := make([]inventory.Stack, len(deployed))
	for i, s := range deployed {
		stacks[i] = inventory.Stack{ID: s.ID, Name: s.Name, Environment: s.Environment, Instances: s.Instances}
		if rules.ByEnvironment && s.Environment != "" {
			stacks[i].HostPrefix = s.Environment + "."
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		for _, reference := range groups[group] {
			if err := a.addNamedHosts(
				d,
				deployed,
				stacks,
				inventory.Output{Group: group, Reference: reference},
			); err != nil {
				return inventory.Inventory{}, fmt.Errorf("hosts.%s: %w", group, err)
			}
		}
	}
	found, err := inventory.OfStacks(stacks, a.Warn)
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
			return fmt.Errorf(
				"output %s of %s is sensitive, and an inventory shows all that it holds; give the hosts an output of their own",
				wanted.Output,
				s.ID,
			)
		default:
			stacks[i].Outputs = append(
				stacks[i].Outputs,
				inventory.Output{
					Group:     named.Group,
					Reference: s.ID + ".outputs." + wanted.Output,
					Value:     output.Value,
				},
			)
		}
	}
	return nil
}

// StateIn reads the state in a backend, which must be there.
func (a *App) StateIn(ctx context.Context, binary string, at state.Place) ([]byte, error) {
	here, _ := os.Getwd() // without one, no relative path leads anywhere
	bare := a.complete(stack.Config{Binary: binary}).Bare(&state.Folders{Secrets: a.Secrets}, here)
	defer bare.Close()
	found, err := bare.Pull(ctx, at)
	return requireState(found, at.Address.Name, err)
}

// StateOf reads a project's state, which must be there.
func (a *App) StateOf(ctx context.Context, p Project) ([]byte, error) {
	return requireState(stack.ReadProject(ctx, a.complete(p.Config), a.Observer))
}

func requireState(found terraform.State, address string, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case found.Sealed:
		return nil, fmt.Errorf("the state in %s is encrypted or damaged", address)
	case found.MovedTo != "":
		return nil, fmt.Errorf("the state in %s was moved to %s", address, found.MovedTo)
	case found.Lineage == "" && found.Empty():
		return nil, fmt.Errorf("there is no state in %s", address)
	}
	return found.Content, nil
}
