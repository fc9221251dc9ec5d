package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// configure reads a stack's own files, and works out what Terraform is given.
func configure(ctx context.Context, n *node) error {
	dir, err := n.site.readableDir(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(n.Generate)) {
		if n.site.sources.Has(name) {
			return fmt.Errorf(
				"generate would overwrite %s; remove one, or set overlay: true to replace it in a copy",
				n.site.label(name),
			)
		}
	}
	n.config, err = configOf(ctx, n, dir)
	if err != nil {
		return err
	}
	// A check reads a folder once, however many stacks share it.
	module := n.module
	if !n.isOutlined || n.run.Base.Releases != nil || module.Dir != dir {
		module, err = n.config.LoadModule(ctx)
	}
	if err != nil {
		return errors.New(n.site.sources.Reword(err.Error(), dir))
	}
	n.module = module
	if err := stack.RequireConfiguration(module, n.site.label(".")); err != nil {
		return err
	}
	if err := addOwnFiles(n); err != nil || n.isUnconfigured {
		return err
	}
	if n.isSelected {
		n.scripts, err = findScripts(n, dir)
		if err != nil {
			return err
		}
	}
	if err := n.tracked.Configure(ctx, module, n.config, n.site.home()); err != nil {
		return err
	}
	n.site.generated, err = generate(ctx, n)
	return err
}

func configOf(ctx context.Context, n *node, dir string) (stack.Config, error) {
	config := n.run.Base
	config.Settings = n.Settings
	config.Destroy = n.destroys()
	config.Dir = dir
	config.Generate = n.Generate
	config.VariablesAsText = n.VariablesAsText
	config.DataDir = n.site.dataDir()
	config.Label = "the stack"
	config.RuleElsewhere = n.ruleElsewhere
	config.ByHand = n.run.commandLine("exec") + " " + n.ID + " --"
	cache, err := providerCache(n)
	if err != nil {
		return config, err
	}
	config.Env = config.Env.With("TF_PLUGIN_CACHE_DIR="+cache, "TF_DATA_DIR=").With(n.Env...)
	if inherited := config.Env["TF_WORKSPACE"]; inherited != "" && inherited != config.Workspace && n.isSelected {
		return config, stack.InheritedWorkspaceError(inherited, config.Workspace)
	}
	config.Env = config.Env.With("TF_WORKSPACE=")
	config, err = config.WithProgram(ctx)
	if err != nil {
		return config, err
	}
	if n.Role != nil {
		config.Env, err = n.run.roles.Assume(config.Env, n.Role)
		if err != nil {
			return config, err
		}
	}
	if n.TerraformVersion == "" || config.Releases == nil {
		return config, nil
	}
	installed := filepath.Join(config.Env["HOME"], ".tfenv", "versions", n.TerraformVersion, "terraform")
	if tree.IsFile(installed) {
		config.Binary = installed
	}
	release, err := config.Release(ctx)
	if err == nil && release.Version != n.TerraformVersion {
		err = fmt.Errorf("it asks for Terraform %s, and this is %s; install that as %s, or set binary_path",
			n.TerraformVersion, release.Version, installed)
	}
	return config, err
}

// providerCache returns the folder that keeps the stack's providers between runs.
// A stack with a versions file has one of its own, so that dropping it pulls nothing from under another run.
func providerCache(n *node) (string, error) {
	s := n.site
	if n.VersionsFile == "" {
		return n.run.Base.Env["TF_PLUGIN_CACHE_DIR"], nil
	}
	if !s.sources.Has(n.VersionsFile) {
		return "", fmt.Errorf("versions_file: the sources have no file %s", n.VersionsFile)
	}
	cache := filepath.Join(s.root, "providers", digest.Of(s.sources.Original(n.VersionsFile)))
	if tree.IsDir(cache) {
		return cache, nil
	}
	if err := s.openCopy(); err != nil {
		return "", err
	}
	outdated := []string{filepath.Dir(cache), filepath.Join(s.dataDir(), "providers")}
	if !s.sources.Has(workdir.LockFile) {
		outdated = append(outdated, s.keptLockFile())
	}
	for _, path := range outdated {
		if err := os.RemoveAll(path); err != nil {
			return "", err
		}
	}
	return cache, os.MkdirAll(cache, 0o700)
}

// addOwnFiles completes the configuration with the rules and the variables in the stack's folder.
func addOwnFiles(n *node) error {
	rules, err := n.run.FindRules(n.config.Dir)
	if err != nil {
		return err
	}
	n.config.Forbid = slices.Concat(n.config.Forbid, rules)
	ownFiles := variablesFile(n.Definition, n.config.Dir)
	n.config.VariableFiles = slices.Concat(n.config.VariableFiles, ownFiles)
	n.config.Variables = declaredVariables(n)
	// A hook may yet declare one.
	if n.VariablesAsText {
		n.config.Variables = n.Variables
	}
	n.config.Env = n.config.Env.With(fallbackVariables(n)...)
	if err := weighFiles(n, ownFiles); err != nil {
		return err
	}
	n.isUnconfigured = isUnconfigured(n.Definition, ownFiles)
	if n.isUnconfigured {
		n.result.SetAside(Skipped, "has no variables for this environment")
	}
	return nil
}

// fallbackVariables travel as TF_VAR_, which every other way to set a variable beats.
func fallbackVariables(n *node) (entries []string) {
	for name, value := range n.FallbackVariables {
		if declares(n, name) && !n.module.Variables[name].HasDefault && n.config.Env["TF_VAR_"+name] == "" {
			entries = append(entries, fmt.Sprint("TF_VAR_", name, "=", value))
		}
	}
	return entries
}

// declaredVariables leaves out each variable that stacks share, and that this one does not declare.
func declaredVariables(n *node) map[string]any { return declaredIn(n.module, n.Definition) }

func declaredIn(module *tfconfig.Module, d *deployment.Definition) map[string]any {
	variables := maps.Clone(d.Variables)
	maps.DeleteFunc(variables, func(name string, _ any) bool {
		_, isDeclared := module.Variables[name]
		return !isDeclared
	})
	return variables
}

func declares(n *node, variable string) bool {
	_, isDeclared := n.module.Variables[variable]
	return isDeclared
}

func variablesFile(d *deployment.Definition, dir string) []string {
	if !d.LooksUp(deployment.VariablesFile) {
		return nil
	}
	return workdir.VariablesFile(dir, d.Environment, d.Region)
}

func isUnconfigured(d *deployment.Definition, ownFiles []string) bool {
	return d.SkipUnconfigured && len(d.Settings.VariableFiles)+len(ownFiles) == 0 && !d.Configured
}
