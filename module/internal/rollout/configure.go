package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// configure generates a stack's files, and settles what the engine is given.
func (r *Rollout) configure(ctx context.Context, u *unit) (err error) {
	// A linked file may lie outside the stack.
	if u.folder.HasLinks() && !u.folder.Entered() {
		if err := u.folder.Enter(ctx); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, u.folder.Leave()) }()
	}
	if u.module, err = tfconfig.Load(u.folder.Dir); err != nil {
		return errors.New(u.folder.InSourceTerms(err.Error()))
	}
	if u.module.Files == 0 {
		return fmt.Errorf("%s holds no Terraform configuration (*.tf)", u.folder.Name("."))
	}
	cache, err := r.providerCache(u)
	if err != nil {
		return err
	}
	config := u.Config
	config.Dir, config.DataDir, config.Label = u.folder.Dir, ".terraform", "the stack"
	config.Binary, config.Destroy, config.Transient = cmp.Or(r.request.Binary, r.deployment.Binary), r.request.Destroy, r.request.Transient
	config.Env = append([]string{"TF_PLUGIN_CACHE_DIR=" + cache}, config.Env...)
	config.VariableFiles = slices.Concat(config.VariableFiles, u.folder.VariablesFile(u.Environment, u.Region))
	// A variable that stacks share reaches only those that declare it.
	config.Variables = maps.Clone(u.Variables)
	maps.DeleteFunc(config.Variables, func(name string, _ any) bool { return !u.declares(name) })
	config.FilesOverrideQuietly, config.AfterInit = true, u.folder.RestoreModulePaths
	u.config = config

	if u.SkipUnconfigured && len(config.VariableFiles) == 0 && !u.Configured {
		u.result.Status, u.result.Message = Skipped, "has no variables for this environment"
		return nil
	}
	r.nameUnusedScripts(u)
	requirements, providers := map[string]any{}, map[string]any{}
	for name, provider := range u.Providers {
		requirement := map[string]string{"source": provider.Source, "version": provider.Version}
		if maps.DeleteFunc(requirement, func(_, value string) bool { return value == "" }); len(requirement) > 0 {
			requirements[name] = requirement
		}
		if len(provider.Config) > 0 {
			providers[name] = provider.Config
		}
	}
	var locals []string
	for _, input := range u.Inputs {
		if input.Local {
			locals = append(locals, input.Name)
		}
	}
	return cmp.Or(u.folder.WriteProviders(requirements, providers), u.folder.WriteLocals(locals), r.configureBackend(u))
}

func (u *unit) declares(variable string) bool {
	_, declared := u.module.Variables[variable]
	return declared
}

func (u *unit) undeclared(variable string) string {
	return fmt.Sprintf("%s declares no variable %q%s", u.ID, variable, suggest.Hint(variable, slices.Collect(maps.Keys(u.module.Variables))))
}

func (r *Rollout) checkInputs(involved []*unit) error {
	for _, u := range involved {
		if !u.selected || u.result.Status == Skipped {
			continue
		}
		for _, input := range u.Inputs {
			switch from := r.byID[input.Stack]; {
			case !slices.Contains(from.module.Outputs, input.Output):
				return input.Node.Errorf("%s has no output %q%s", from.ID, input.Output, suggest.Hint(input.Output, from.module.Outputs))
			case from.result.Status == Skipped:
				return input.Node.Errorf("%s takes an output of %s, which is skipped", u.ID, from.ID)
			case !input.Local && !u.declares(input.Name):
				return input.Node.Errorf("%s", u.undeclared(input.Name))
			}
			for _, file := range u.config.VariableFiles {
				if !filepath.IsAbs(file) {
					file = filepath.Join(u.folder.Dir, file)
				}
				// The file would win, and the stack would keep an old value.
				if values, _ := tfconfig.ReadValues(file); values[variableOf(input)] != nil {
					return input.Node.Errorf("%s is an input of %s, and %s sets it too; remove one", input.Name, u.ID, filepath.Base(file))
				}
			}
		}
	}
	return nil
}

// checkVariables refuses a stack's own variable that it does not declare, and warns of a shared one that none does.
func (r *Rollout) checkVariables(involved []*unit) error {
	used := map[string]bool{}
	for _, u := range involved {
		for _, variable := range u.Required {
			if !u.declares(variable.Name) {
				return variable.Errorf("%s", u.undeclared(variable.Name))
			}
		}
		for name := range u.Variables {
			used[name] = used[name] || u.declares(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if !used[name] && len(r.request.Stacks) == 0 && name != "region" {
			r.Warn(fmt.Sprintf("no stack declares the variable %q", name))
		}
	}
	return nil
}
