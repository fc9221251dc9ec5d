// Package stack is the life of one root module: init, plan, gate, apply.
//
// A project is what is known before Terraform starts. Its dataFolder keeps it initialised. A Connection reads and moves
// its state, and a Stack also plans and applies.
package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Stack is a root module that is ready to be planned. Close it after use.
type Stack struct{ *Connection }

// Open checks the configuration, and initialises the module if it needs that.
func Open(ctx context.Context, config Config, observer Observer) (*Stack, error) {
	c, err := newConnection(ctx, config, observer)
	if err == nil {
		err = c.workspace.requireNamed(c.config)
	}
	if err == nil {
		err = c.takePlannedUpgrade()
	}
	if err == nil {
		c.data.mayRepoint = !config.DryRun
		err = c.data.ensure(ctx)
	}
	if err == nil {
		err = requireLastingState(c)
	}
	if err != nil {
		defer c.Close()
		return nil, c.adviseCommand(err)
	}
	return &Stack{c}, nil
}

// ErrWillNotLast is in the refusal of a state within a build's folder.
var ErrWillNotLast = errors.New("which the next build may lack")

func requireLastingState(c *Connection) error {
	if c.config.BuildFolder == "" {
		return nil
	}
	local, err := c.localState()
	resolved, _ := filepath.EvalSymlinks(c.config.BuildFolder) // the project's path may have been resolved
	for _, folder := range []string{c.config.BuildFolder, resolved} {
		if within, _ := filepath.Rel(folder, local); local != "" && filepath.IsLocal(within) {
			return fmt.Errorf("the state would be in %s, %w; use a remote backend, or a path under tf_state_dir, "+
				"with TFGATE_STATE_DIR set to a folder that all agents share and that outlasts them", local, ErrWillNotLast)
		}
	}
	return err
}

// Outcome is what a run did, as far as it got.
type Outcome struct {
	// Plan is nil if there was none.
	Plan    *Planned
	Outputs plan.Outputs
	// Changed says that something was changed or, if nothing was applied, that something would be.
	Changed bool
	// Run is the last command that matters to the user, and Done the operations that it finished.
	Run  process.Run
	Done []terraform.Operation
	// Hosts holds the machines that were created or replaced, or would be.
	Hosts []NewHost
	// Resources counts those that exist afterwards, as far as the run can tell.
	Resources int
	// Unsaved is set if the backend would not take the state.
	Unsaved *Unsaved
}

// Plan makes a plan that can be saved or applied, and asks the gate.
func (s *Stack) Plan(ctx context.Context) (Outcome, error) {
	if err := refuseStubs(s.variables.given); err != nil {
		return Outcome{}, err
	}
	return s.judged(ctx, planner{s.Connection}.plan)
}

// Preview makes a plan that is only looked at, and asks the gate. Its variables may hold stubs.
func (s *Stack) Preview(ctx context.Context) (Outcome, error) {
	return s.judged(ctx, planner{s.Connection}.preview)
}

func (s *Stack) judged(ctx context.Context, makePlan func(context.Context) (*Planned, error)) (Outcome, error) {
	planned, err := makePlan(ctx)
	if err != nil {
		return Outcome{}, s.explain(err)
	}
	if err := s.checkProgram(ctx, planned); err != nil {
		return Outcome{}, err
	}
	if err := s.checkStranded(ctx, planned); err != nil {
		if !s.config.DryRun && planned.HasChanges {
			return Outcome{Plan: planned}, fmt.Errorf("nothing was applied, because %w", err)
		}
		s.Warnf("this plan may be wrong, and no change can be applied, because %v", err)
	}
	if err := (gate{s.project, planned}).judge(ctx); err != nil {
		return Outcome{Plan: planned}, err
	}
	return s.OutcomeOf(planned), nil
}

// OutcomeOf reports on a plan that is not applied. Until a destroy is, the outputs are still there.
func (s *Stack) OutcomeOf(planned *Planned) Outcome {
	outcome := Outcome{
		Plan:      planned,
		Outputs:   planned.Outputs,
		Changed:   planned.HasChanges,
		Run:       planned.run,
		Resources: planned.Existing,
	}
	outcome.Hosts = plannedHosts(planned)
	if s.config.Destroy {
		outcome.Outputs = planned.Present
	}
	return outcome
}

// Migrated reports whether init moved the state to another backend or, in a dry run, would have.
func (s *Stack) Migrated() bool { return s.data.last.migrated }

// Variables returns the variables that the run sets, directly or by a file.
func (p *project) Variables() map[string]any {
	values := maps.Clone(p.variables.given)
	maps.Copy(values, p.config.Furnishing.Variables)
	return values
}

// VariablesFile writes them to a private file, which is there until Close.
func (s *Stack) VariablesFile() (string, error) { return s.writeAllVariables() }

func (p *project) writeAllVariables() (string, error) {
	path := filepath.Join(p.private.dir, "all.tfvars.json")
	return path, writeValues(path, p.Variables())
}

// Shell is the folder and the environment in which plain `terraform` acts as we do.
func (s *Stack) Shell() process.Program {
	path := filepath.Dir(s.cli.Path) + ":" + s.config.Env["PATH"]
	return process.Program{
		Path: s.cli.Path,
		Dir:  s.config.Dir,
		Env:  s.config.Env.With("PATH="+path, "TF_DATA_DIR="+s.config.DataDir, "TF_WORKSPACE="+s.workspace.variable()),
	}
}
