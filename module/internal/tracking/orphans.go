package tracking

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/ledger"
)

// Orphan is a stack that has resources, and is no longer in the file. Nothing destroys it.
type Orphan struct {
	ID, Address string
	Resources   int
}

// Orphans lists them by id.
func (h *History) Orphans() (orphans []Orphan) {
	for _, id := range h.orphanIDs() {
		orphans = append(orphans, Orphan{id, h.absolute(h.entries[id].Address), h.entries[id].Resources})
	}
	return orphans
}

func (h *History) orphanIDs() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(h.entries)) {
		isGone := h.byID[id] == nil && h.successors[id] == nil
		if isGone && h.entries[id].Resources > 0 && !slices.Contains(h.deployment.Forget, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

var stateInStateDir = regexp.MustCompile(`^(\w[\w-]*(?:/\w[\w-]*)??)/(?:workspaces/[^/]+/)?terraform\.tfstate$`)

// addStatesOnDisk adds what the ledger does not know, as after tfgate 1.0, and corrects it where a file knows better.
func (h *History) addStatesOnDisk() {
	inUse := map[string]bool{}
	for _, s := range h.stacks {
		inUse[s.Definition.Backend.LocalDir] = true
		inUse[filepath.Dir(s.Address.Name)] = true
	}
	dir := filepath.Join(h.deployment.StateDir, h.deployment.Name)
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		match := stateInStateDir.FindStringSubmatch(name)
		path := filepath.Join(dir, name)
		if match == nil || h.byID[match[1]] != nil || inUse[filepath.Join(dir, match[1])] || inUse[filepath.Dir(path)] {
			return nil
		}
		if _, isKnown := h.entries[match[1]]; !isKnown {
			h.entries[match[1]] = ledger.Entry{Address: h.Portable(path), Backend: ledger.Backend{Type: local}, Resources: 1}
		}
		return nil
	})
	for id, entry := range h.entries {
		if entry.Backend.Type != local || entry.Resources == 0 || h.byID[id] != nil {
			continue
		}
		if state := readLocalState(h.absolute(entry.Address)); state.Content != nil && !state.Sealed {
			entry.Resources = state.Resources
			h.entries[id] = entry
		} else if state.Content == nil && entry.Revision == 0 {
			delete(h.entries, id)
		}
	}
}

// findSuccessors pairs former ids with the stacks that have their states: by moved_from, or by having the same address.
func (h *History) findSuccessors() error {
	h.successors = map[string]*Stack{}
	for _, s := range h.stacks {
		id := s.formerID()
		if id == "" || s.Entry().Resources > 0 {
			continue
		}
		if other := h.successors[id]; other != nil {
			return s.Node.Errorf("%s and %s are both moved from %s; "+
				"set moved_from under environments.ENV.stacks.%s for the one that is", other.ID, s.ID, id, s.Name)
		}
		h.successors[id] = s
	}
	for _, id := range h.orphanIDs() {
		for _, s := range h.stacks {
			switch entry := h.entries[id]; {
			case entry.Address != h.Portable(s.Address.Name):
			case entry.Source == s.Source || entry.Source == "":
				h.successors[id] = s
			case s.Selected:
				return s.Node.Errorf("%s would take over the state of the removed stack %s, in %s, and destroy its resources; "+
					"give it an address of its own, or say moved_from: %[2]s", s.ID, id, s.Address.Name)
			}
		}
	}
	return nil
}

// CheckOrphansSurvive refuses to destroy what an orphan needs.
func (h *History) CheckOrphansSurvive(g graph.Graph, destroys func(id string) bool) error {
	for _, orphan := range h.orphanIDs() {
		seen := map[string]bool{}
		for pending := slices.Clone(h.entries[orphan].Needs); len(pending) > 0; pending = pending[1:] {
			needed := h.presentOwner(pending[0])
			if needed == nil || seen[needed.ID] {
				continue
			}
			if destroys(needed.ID) {
				return fmt.Errorf("nothing was destroyed: the removed stack %s still has resources, and it depends on %s; "+
					"put it back and destroy it, or list it in forget", orphan, needed.ID)
			}
			seen[needed.ID] = true
			pending = append(pending, g.Node(needed.ID).Needs...)
		}
	}
	return nil
}

// presentOwner finds the stack that has this id, or had it before.
func (h *History) presentOwner(id string) *Stack {
	if s := h.byID[id]; s != nil {
		return s
	}
	for _, s := range h.stacks {
		if slices.Contains(s.FormerIDs(), id) || slices.Contains(s.Entry().FormerIDs, id) {
			return s
		}
	}
	return nil
}
