package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// State is the outline of a state.
type State struct {
	Lineage string
	Serial  uint64
	// Resources counts the managed resources, and not data sources.
	Resources, Outputs int

	// content is a digest of the resources.
	content string
}

// Continues reports whether the state is earlier, or a later version of it. A backend may give a pushed state a new lineage.
func (s State) Continues(earlier State) bool {
	return s.content == earlier.content || s.Lineage == earlier.Lineage && s.Serial >= earlier.Serial
}

// Empty reports whether the state holds nothing that could be lost.
func (s State) Empty() bool { return s.Resources+s.Outputs == 0 }

// ParseState reads the JSON of a state.
func ParseState(content []byte) State {
	fields := gjson.GetManyBytes(content, "lineage", "serial", `resources.#(mode=="managed")#.name|#`, "outputs|@keys|#")
	state := State{Lineage: fields[0].String(), Serial: fields[1].Uint(), Resources: int(fields[2].Int())}
	state.content = digest.OfValues(gjson.GetBytes(content, "resources.#.instances.#.attributes").Value())
	if gjson.GetBytes(content, "outputs").IsObject() {
		state.Outputs = int(fields[3].Int())
	}
	return state
}

// State reads the state, without creating its workspace.
func (s *Stack) State(ctx context.Context) (state State, err error) {
	local, err := s.LocalState()
	if err != nil {
		return State{}, err
	}
	if local != "" {
		content, err := os.ReadFile(local)
		if errors.Is(err, fs.ErrNotExist) {
			return State{}, nil
		}
		// Anything else is encrypted or damaged, and only Terraform can tell which.
		if err != nil || len(content) == 0 || gjson.ValidBytes(content) && gjson.GetBytes(content, "resources").Exists() {
			return ParseState(content), err
		}
	}
	err = s.retryAfterInit(ctx, func() error {
		exists, err := s.workspaceExists(ctx)
		if exists && err == nil {
			state, err = s.pullState(ctx, s.inWorkspace())
		}
		return err
	})
	return state, err
}

func (s *Stack) pullState(ctx context.Context, terraform engine.Program) (State, error) {
	run, err := terraform.Run(ctx, nil, append([]string{"state", "pull", "-no-color"}, s.inputs.earlyFlags...)...)
	return ParseState([]byte(run.Stdout)), withoutStdout(err)
}

// PushState writes a state file to the backend, and returns what is there afterwards. Terraform refuses to overwrite another state.
func (s *Stack) PushState(ctx context.Context, path string) (State, error) {
	args := slices.Concat([]string{"state", "push", "-no-color"}, s.lockFlags(), s.inputs.earlyFlags, []string{path})
	if _, err := s.inWorkspace().Run(ctx, nil, args...); err != nil {
		return State{}, err
	}
	return s.pullState(ctx, s.inWorkspace())
}

// ErrNoWorkspace is the answer to reading the outputs of a workspace that does not exist.
var ErrNoWorkspace = errors.New("there is no such workspace")

// Outputs reads the outputs that are in the state now.
func (s *Stack) Outputs(ctx context.Context) (outputs plan.Outputs, err error) {
	err = s.retryAfterInit(ctx, func() error {
		exists, err := s.workspaceExists(ctx)
		if err != nil {
			return err
		}
		if !exists {
			return fmt.Errorf("reading the outputs of workspace %q: %w", s.workspace, ErrNoWorkspace)
		}
		outputs, err = s.readOutputs(ctx)
		return err
	})
	return outputs, err
}

func (s *Stack) readOutputs(ctx context.Context) (plan.Outputs, error) {
	run, err := s.inWorkspace().Run(ctx, nil, slices.Concat([]string{"output", "-json", "-no-color"}, s.stateFlags(), s.inputs.earlyFlags)...)
	if err != nil {
		return nil, withoutStdout(err)
	}
	outputs, err := plan.ParseOutputs(run.Stdout)
	s.learnSecretOutputs(outputs)
	return outputs, err
}

func (s *Stack) learnSecretOutputs(outputs plan.Outputs) {
	for _, name := range outputs.Sensitive() {
		if !outputs[name].Stub {
			s.Secrets.Add(outputs[name].Value)
		}
	}
}

// DeclaredOutputs names the outputs in the configuration.
func (s *Stack) DeclaredOutputs() []string { return s.module.Outputs }

// OutputsOfFile reads the outputs in config.StateFile, with no project.
func OutputsOfFile(ctx context.Context, config Config, observer Observer) (plan.Outputs, error) {
	binary, err := engine.Find(config.Binary)
	if err != nil {
		return nil, err
	}
	empty, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return nil, err
	}
	s := &Stack{config: config, Observer: observer, module: &tfconfig.Module{}, private: empty, workspace: defaultWorkspace}
	defer s.Close()
	s.terraform = engine.Program{Path: binary, Dir: empty}.With("TF_DATA_DIR=" + empty)
	return s.readOutputs(ctx)
}
