package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Terraform applies a saved plan to the backend that the plan embeds, with the variables that it embeds,
// whatever the task says. So the task and the plan must agree.

const planAgain = "plan again, and approve the new plan"

// checkBinding returns the rest of a sentence that starts with the file's name.
func (s *Stack) checkBinding(planned *Planned) error {
	archive := planned.archive
	if archive == nil {
		s.Warn(fmt.Sprintf("%s is encrypted, remote or in an unknown format, so its backend, workspace and variables, "+
			"and whether it was made to destroy, were not checked against the task", planned.File))
		return nil
	}
	s.Secrets.AddCredentials(archive.Backend.Config)
	if archive.Workspace != s.workspace && archive.Workspace != s.fixedRemoteWorkspace() {
		return fmt.Errorf("was made for workspace %q, not %q; plan again with workspace: %s", archive.Workspace, s.workspace, s.workspace)
	}
	b, err := s.backend()
	if err != nil {
		return err
	}
	if archive.Backend.Type != b.Type {
		return fmt.Errorf("was made for the %s backend, not %s; %s", archive.Backend.Type, b.Type, planAgain)
	}
	if keys := differingSettings(archive.Backend.Config, b.Config); len(keys) > 0 {
		return fmt.Errorf("was made for another backend: its %s differs; %s", strings.Join(keys, " and "), planAgain)
	}
	for _, name := range slices.Sorted(maps.Keys(s.inputs.given)) {
		variable, declared := s.module.Variables[name]
		recorded, isRecorded := archive.Variables[name]
		if declared && !variable.Ephemeral && (!isRecorded || !variable.Same(s.inputs.given[name], recorded)) {
			return fmt.Errorf("was made with another value of variable %q; give the planned value, or %s", name, planAgain)
		}
	}
	if archive.Destroy && !s.config.Destroy {
		return errors.New("was made to destroy; apply it with state: absent")
	}
	return nil
}

// differingSettings leaves out credentials, which rotate, and say nothing of where the state is.
func differingSettings(planned, current map[string]any) (keys []string) {
	all := map[string]any{}
	maps.Copy(all, planned)
	maps.Copy(all, current)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		// A connection string holds the address too.
		rotates := secret.IsCredential(key) && key != "conn_str"
		if !rotates && !reflect.DeepEqual(planned[key], current[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

// CheckFresh refuses a saved plan if the state is no longer the one that it starts from.
func (s *Stack) CheckFresh(ctx context.Context, planned *Planned) error {
	if planned.archive == nil {
		return nil
	}
	state, err := s.State(ctx)
	if err != nil {
		return err
	}
	prior := ParseState(planned.archive.State)
	switch {
	case prior.Lineage == "" && state.Empty():
		return nil
	case prior.Lineage != "" && prior.Lineage != state.Lineage:
		return fmt.Errorf("%s was made from another state than the one found here; apply it where that state is, or %s", planned.File, planAgain)
	case prior.Serial != state.Serial || prior.Lineage == "":
		return fmt.Errorf("%s is stale: the state changed after it was made, so nothing was applied; %s", planned.File, planAgain)
	}
	return nil
}

// ApplySaved applies a plan from Load.
func (s *Stack) ApplySaved(ctx context.Context, planned *Planned) (Outcome, error) {
	local, err := s.LocalState()
	if err != nil {
		return Outcome{}, err
	}
	newWorkspace := local == "" && s.workspace != defaultWorkspace && planned.archive != nil && ParseState(planned.archive.State).Lineage == ""
	// Elsewhere Terraform's own check, under its lock, is enough, and ours would cost a process.
	if s.config.DryRun || local != "" || newWorkspace {
		if err := s.CheckFresh(ctx, planned); err != nil {
			return Outcome{Plan: planned}, err
		}
	}
	if newWorkspace && !s.config.DryRun {
		if err := s.createWorkspaceFor(ctx, planned); err != nil {
			return Outcome{Plan: planned}, err
		}
	}
	return s.Apply(ctx, planned)
}

// createWorkspaceFor serves a plan that starts from no state. Creating the workspace writes an empty one,
// with a lineage that Terraform would take for a change since the plan.
func (s *Stack) createWorkspaceFor(ctx context.Context, planned *Planned) error {
	state, err := s.pullState(ctx, s.inWorkspace())
	if err != nil || !state.Empty() {
		return err // Terraform finds the plan stale
	}
	content, err := planfile.WithStart(planned.content, state.Lineage, state.Serial)
	if err != nil {
		return err
	}
	planned.path, err = s.writePrivate(privatePlan, content)
	return err
}
