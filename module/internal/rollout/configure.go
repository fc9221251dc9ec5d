package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// configure generates a stack's files, and settles what Terraform is given.
func (r *Rollout) configure(ctx context.Context, u *unit) (err error) {
	// A linked file may lie outside the stack.
	if u.folder.HasLinks() && !u.folder.Entered() {
		if err := u.folder.Enter(ctx); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, u.folder.Leave()) }()
	}
	cache, err := r.providerCache(u)
	if err != nil {
		return err
	}
	config := r.configIn(u, u.folder.Dir)
	config.Env, config.AfterInit = r.request.Base.Env.With("TF_PLUGIN_CACHE_DIR="+cache).With(u.Env...), u.folder.RestoreModulePaths
	// One that an earlier run made is not the user's word.
	if config.LockFile == stack.ReadOnly && !u.folder.Placed(stack.LockFile) {
		if err := os.RemoveAll(filepath.Join(u.folder.Dir, stack.LockFile)); err != nil {
			return err
		}
	}
	if err := r.followConventions(ctx, u, &config); err != nil {
		return err
	}
	if u.module, err = r.loadOwnModule(ctx, u, config); err != nil {
		return err
	}
	if err := r.adopt(u, config); err != nil || u.result.Status() == Skipped {
		return err
	}
	if u.selected {
		u.substitute = r.request.FindSubstitute(u.Definition, u.folder, r.destroying(), u.Warn)
	}
	if u.substitute != nil && config.IsGated() && (!r.destroying() || !u.Keep) {
		return fmt.Errorf("%s would run in Terraform's place, and the gate cannot judge a script; remove the script, or the stack's rules", u.substitute.Name)
	}
	if u.selected {
		if err := r.findHooks(u); err != nil {
			return err
		}
	}
	return cmp.Or(r.updateModules(u), r.generate(ctx, u), r.configureBackend(ctx, u))
}

// configureWhereItIs reads a stack in its source, for as long as it needs no work folder.
func (r *Rollout) configureWhereItIs(ctx context.Context, u *unit) (err error) {
	config := r.configIn(u, u.sources.Home())
	config.Env = config.Env.With(u.Env...)
	if err := r.followConventions(ctx, u, &config); err != nil {
		return err
	}
	// A work folder's errors name the user's own paths.
	if u.module, err = r.loadModule(ctx, config); err != nil || u.module.Files == 0 {
		return r.needFolder(ctx, u)
	}
	if err := r.adopt(u, config); err != nil || u.result.Status() == Skipped {
		return err
	}
	return r.configureBackend(ctx, u)
}

// needFolder gives the stack a work folder, if it has none yet.
func (r *Rollout) needFolder(ctx context.Context, u *unit) (err error) {
	if u.folder != nil {
		return nil
	}
	if u.folder, err = workdir.Open(ctx, r.rootOf(u.ID), u.sources, u.Warn); err != nil {
		return err
	}
	return r.configure(ctx, u)
}

func (r *Rollout) configIn(u *unit, dir string) stack.Config {
	config := r.request.Base
	config.Settings, config.Dir, config.DataDir, config.Label = u.Settings, dir, ".terraform", "the stack"
	config.ByHand = r.commandLine("exec") + " " + u.ID + " --"
	return config
}

// adopt completes the configuration with what the stack's own files say.
func (r *Rollout) adopt(u *unit, config stack.Config) error {
	rules, err := r.request.FindRules(config.Dir)
	if err != nil {
		return err
	}
	config.Forbid = slices.Concat(config.Forbid, rules)
	ownFiles := u.variablesFile(config.Dir)
	config.VariableFiles = slices.Concat(config.VariableFiles, ownFiles)
	// A variable that stacks share reaches only those that declare it.
	config.Variables = maps.Clone(u.Variables)
	maps.DeleteFunc(config.Variables, func(name string, _ any) bool { return !u.declares(name) })
	u.weighFiles(&config, ownFiles)
	u.config = config
	if u.isUnconfigured(ownFiles) {
		u.result.SetAside(Skipped, "has no variables for this environment")
	}
	return nil
}

// loadOwnModule reads the stack's own files, without those that we have generated.
func (r *Rollout) loadOwnModule(ctx context.Context, u *unit, config stack.Config) (*tfconfig.Module, error) {
	if err := u.folder.RemoveGenerated(); err != nil {
		return nil, err
	}
	module, err := r.loadModule(ctx, config)
	if err != nil {
		return nil, errors.New(u.folder.InSourceTerms(err.Error()))
	}
	return module, stack.RequireConfiguration(module, u.folder.Name("."))
}

func (r *Rollout) loadModule(ctx context.Context, config stack.Config) (*tfconfig.Module, error) {
	return tfconfig.Load(config.Dir, func() (bool, error) {
		release, err := r.releaseOf(ctx, config)
		return release.OpenTofu, err
	})
}

// releaseOf takes the newest OpenTofu for granted where no process may start, since that reads every file.
func (r *Rollout) releaseOf(ctx context.Context, config stack.Config) (terraform.Release, error) {
	if config.Releases == nil {
		return terraform.Release{OpenTofu: true, Version: "999.0.0"}, nil
	}
	return config.Release(ctx)
}

func (u *unit) isUnconfigured(ownFiles []string) bool {
	return u.SkipUnconfigured && len(u.Settings.VariableFiles)+len(ownFiles) == 0 && !u.Configured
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
		if !u.selected || u.result.Status() == Skipped {
			continue
		}
		for _, input := range u.Inputs {
			switch from := r.byID[input.Stack]; {
			case !slices.Contains(from.module.Outputs, input.Output):
				return input.Node.Errorf("%s has no output %q%s", from.ID, input.Output, suggest.Hint(input.Output, from.module.Outputs))
			case from.result.Status() == Skipped:
				return input.Node.Errorf("%s takes an output of %s, which is skipped", u.ID, from.ID)
			case !input.Local && !u.declares(input.Name):
				return input.Node.Errorf("%s", u.undeclared(input.Name))
			}
			for _, file := range u.config.VariableFiles {
				if !filepath.IsAbs(file) {
					file = filepath.Join(u.config.Dir, file)
				}
				// The file would win, and the stack would keep an old value.
				if values, _ := tfconfig.ReadVariables(file); values[variableOf(input)] != nil {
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
		for _, variable := range u.OwnVariables {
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
			r.Warnf("no stack declares the variable %q", name)
		}
	}
	return nil
}
