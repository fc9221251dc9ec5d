package tracking

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Each of these finds a plan that is valid for Terraform, and that pairs a configuration with the wrong state.

// CheckPlan holds a plan against what the ledger knows.
func (s *Stack) CheckPlan(planned *stack.Planned) error {
	onlyPreviews := s.origin != nil && s.origin.pending == ""
	if planned.OnEmptyState() && !onlyPreviews {
		if err := s.checkEmpty(planned.Stored, planned); err != nil {
			return err
		}
		if err := s.checkNoWorkspaceByHand(); err != nil {
			return err
		}
	}
	return s.checkSameSource(planned)
}

// CheckEmpty refuses an empty state that should not be empty.
func (s *Stack) CheckEmpty(state terraform.State) error { return s.checkEmpty(state, nil) }

func (s *Stack) checkEmpty(state terraform.State, planned *stack.Planned) error {
	entry := s.Entry()
	// A state that was emptied by hand keeps its lineage.
	isAnother := !state.Sealed && (state.Lineage == "" || entry.Lineage != "" && entry.Lineage != state.Lineage)
	switch {
	case entry.Resources == 0:
		if s.config.Migrate && entry.Address == "" && s.origin == nil {
			s.Warnf("init_migrate_state knows of no earlier state, so this plan starts a new one in %s; "+
				"if there is one, run once with the old backend settings on this agent first", s.Where())
		}
		return s.checkNoOrphanTwin(planned)
	// The stack's own check says how to push that.
	case !isAnother || tree.IsFile(filepath.Join(filepath.Dir(s.config.DataDir), workdir.ErroredState)):
		return nil
	case s.Settings.Reconfigure:
		if entry.Address == s.history.Portable(s.Where()) {
			s.Warnf("its state in %s is gone, and init_reconfigure starts a new one; nothing tracks its %d resources any more",
				s.Where(), entry.Resources)
		}
		return nil
	}
	return inDoubt("there is no state in %s, and the ledger says that the stack had %d resources in %s on %s; "+
		"put the state back, or set init_reconfigure to start a new one",
		s.Where(), entry.Resources, s.history.absolute(entry.Address), entry.Time.Format(time.DateOnly))
}

// CheckRead refuses a state that is only read, and that should be there and is not.
func (s *Stack) CheckRead(state terraform.State) error {
	if state.Empty() {
		if err := s.CheckEmpty(state); err != nil {
			return err
		}
	}
	if s.Entry().Lineage != "" && state.Lineage == "" && !s.Settings.Reconfigure {
		return inDoubt("there is no state in %s, and the ledger says that there was one; put it back, or apply the stack",
			s.Where())
	}
	return nil
}

// checkSameSource protects a state from a copied deployment file that has kept the original's name.
func (s *Stack) checkSameSource(planned *stack.Planned) error {
	entry := s.Entry()
	deletes := planned.Count(plan.Delete)
	if entry.Source == "" || entry.Source == s.Source || deletes == 0 || s.origin != nil {
		return nil
	}
	if deletes < planned.Existing || s.config.Destroy || s.Settings.Reconfigure {
		s.Warnf("its state was made from %s, and its source is now %s", entry.Source, s.Source)
		return nil
	}
	return inDoubt("its state in %s was made from %s, and the plan from %s keeps none of it; "+
		"if this file is a copy, give it a name of its own, and otherwise set init_reconfigure",
		s.Where(), entry.Source, s.Source)
}

// checkNoStateByHand protects a project that was run by hand before: a new state would create everything again.
func (s *Stack) checkNoStateByHand() error {
	isLocal := s.Backend.Kind == local
	if !isLocal && s.module.Backend != "" {
		return nil
	}
	byHand := localFolder(s.home, s.Backend.Workspace).Address.Name
	switch {
	case readLocalState(byHand).Content == nil || isLocal && readLocalState(s.Address.Name).Content != nil:
		return nil
	case isLocal:
		return fmt.Errorf("there is state in %s, and this stack keeps its state in %s; move the file there",
			byHand, s.Address.Name)
	}
	return fmt.Errorf("there is state in %s, and this stack keeps its state in %s; "+
		"move the state there, and then the file away", byHand, s.Backend.Kind)
}

// checkNoWorkspaceByHand serves a stack with an empty state, whose folder a person may have applied in a workspace.
func (s *Stack) checkNoWorkspaceByHand() error {
	if s.NamesWorkspace || s.config.Destroy {
		return nil
	}
	name := stack.SelectedWorkspace(filepath.Join(s.home, workdir.DataDir))
	workspaces, _ := os.ReadDir(filepath.Join(s.home, "terraform.tfstate.d")) // most folders have none
	for _, workspace := range workspaces {
		state := readLocalState(localFolder(s.home, workspace.Name()).Address.Name)
		if name == terraform.DefaultWorkspace && state.Resources > 0 {
			name = workspace.Name()
		}
	}
	if name == terraform.DefaultWorkspace {
		return nil
	}
	return inDoubt("its state is empty, and its folder was used by hand in the workspace %q; "+
		"set workspace: %[1]s, or workspace: default", name)
}

// checkNoOrphanTwin refuses to create again what an orphan may have: a stack that was renamed, or moved into an
// environment. planned may be nil.
func (s *Stack) checkNoOrphanTwin(planned *stack.Planned) error {
	if s.config.Destroy {
		return nil
	}
	for _, id := range s.history.orphanIDs() {
		if likeness := s.likenessTo(s.history.entries[id], planned); likeness != "" {
			return inDoubt("its state is empty, and the removed stack %s %s and still has resources; "+
				"if it is the same stack, set moved_from: %[1]s, and otherwise add forget: [%[1]s] at the top of the file",
				id, likeness)
		}
	}
	return nil
}

// likenessTo says why the stack, whose state is empty, may be the one that an orphan's entry tells of.
func (s *Stack) likenessTo(orphan ledger.Entry, planned *stack.Planned) string {
	isFolder := !strings.Contains(orphan.Source, "//") && !strings.Contains(orphan.Source, " + ")
	isLost := isFolder && !tree.Exists(filepath.Join(s.history.deployment.Base, orphan.Source))
	switch {
	case orphan.Source == "":
		return "may have the same source"
	case orphan.Source == s.Source:
		return "has the same source"
	case isLost && planned != nil && planned.Growth() == orphan.Resources:
		return "has lost its folder, is as large as this one,"
	}
	return ""
}

// warnOfStateOnDisk serves a stack that another agent has started anew in a backend, while its first state lay here.
func (s *Stack) warnOfStateOnDisk() {
	if s.Backend.Kind == local {
		return
	}
	for _, path := range s.statesOnDisk() {
		if count := readLocalState(path).Resources; count > 0 {
			s.Warnf("there is another state of it in %s, with %d resources that nothing tracks; "+
				"move that file away once nothing in it is needed", path, count)
		}
	}
}
