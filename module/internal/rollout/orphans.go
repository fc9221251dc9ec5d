package rollout

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// An orphan is a stack that has resources, and is no longer in the file. Nothing destroys it.

var stateInStateDir = regexp.MustCompile(`^(\w[\w-]*(?:/\w[\w-]*)??)/(?:workspaces/[^/]+/)?terraform\.tfstate$`)

// addStatesOnDisk adds what the ledger does not know, as after tfgate 1.0, and corrects it where a file knows better.
func (r *Rollout) addStatesOnDisk() {
	entries, inUse := r.history.entries, map[string]bool{}
	for _, u := range r.units {
		inUse[u.Backend.LocalDir], inUse[filepath.Dir(u.address.Name)] = true, true
	}
	dir := filepath.Join(r.deployment.StateDir, r.deployment.Name)
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		match := stateInStateDir.FindStringSubmatch(name)
		if match == nil || r.byID[match[1]] != nil || inUse[filepath.Join(dir, match[1])] || inUse[filepath.Dir(filepath.Join(dir, name))] {
			return nil
		}
		if _, isKnown := entries[match[1]]; !isKnown {
			entries[match[1]] = ledger.Entry{Address: r.portable(filepath.Join(dir, name)), Backend: ledger.Backend{Type: local}, Resources: 1}
		}
		return nil
	})
	for id, entry := range entries {
		if entry.Backend.Type != local || entry.Resources == 0 || r.byID[id] != nil {
			continue
		}
		if state := readLocalState(r.absolute(entry.Address)); state.Content != nil && !state.Sealed {
			entry.Resources = state.Resources
			entries[id] = entry
		} else if state.Content == nil && entry.Revision == 0 {
			delete(entries, id)
		}
	}
}

// statesOnDisk lists the files in state_dir that would hold the stack's state, if it had no backend or no workspace.
func (r *Rollout) statesOnDisk(u *unit) (paths []string) {
	for _, dir := range []string{u.Backend.LocalDir, filepath.Join(r.deployment.StateDir, r.deployment.Name, u.ID)} {
		settings := map[string]any{"path": filepath.Join(dir, "terraform.tfstate"), "workspace_dir": filepath.Join(dir, "workspaces")}
		for _, workspace := range []string{u.backend.workspace, terraform.DefaultWorkspace} {
			paths = append(paths, terraform.AddressOf(local, settings, workspace, nil).Name)
		}
	}
	return slices.Compact(paths)
}

// formerID is the id whose state moved_from gives the stack, unless that has been moved.
func (r *Rollout) formerID(u *unit) string {
	candidates := slices.DeleteFunc(u.FormerIDs(), func(id string) bool { return r.byID[id] != nil })
	for _, id := range candidates {
		if r.history.entries[id].Resources > 0 {
			return id
		}
	}
	// With no record of either, the state may still be in the backend.
	for _, id := range append(candidates, u.ID) {
		if _, isKnown := r.history.entries[id]; isKnown || len(candidates) == 0 {
			return ""
		}
	}
	return candidates[0]
}

// findSuccessors pairs former ids with the stacks that have their states: by moved_from, or by having the same address.
func (r *Rollout) findSuccessors() error {
	successors := map[string]*unit{}
	r.history.successors = successors
	for _, u := range r.units {
		id := r.formerID(u)
		if id == "" || r.history.entries[u.ID].Resources > 0 {
			continue
		}
		if other := successors[id]; other != nil {
			return u.Node.Errorf("%s and %s are both moved from %s; set moved_from under environments.ENV.stacks.%s for the one that is",
				other.ID, u.ID, id, u.Name)
		}
		if successors[id] = u; u.folder != nil {
			if err := u.folder.Inherit(r.rootOf(id)); err != nil {
				return err
			}
		}
	}
	for _, id := range r.orphans() {
		for _, u := range r.units {
			switch entry := r.history.entries[id]; {
			case entry.Address != r.portable(u.address.Name):
			case entry.Source == r.sourceOf(u) || entry.Source == "":
				successors[id] = u
			case u.selected:
				return u.Node.Errorf("%s would take over the state of the removed stack %s, in %s, and destroy its resources; "+
					"give it an address of its own, or say moved_from: %[2]s", u.ID, id, u.address.Name)
			}
		}
	}
	return nil
}

func (r *Rollout) orphans() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(r.history.entries)) {
		if r.byID[id] == nil && r.history.entries[id].Resources > 0 && r.history.successors[id] == nil && !slices.Contains(r.deployment.Forget, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// orphanResults leaves out those of the environments that the run does not select.
func (r *Rollout) orphanResults() (results []Result) {
	for _, id := range r.orphans() {
		environment, _, _ := strings.Cut(id, "/")
		chosen := r.request.Environments
		if len(chosen) > 0 && slices.Contains(r.deployment.Environments, environment) && !slices.Contains(chosen, environment) {
			continue
		}
		entry := r.history.entries[id]
		result := Result{ID: id, Address: r.absolute(entry.Address)}
		result.SetAside(Orphaned, fmt.Sprintf("is not in the file, and has %d resources; put it back and destroy it, "+
			"name it in another stack's moved_from, or list it in forget", entry.Resources))
		r.Warnf("%s %s", id, result.Note)
		results = append(results, result)
	}
	return results
}

// checkNoOrphanTwin refuses to create again what an orphan may have: a stack that was renamed, or moved into an environment.
func (r *Rollout) checkNoOrphanTwin(u *unit) error {
	if r.destroying() {
		return nil
	}
	for _, id := range r.orphans() {
		if likeness := r.likenessTo(r.history.entries[id], u); likeness != "" {
			return inDoubt("its state is empty, and the removed stack %s %s and still has resources; "+
				"if it is the same stack, set moved_from: %[1]s, and otherwise add forget: [%[1]s] at the top of the file", id, likeness)
		}
	}
	return nil
}

// checkOrphansSurvive refuses to destroy what an orphan needs.
func (r *Rollout) checkOrphansSurvive() error {
	for _, id := range r.orphans() {
		pending := slices.Clone(r.history.entries[id].Needs)
		for seen := map[string]bool{}; len(pending) > 0; pending = pending[1:] {
			needed := r.byID[pending[0]]
			if needed == nil {
				needed = r.presentOwner(pending[0])
			}
			if needed == nil || seen[needed.ID] {
				continue
			}
			if seen[needed.ID], pending = true, append(pending, needed.Needs...); r.destroys(needed) {
				return fmt.Errorf("nothing was destroyed: the removed stack %s still has resources, and it depends on %s; "+
					"put it back and destroy it, or list it in forget", id, needed.ID)
			}
		}
	}
	return nil
}

// presentOwner finds the stack that had this id before.
func (r *Rollout) presentOwner(id string) *unit {
	for _, u := range r.units {
		if slices.Contains(u.FormerIDs(), id) || slices.Contains(r.history.entries[u.ID].FormerIDs, id) {
			return u
		}
	}
	return nil
}
