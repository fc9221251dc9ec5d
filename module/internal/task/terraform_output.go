package task

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

type outputOptions struct {
	ProjectPath string `json:"project_path"`
	Name        string `json:"name"`
	Format      string `json:"format"`
	BinaryPath  string `json:"binary_path"`
	StateFile   string `json:"state_file"`
	Workspace   string `json:"workspace"`
	DataDir     string `json:"data_dir"`
	// OpenTofu needs those that the backend block uses.
	Variables     map[string]any `json:"variables"`
	BackendConfig map[string]any `json:"backend_config"`
}

func terraformOutput(ctx context.Context, call request) (ansible.Result, error) {
	var options outputOptions
	if err := call.Options(&options); err != nil {
		return nil, err
	}
	if options.Format == "raw" && options.Name == "" {
		return nil, errors.New(`format: raw needs the option "name"`)
	}
	outputs, declared, err := options.read(ctx, call.app)
	if err != nil {
		return nil, err
	}
	result := ansible.Result{"changed": false, "stubbed_outputs": outputs.Stubbed()}
	if options.Name == "" {
		result["outputs"] = outputs
		return result, nil
	}

	output, exists := outputs[options.Name]
	if known := slices.AppendSeq(declared, maps.Keys(outputs)); !slices.Contains(known, options.Name) {
		slices.Sort(known)
		return nil, fmt.Errorf(
			"there is no output %q%s",
			options.Name,
			suggest.Hint(options.Name, slices.Compact(known)),
		)
	}
	result["value"] = output.Value
	result["sensitive"] = output.Sensitive
	if !exists {
		return nil, fmt.Errorf("the state has no output %q: it is not applied yet, or is null; "+
			"to allow for that, leave name out and look in outputs", options.Name)
	}
	if options.Format == "raw" {
		if _, isPrimitive := output.Type.(string); !isPrimitive {
			return nil, fmt.Errorf(
				"format: raw takes a string, number or boolean, and output %q is none; use format: json",
				options.Name,
			)
		}
		result["value"] = fmt.Sprint(output.Value)
	}
	return result, nil
}

func (o outputOptions) read(ctx context.Context, a *app.App) (outputs plan.Outputs, declared []string, err error) {
	config := stack.Config{
		Settings:      stack.Settings{Workspace: o.Workspace},
		Dir:           o.ProjectPath,
		Binary:        o.BinaryPath,
		StateFile:     o.StateFile,
		DataDir:       o.DataDir,
		Variables:     o.Variables,
		BackendConfig: o.BackendConfig,
	}
	if o.StateFile != "" {
		config.StateFile, err = pathFrom(o.ProjectPath, o.StateFile)
		if err != nil {
			return nil, nil, err
		}
		if _, err := os.Stat(config.StateFile); err == nil {
			outputs, err = a.OutputsOfFile(ctx, o.BinaryPath, config.StateFile)
			return outputs, nil, err
		} else if !a.DryRun || o.ProjectPath == "" {
			return nil, nil, fmt.Errorf("state_file: %w", err)
		}
	}
	read, err := a.Outputs(ctx, app.Project{Config: config})
	if err != nil {
		return nil, nil, err
	}
	if a.DryRun {
		read.StubMissingOutputs()
	}
	return read.Stacks[0].Outputs.WithStubs(nil), read.DeclaredOutputs, nil
}
