package task

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/dialect"
	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state"
	tf "github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// queries are no modules: the lookups and the inventory plugins make them, with options that Ansible has checked.
var queries = map[string]module{
	"_stack_output":       stackOutput,
	"_jinja_context":      jinjaContext,
	"_unused_variables":   unusedVariables,
	"_stacks":             stacksInventory,
	"_terraform_state":    stateInventory,
	"_terraform_provider": providerInventory,
}

func jinjaContext(_ context.Context, r request) (ansible.Result, error) {
	var o struct {
		dialect.ToolOptions
		Src, Text string
	}
	err := r.Options(&o)
	setting := r.app.Setting(o.Src, app.Reading{ToolOptions: o.ToolOptions}, app.Deployment{})
	return ansible.Result{"context": dialect.JinjaContext(o.Src, o.Text, setting)}, err
}

func stackOutput(ctx context.Context, r request) (ansible.Result, error) {
	var o struct {
		deploymentOptions
		References []string
	}
	if err := r.Options(&o); err != nil {
		return nil, err
	}
	target, err := o.load(r)
	if err != nil {
		return nil, err
	}
	outputs, err := r.app.StackOutputs(ctx, target, o.References)
	values := []any{}
	for _, output := range outputs {
		values = append(values, output.Value)
	}
	return ansible.Result{"values": values}, err
}

func stacksInventory(ctx context.Context, r request) (ansible.Result, error) {
	var o struct {
		deploymentOptions
		Hosts             map[string][]string
		NameByEnvironment bool `json:"name_by_environment"`
	}
	if err := r.Options(&o); err != nil {
		return nil, fmt.Errorf("hosts must map each group to STACK.outputs.NAME, or to a list of those: %w", err)
	}
	target, err := o.load(r)
	if err != nil {
		return nil, err
	}
	found, err := r.app.Inventory(ctx, target, app.HostRules{Groups: o.Hosts, ByEnvironment: o.NameByEnvironment})
	return ansible.Result{"inventory": found}, err
}

func stateInventory(ctx context.Context, r request) (ansible.Result, error) {
	var o struct {
		inventory.StateRules
		Type       string         `json:"backend_type"`
		Config     map[string]any `json:"backend_config"`
		Files      []string       `json:"backend_config_files"`
		BinaryPath string         `json:"binary_path"`
		Workspace  string
	}
	if err := r.Options(&o); err != nil {
		return nil, err
	}
	if len(o.Config)+len(o.Files) == 0 {
		return nil, errors.New("backend_config or backend_config_files must say where the state is")
	}
	kind := strings.ToLower(o.Type)
	settings := map[string]any{}
	maps.Copy(settings, o.Config)
	for _, file := range o.Files {
		if kind == "cloud" {
			break
		}
		values, err := tfconfig.ReadSettings(file)
		if err != nil {
			return nil, fmt.Errorf("backend_config_files: %w", err)
		}
		maps.Copy(settings, values)
	}
	if kind == tf.LocalBackend && settings["workspace_dir"] == nil {
		settings["workspace_dir"] = filepath.Join(filepath.Dir(fmt.Sprint(settings["path"])), "terraform.tfstate.d")
	}
	content, err := r.app.StateIn(ctx, o.BinaryPath, state.NewPlace(kind, o.Workspace, settings, r.app.Env))
	if err != nil {
		return nil, err
	}
	found, err := o.OfState(content, r.Warn)
	return ansible.Result{"inventory": found}, err
}

func providerInventory(ctx context.Context, r request) (ansible.Result, error) {
	var o struct {
		Projects     []string `json:"project_path"`
		StateFile    string   `json:"state_file"`
		ChildModules bool     `json:"search_child_modules"`
		BinaryPath   string   `json:"binary_path"`
		Workspace    string
	}
	if err := r.Options(&o); err != nil {
		return nil, err
	}
	found := inventory.New()
	for _, dir := range o.Projects {
		content, err := r.stateOf(
			ctx,
			stack.Config{Settings: stack.Settings{Workspace: o.Workspace}, Dir: dir, Binary: o.BinaryPath},
			o.StateFile,
		)
		if err == nil {
			err = found.AddDeclared(content, dir, o.ChildModules, r.Warn)
		}
		if err != nil {
			return nil, err
		}
	}
	return ansible.Result{"inventory": found}, nil
}

// stateOf reads file, if there is one, in place of the project's backend.
func (r request) stateOf(ctx context.Context, config stack.Config, file string) ([]byte, error) {
	if file == "" {
		return r.app.StateOf(ctx, app.Project{Config: config})
	}
	path, err := pathFrom(config.Dir, file)
	if err != nil {
		return nil, err
	}
	return r.app.StateIn(ctx, "", state.InFile(path))
}
