package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tracking"
)

// generated is the configuration that the deployment adds to a stack. Its values travel as variables, in a private
// file. So its own files hold no secret, and environments that differ only in values can share them.
type generated struct {
	files     map[string][]byte
	variables map[string]any
	// literals holds the texts that stand in the files as they are.
	literals []string
}

// generator makes one.
type generator struct {
	generated
	n *node
}

func generate(ctx context.Context, n *node) (generated, error) {
	g := &generator{generated{files: map[string][]byte{}, variables: map[string]any{}}, n}
	if err := g.addProviders(); err != nil {
		return generated{}, err
	}
	if err := g.addRemoteStates(ctx); err != nil {
		return generated{}, err
	}
	g.addLocals()
	return g.generated, nil
}

// with adds the backend's block, whose settings go to init.
func (g generated) with(at tracking.Target) (map[string][]byte, error) {
	files := maps.Clone(g.files)
	if !at.NeedsBlock {
		return files, nil
	}
	var settings map[string]any
	// A cloud block takes none from outside.
	if at.Backend == "cloud" {
		settings = at.Config.BackendConfig
	}
	var err error
	files[tfconfig.BackendFile], err = tfconfig.BackendBlock(at.Backend, settings)
	return files, err
}

func (g generated) texts() (texts []string) {
	for _, value := range g.variables {
		if text, isText := value.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// addJSON adds a file, unless it would be empty. In JSON, a provider's schema decides what is a block.
func addJSON(files map[string][]byte, name string, content map[string]any) {
	if len(content) > 0 {
		files[name], _ = json.MarshalIndent(content, "", "  ") // plain data always encodes
	}
}

func setUnlessEmpty[T any](content map[string]any, key string, blocks map[string]T) {
	if len(blocks) > 0 {
		content[key] = blocks
	}
}

// templates gives settings whose texts are Terraform's templates, with a variable in the place of each plain value.
func (g *generator) templates(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = g.templates(item)
		}
		return items
	case map[string]any:
		entries := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries[key] = g.templates(value[key])
		}
		return entries
	case string:
		if text, isPlain := tfconfig.PlainText(value); isPlain {
			return g.variableFor(text)
		}
		g.literals = append(g.literals, value)
		return value
	}
	return g.variableFor(value)
}

func (g *generator) variableFor(value any) any {
	// A policy finds a provider's settings among the plan's constants.
	if len(g.n.Settings.Policies) > 0 && !g.n.Secrets.Holds(value) {
		return tfconfig.Literal(value)
	}
	name := fmt.Sprint("tfgate-", len(g.variables)+1)
	g.variables[name] = value
	return "${var." + name + "}"
}

// required gives the providers that count for one that is if_required.
func (g *generator) required(provider deployment.Provider) (map[string]tfconfig.Requirement, error) {
	if !provider.IfRequired {
		return nil, nil
	}
	if provider.RequiredIn != "" {
		return tfconfig.RequiredIn(filepath.Join(g.n.config.Dir, provider.RequiredIn)), nil
	}
	required, err := tfconfig.RequiredBelow(g.n.config.Dir)
	maps.Copy(required, g.n.module.RequiredProviders)
	return required, err
}

func (g *generator) addProviders() error {
	requirements := map[string]any{}
	configs := map[string]any{}
	aliases := map[string][]any{}
	for _, name := range slices.Sorted(maps.Keys(g.n.Providers)) {
		provider := g.n.Providers[name]
		required, err := g.required(provider)
		if err != nil {
			return err
		}
		if _, isRequired := required[name]; !isRequired && len(required) > 0 {
			continue
		}
		own := g.n.module.RequiredProviders[name]
		own.Source = cmp.Or(own.Source, required[name].Source)
		setUnlessEmpty(requirements, name, requirementOf(provider, own))
		config, _ := tfconfig.Literal(provider.Config).(map[string]any)
		maps.Copy(config, provider.Expressions)
		setUnlessEmpty(configs, name, g.providerBlock(config))
		for _, alias := range slices.Sorted(maps.Keys(provider.Aliases)) {
			config := map[string]any{"alias": alias}
			maps.Copy(config, provider.Aliases[alias])
			aliases[name] = append(aliases[name], g.providerBlock(config))
		}
	}
	content := map[string]any{}
	if len(requirements) > 0 {
		content["terraform"] = map[string]any{"required_providers": requirements}
	}
	setUnlessEmpty(content, "provider", configs)
	addJSON(g.files, tfconfig.ProvidersFile, content)
	// An override cannot declare an alias.
	if len(aliases) > 0 {
		addJSON(g.files, tfconfig.AliasesFile, map[string]any{"provider": aliases})
	}
	return nil
}

func (g *generator) providerBlock(settings map[string]any) map[string]any {
	block := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		// Terraform reads these before any variable.
		if key == "alias" || key == "version" {
			block[key] = settings[key]
		} else {
			block[key] = g.templates(settings[key])
		}
	}
	return block
}

func requirementOf(provider deployment.Provider, own tfconfig.Requirement) map[string]string {
	// The worker's file adds to what a definition requires.
	if provider.IfRequired {
		provider.Source = cmp.Or(own.Source, provider.Source)
		provider.Version = strings.Trim(own.Version+", "+provider.Version, ", ")
	}
	if provider.Source+provider.Version == "" {
		return nil
	}
	// An override replaces the whole requirement.
	requirement := map[string]string{
		"source": cmp.Or(provider.Source, own.Source), "version": cmp.Or(provider.Version, own.Version),
	}
	maps.DeleteFunc(requirement, func(_, value string) bool { return value == "" })
	return requirement
}

// addRemoteStates declares a data source for each that the stack uses and does not declare.
func (g *generator) addRemoteStates(ctx context.Context) error {
	if !g.n.RemoteStates {
		return nil
	}
	states := map[string]any{}
	for _, id := range g.n.module.UndeclaredRemoteStates(fmt.Sprint(g.n.Locals)) {
		backend, config, err := g.n.tracked.RemoteState(ctx, id)
		if err != nil {
			return err
		}
		states[id] = map[string]any{"backend": backend, "config": g.templates(tfconfig.Literal(config))}
	}
	if len(states) > 0 {
		addJSON(g.files, tfconfig.StatesFile, map[string]any{"data": map[string]any{tfconfig.RemoteStateType: states}})
	}
	return nil
}

// addLocals comes last, since it declares all the variables. An input's value comes in one too, so a saved plan is
// bound to it.
func (g *generator) addLocals() {
	locals := map[string]any{}
	maps.Copy(locals, g.n.Locals)
	for _, local := range locals {
		g.literals = append(g.literals, fmt.Sprint(local))
	}
	declared := map[string]any{}
	for name := range g.variables {
		declared[name] = map[string]any{"default": nil}
	}
	for _, input := range g.n.Inputs {
		if input.Local {
			settings := map[string]any{}
			if input.Sensitive != nil && *input.Sensitive {
				settings["sensitive"] = true
			}
			declared[LocalVariable(input.Name)] = settings
			locals[input.Name] = "${var." + LocalVariable(input.Name) + "}"
		}
	}
	content := map[string]any{}
	setUnlessEmpty(content, "variable", declared)
	setUnlessEmpty(content, "locals", locals)
	addJSON(g.files, tfconfig.LocalsFile, content)
}
