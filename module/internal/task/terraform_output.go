package task

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/ansible"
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

func terraformOutput(ctx context.Context, call *ansible.Call) (ansible.Result, error) {
	var options outputOptions
	if err := call.Options(&options); err != nil {
		return nil, err
	}
	if options.Format == "raw" && options.Name == "" {
		return nil, errors.New(`format: raw needs the option "name"`)
	}
	outputs, declared, err := options.read(ctx, call)
	if err != nil && (!call.CheckMode || !errors.Is(err, stack.ErrNoWorkspace)) {
		return nil, err
	}
	if len(outputs) == 0 && call.CheckMode {
		// An earlier task of this dry run would have made them.
		outputs = plan.Outputs{}
		for _, name := range declared {
			outputs[name] = plan.Output{Value: plan.StubText, Type: "dynamic", Stub: true}
		}
	}
	result := ansible.Result{"changed": false, "stubbed_outputs": outputs.Stubbed()}
	if options.Name == "" {
		result["outputs"] = outputs
		return result, nil
	}

	output, exists := outputs[options.Name]
	if known := slices.AppendSeq(declared, maps.Keys(outputs)); !slices.Contains(known, options.Name) {
		slices.Sort(known)
		return nil, fmt.Errorf("there is no output %q%s", options.Name, suggest.Hint(options.Name, slices.Compact(known)))
	}
	result["value"] = output.Value
	if !exists {
		call.Warn(fmt.Sprintf("output %q is null, or was never applied", options.Name))
	} else if options.Format == "raw" {
		if _, isPrimitive := output.Type.(string); !isPrimitive {
			return nil, fmt.Errorf("format: raw takes a string, number or boolean, and output %q is none; use format: json", options.Name)
		}
		result["value"] = fmt.Sprint(output.Value)
	}
	return result, nil
}

func (o outputOptions) read(ctx context.Context, call *ansible.Call) (outputs plan.Outputs, declared []string, err error) {
	config := stack.Config{
		Dir: o.ProjectPath, Binary: o.BinaryPath, StateFile: o.StateFile, Workspace: o.Workspace, DataDir: o.DataDir,
		Variables: o.Variables, Init: stack.InitConfig{BackendConfig: o.BackendConfig}, DryRun: true, FollowSelection: true,
	}
	if o.StateFile != "" {
		// A state file is read apart from any project, whose backend would hide it.
		if !filepath.IsAbs(o.StateFile) {
			if config.StateFile, err = filepath.Abs(filepath.Join(o.ProjectPath, o.StateFile)); err != nil {
				return nil, nil, err
			}
		}
		if _, err := os.Stat(config.StateFile); err == nil {
			outputs, err = stack.OutputsOfFile(ctx, config, observer(call))
			return outputs, nil, err
		} else if !call.CheckMode || o.ProjectPath == "" {
			return nil, nil, fmt.Errorf("state_file: %w", err)
		}
	}
	s, err := stack.Open(ctx, config, observer(call))
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	outputs, err = s.Outputs(ctx)
	return outputs, s.DeclaredOutputs(), err
}
