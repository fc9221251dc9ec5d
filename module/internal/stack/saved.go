package stack

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Export gives the plan as a later run can apply it, and the terms that it was made on.
func (s *Stack) Export(ctx context.Context, planned *Planned) ([]byte, bundle.Terms, error) {
	content, err := s.export(planned)
	if err != nil {
		return nil, bundle.Terms{}, fmt.Errorf("the plan cannot be saved: %w", err)
	}
	terms, err := s.termsOf(ctx, planned)
	return content, terms, err
}

func (s *Stack) termsOf(ctx context.Context, planned *Planned) (bundle.Terms, error) {
	recorded, err := s.recordedBackend()
	if err != nil {
		return bundle.Terms{}, err
	}
	address, _ := s.Address() // the backend has just been read
	asked := s.flags.asked()
	terms := bundle.Terms{
		Address: address.Name, Backend: planfile.Backend{Type: recorded.Type, Config: secret.Public(recorded.Config)},
		Workspace: s.workspace.name, Destroy: s.config.Destroy, Targets: asked["target"], Replace: asked["replace"],
		Refreshed: planned.refreshed,
	}
	if planned.archive != nil || s.workspace.onServer {
		return terms, nil
	}
	state, err := s.State(ctx)
	terms.Start = &bundle.Start{Lineage: state.Lineage, Serial: state.Serial}
	return terms, err
}

func (s *Stack) export(planned *Planned) ([]byte, error) {
	switch {
	case planned.Opaque:
		return nil, errors.New(
			"the backend does not hand over its plans; use a cloud block, which does, or leave out plan_file",
		)
	case s.Migrated() && s.config.DryRun:
		return nil, errors.New("the state has yet to move to the new backend; run the migration first")
	case s.spared == nil || s.spared.standIn == nil:
		return planned.content, nil
	case planned.archive == nil:
		return nil, fmt.Errorf(
			"it is encrypted, and workspace %q does not exist; plan outside check mode, which creates it",
			s.workspace.name,
		)
	}
	b, err := s.recordedBackend()
	if err != nil {
		return nil, err
	}
	return planfile.WithBackend(planned.content, b.Backend, s.workspace.name)
}

// Load proves that a saved plan was made for this run, and asks the gate.
func (s *Stack) Load(ctx context.Context, saved bundle.Plan) (*Planned, error) {
	if planfile.CutShort(saved.Content) {
		return nil, fmt.Errorf(
			"%s cannot be read as a plan: it is cut short at %d bytes; copy it again, or plan again",
			saved.File,
			len(saved.Content),
		)
	}
	planned := &Planned{
		Plan: &plan.Plan{
			Text: saved.Text,
		},
		File:    saved.File,
		Digest:  saved.Digest,
		Stored:  terraform.State{Sealed: true},
		content: saved.Content,
	}
	planned.archive, _ = planfile.Read(planned.content) // bind warns, and Terraform says if it is no plan at all
	planned.refreshed = saved.Terms != nil && saved.Terms.Refreshed
	// Before `show`, which would use the plan's own backend.
	bound := binding{s.Connection, planned, saved.Terms}
	planned.sparesWorkspace = true
	if err := bound.bind(); err != nil {
		return nil, fmt.Errorf("%s %w", saved.File, err)
	}
	lockFile := s.config.PlannedLockFile
	if planned.archive != nil {
		lockFile = planned.archive.LockFile
	}
	if err := s.adoptProviders(ctx, lockFile); err != nil {
		return nil, err
	}
	if err := (planner{s.Connection}).describe(ctx, planned); err != nil {
		return nil, fmt.Errorf("%s cannot be read as a plan for this project: %w", saved.File, err)
	}
	if err := bound.bindShown(); err != nil {
		return nil, fmt.Errorf("%s %w", saved.File, err)
	}
	if s.config.Destroy {
		if err := planned.OnlyRemoves(); err != nil {
			return planned, fmt.Errorf(
				"%s is no plan to destroy: %w; apply it with state: present, or plan again with destroy: true",
				saved.File,
				err,
			)
		}
	}
	if err := s.checkStranded(ctx, planned); err != nil {
		return planned, fmt.Errorf("nothing was applied, because %w", err)
	}
	return planned, (gate{s.project, planned}).judge(ctx)
}

// fitsInstallation is true if the program and the providers are those that made the plan.
func (p planner) fitsInstallation(ctx context.Context, planned *Planned) bool {
	release, err := p.config.Release(ctx)
	if err != nil || planned.archive == nil || release.Version != planned.archive.Version {
		return false
	}
	lockFile := p.config.lockFile()
	providers := tfconfig.LockedVersions(planned.archive.LockFile)
	for address, version := range providers {
		installed := filepath.Join(p.config.DataDir, "providers", address, version, runtime.GOOS+"_"+runtime.GOARCH)
		if !tree.IsDir(installed) {
			return false
		}
	}
	return len(providers)+len(lockFile) == 0 || tfconfig.SameLocks(lockFile, planned.archive.LockFile)
}

func (p planner) describe(ctx context.Context, planned *Planned) error {
	// Otherwise even a plan that looks empty is shown, so that Terraform says if it cannot apply it.
	if planned.Text != "" && p.fitsInstallation(ctx, planned) && p.readChanges(ctx, planned) {
		planned.run.Stdout = planned.Text
		return p.readArchive(planned)
	}
	path, err := p.private.write(privatePlan, planned.content)
	if err != nil {
		return err
	}
	err = p.withInit(ctx, func() error {
		if p.config.DryRun {
			if err := p.spareWorkspace(ctx); err != nil {
				return err
			}
		}
		if err := p.show(ctx, planned, path); err != nil {
			return err
		}
		return p.readArchive(planned)
	})
	if err != nil || planned.Text != "" {
		return err
	}
	planned.run, err = p.inWorkspace().ShowPlan(ctx, path, p.flags.color()...)
	planned.Text = terraform.PlanText(planned.run.Stdout)
	return err
}

// CheckFresh refuses a saved plan if state is no longer the one that it starts from.
func (p *Planned) CheckFresh(state terraform.State) error {
	switch prior := p.Stored; {
	case prior.Sealed, prior.Lineage == "" && state.Empty():
		return nil
	case prior.Lineage != "" && prior.Lineage != state.Lineage:
		return fmt.Errorf(
			"%s was made from another state than the one found here; apply it where that state is, or %s",
			p.File,
			planAgain,
		)
	case prior.Serial != state.Serial || prior.Lineage == "":
		return fmt.Errorf(
			"%s is stale: the state changed after it was made, so nothing was applied; %s",
			p.File,
			planAgain,
		)
	}
	return nil
}

// ApplySaved applies a plan from Load.
func (s *Stack) ApplySaved(ctx context.Context, planned *Planned) (Outcome, error) {
	local, err := s.localState()
	if err != nil {
		return Outcome{}, err
	}
	// Terraform's own check, under its lock, passes over a state that is empty on either side in some releases.
	// Where it is enough, ours would cost a process.
	isChecked := planned.Stored.Lineage != "" && (terraform.Release{Version: planned.Version}).AtLeast("1.5.0")
	if !planned.Stored.Sealed && (local != "" || !isChecked) {
		state, err := s.State(ctx)
		if err == nil {
			err = planned.CheckFresh(state)
		}
		if err != nil {
			return Outcome{Plan: planned}, err
		}
	}
	outcome, err := s.Apply(ctx, planned)
	return outcome, s.markIfSpent(ctx, outcome, err)
}

// createWorkspaceFor serves a plan that starts from no state. Creating the workspace writes an empty one,
// with a lineage that Terraform would take for a change since the plan.
func (s *Stack) createWorkspaceFor(ctx context.Context, planned *Planned) error {
	local, err := s.localState()
	isNew := planned.sparesWorkspace && planned.archive != nil && planned.Stored.Lineage == ""
	if err != nil || local != "" || s.workspace.isDefault() || !isNew {
		return err
	}
	state, err := s.inWorkspace().PullState(ctx)
	if err != nil || !state.Empty() {
		return err // Terraform finds the plan stale
	}
	planned.content, err = planfile.WithStart(planned.content, state.Lineage, state.Serial)
	return err
}
