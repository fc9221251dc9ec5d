package rollout

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Each of these finds a plan that is valid for Terraform, and that pairs a configuration with the wrong state.

// checkSameSource protects a state from a copied deployment file that has kept the original's name.
func (r *Rollout) checkSameSource(u *unit) error {
	entry, planned := r.history.entries[u.ID], u.result.Plan
	deletes := planned.Count(plan.Delete)
	if entry.Source == "" || entry.Source == r.sourceOf(u) || deletes == 0 || u.origin != nil {
		return nil
	}
	if deletes < planned.Existing || r.destroying() || u.Settings.Reconfigure {
		u.Warnf("its state was made from %s, and its source is now %s", entry.Source, r.sourceOf(u))
		return nil
	}
	return inDoubt("its state in %s was made from %s, and the plan from %s keeps none of it; "+
		"if this file is a copy, give it a name of its own, and otherwise set init_reconfigure", u.result.Address, entry.Source, r.sourceOf(u))
}

// checkNoWorkspaceByHand serves a stack with an empty state, whose folder a person may have applied in a workspace.
func (r *Rollout) checkNoWorkspaceByHand(u *unit) error {
	if u.NamesWorkspace || r.destroying() {
		return nil
	}
	name := stack.SelectedWorkspace(filepath.Join(u.sources.Home(), ".terraform"))
	states := filepath.Join(u.sources.Home(), "terraform.tfstate.d")
	workspaces, _ := os.ReadDir(states) // most folders have none
	for _, workspace := range workspaces {
		if name == terraform.DefaultWorkspace && readLocalState(filepath.Join(states, workspace.Name(), "terraform.tfstate")).Resources > 0 {
			name = workspace.Name()
		}
	}
	if name == terraform.DefaultWorkspace {
		return nil
	}
	return inDoubt("its state is empty, and its folder was used by hand in the workspace %q; set workspace: %[1]s, or workspace: default", name)
}

// likenessTo says why the stack, whose state is empty, may be the one that an orphan's entry tells of.
func (r *Rollout) likenessTo(orphan ledger.Entry, u *unit) string {
	_, err := os.Stat(filepath.Join(r.deployment.Base, orphan.Source))
	isFolder := !strings.Contains(orphan.Source, "//") && !strings.Contains(orphan.Source, " + ")
	switch {
	case orphan.Source == "":
		return "may have the same source"
	case orphan.Source == r.sourceOf(u):
		return "has the same source"
	case isFolder && err != nil && u.result.Plan != nil && u.result.Plan.Growth() == orphan.Resources:
		return "has lost its folder, is as large as this one,"
	}
	return ""
}

// warnOfStateOnDisk serves a stack that another agent has started anew in a backend, while its first state lay here.
func (r *Rollout) warnOfStateOnDisk(u *unit) {
	for _, path := range r.statesOnDisk(u) {
		if count := readLocalState(path).Resources; count > 0 && u.backend.kind != local {
			u.Warnf("there is another state of it in %s, with %d resources that nothing tracks; move that file away once nothing in it is needed", path, count)
		}
	}
}
