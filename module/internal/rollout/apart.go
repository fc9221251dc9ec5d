package rollout

import (
	"cmp"
	"context"
	"maps"

	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// checkStatesApart refuses two stacks with one state, where each would destroy the other's resources, whichever are selected.
func (r *Rollout) checkStatesApart(ctx context.Context) error {
	known := map[string]outline{}
	for _, u := range r.units {
		if u.sources != nil && u.TemplateVariables == nil {
			known[r.sourceOf(u)] = outline{u.module, u.config.Dir}
		}
	}
	owners := map[terraform.Address]string{}
	for _, u := range r.units {
		u.address = r.addressOf(ctx, u, known)
		if owner, taken := owners[u.address]; taken && u.address.Name != "" {
			return sharing(owner, u, u.address.Name)
		}
		owners[u.address] = u.ID
	}
	return nil
}

// checkAgainstUnread does the same for the stacks whose sources this run has not fetched, by where the ledger has them.
func (r *Rollout) checkAgainstUnread() error {
	owners := map[string]string{}
	for _, u := range r.units {
		if entry := r.history.entries[u.ID]; u.address.Name == "" && entry.Resources > 0 {
			owners[entry.Address] = u.ID
		}
	}
	for _, u := range r.units {
		if owner, taken := owners[r.portable(u.address.Name)]; taken && u.selected && u.address.Name != "" {
			return sharing(owner, u, u.address.Name)
		}
	}
	return nil
}

func sharing(owner string, u *unit, address string) error {
	return u.Node.Errorf("%s and %s would share one state, %s, and destroy each other's resources; "+
		"leave the key out so that it is derived, give each its own, or set workspace_per_environment", owner, u.ID, address)
}

// outline is a stack's configuration, and the folder that has its files.
type outline struct {
	module *tfconfig.Module
	dir    string
}

// addressOf has no name for a stack that is skipped, or whose backend cannot be known without running it.
func (r *Rollout) addressOf(ctx context.Context, u *unit, known map[string]outline) terraform.Address {
	if u.sources != nil {
		if u.backend == nil {
			return terraform.Address{}
		}
		return u.backend.address
	}
	source := r.sourceOf(u)
	if _, isKnown := known[source]; !isKnown {
		known[source] = r.readOutline(ctx, u)
	}
	read := known[source]
	if read.module == nil || u.TemplateVariables != nil || u.isUnconfigured(u.variablesFile(read.dir)) {
		return terraform.Address{}
	}
	p, err := choosePlace(u.Definition, u.Backend, read.module, read.dir, r.request.Base.Env.With(u.Env...))
	if err != nil {
		return terraform.Address{} // the run that selects it reports that
	}
	return p.address
}

// readOutline reads a stack's local sources where they are.
func (r *Rollout) readOutline(ctx context.Context, u *unit) outline {
	read := outline{module: &tfconfig.Module{}}
	for _, source := range u.Sources {
		if source.HTTPBackend != nil {
			read.module = &tfconfig.Module{Backend: "http", BackendSettings: maps.Clone(source.HTTPBackend.Settings)}
			continue
		}
		config := r.request.Base
		config.Dir = source.Dir
		module, err := r.loadModule(ctx, config)
		if source.Git != nil || err != nil {
			return outline{}
		}
		if read.dir = cmp.Or(read.dir, source.Dir); module.Backend != "" {
			read = outline{module, source.Dir}
		}
	}
	return read
}
