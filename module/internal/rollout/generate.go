package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// generate writes the providers' blocks, the locals that carry inputs, and the remote states.
func (r *Rollout) generate(ctx context.Context, u *unit) error {
	var locals []string
	for _, input := range u.Inputs {
		if input.Local {
			locals = append(locals, input.Name)
		}
	}
	states, err := r.remoteStates(ctx, u)
	u.readsRemoteStates = len(states) > 0
	return cmp.Or(err, u.generateProviders(), u.folder.WriteLocals(locals, u.Locals), u.folder.WriteRemoteStates(states))
}

func (u *unit) generateProviders() error {
	requirements, configs, aliases := map[string]any{}, map[string]any{}, map[string][]any{}
	for name, provider := range u.Providers {
		own, isRequired := u.module.RequiredProviders[name]
		if provider.IfRequired && !isRequired && len(u.module.RequiredProviders) > 0 {
			continue
		}
		// The worker's file adds to what a definition requires.
		if provider.IfRequired {
			provider.Source = cmp.Or(own.Source, provider.Source)
			provider.Version = strings.Trim(own.Version+", "+provider.Version, ", ")
		}
		requirement := map[string]string{}
		// An override replaces the whole requirement.
		if provider.Source+provider.Version != "" {
			requirement["source"], requirement["version"] = cmp.Or(provider.Source, own.Source), cmp.Or(provider.Version, own.Version)
		}
		if maps.DeleteFunc(requirement, func(_, value string) bool { return value == "" }); len(requirement) > 0 {
			requirements[name] = requirement
		}
		if config := configOf(provider); len(config) > 0 {
			configs[name] = config
		}
		for _, alias := range slices.Sorted(maps.Keys(provider.Aliases)) {
			config := map[string]any{"alias": alias}
			maps.Copy(config, provider.Aliases[alias])
			aliases[name] = append(aliases[name], config)
		}
	}
	return u.folder.WriteProviders(requirements, configs, aliases)
}

func configOf(provider deployment.Provider) map[string]any {
	config, _ := tfconfig.Literal(provider.Config).(map[string]any)
	maps.Copy(config, provider.Expressions)
	return config
}

// remoteStates gives the settings of a data source for each that the stack uses and does not declare.
func (r *Rollout) remoteStates(ctx context.Context, u *unit) (map[string]any, error) {
	if !u.RemoteStates {
		return nil, nil
	}
	states := map[string]any{}
	for _, id := range u.module.UndeclaredRemoteStates(fmt.Sprint(u.Locals)) {
		p, err := r.placeWithState(ctx, u, u.Backend.For(id))
		if err != nil {
			return nil, fmt.Errorf("the remote state %s: %w", id, err)
		}
		config := maps.Clone(p.all)
		delete(config, "dynamodb_table")
		delete(config, "use_lockfile")
		states[id] = tfconfig.Literal(map[string]any{"backend": p.kind, "config": config})
	}
	return states, nil
}
