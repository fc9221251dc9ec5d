package tracking

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Orphan is a stack that has resources, and is no longer in the file.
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

// IsOrphan reports whether Orphans has the id.
func (h *History) IsOrphan(id string) bool { return slices.Contains(h.orphanIDs(), id) }

func (h *History) orphanIDs() []string {
	return slices.DeleteFunc(slices.Clone(h.leftWithResources), func(id string) bool {
		return h.successors[id] != nil || h.foreign[id] != "" || h.isForgotten(id)
	})
}

// isForgotten lasts when the line is gone, until retire names the stack. A name counts unless it is an id too.
func (h *History) isForgotten(id string) bool {
	isListed := slices.ContainsFunc(h.deployment.Forget, func(word string) bool {
		_, isID := h.entries[word]
		return word == id || !isID && deployment.Means(word, id)
	})
	return isListed || h.entries[id].Forgotten && !h.deployment.Retires(id)
}

var stateInStateDir = regexp.MustCompile(`^(\w[\w-]*(?:/\w[\w-]*)??)/(?:workspaces/[^/]+/)?terraform\.tfstate$`)

// addStatesOnDisk adds what the ledger does not know, as after tfgate 1.0.
func (h *History) addStatesOnDisk() {
	inUse := map[string]bool{}
	for _, s := range h.stacks {
		inUse[s.Definition.Backend.LocalDir] = s.Revival == nil
		inUse[filepath.Dir(s.Address.Name)] = s.Revival == nil
	}
	dir := filepath.Join(h.deployment.StateDir, h.deployment.Name)
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		match := stateInStateDir.FindStringSubmatch(name)
		path := filepath.Join(dir, name)
		if match == nil || inUse[filepath.Join(dir, match[1])] || inUse[filepath.Dir(path)] {
			return nil
		}
		id := match[1]
		isAbsent := h.byID[id] == nil || h.byID[id].Revival != nil
		if isAbsent && !h.entries[id].IsKnown() && !h.entries[id].Creating && mayHold(path) {
			h.entries[id] = ledger.Entry{Address: h.Portable(path), Backend: ledger.Backend{Type: local}, Resources: 1}
		}
		return nil
	})
}

// findAbsent lists the ids that have left the file, and asks their states whether they still have resources.
func (h *History) findAbsent(ctx context.Context) {
	h.foreign = map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(h.entries)) {
		// A new stack with a forgotten one's id starts wherever its settings say.
		if s := h.byID[id]; s != nil && s.Revival == nil && h.entries[id].Forgotten {
			h.entries[id] = ledger.Entry{
				Address: h.entries[id].Address,
				Backend: h.entries[id].Backend,
				Source:  h.entries[id].Source,
			}
		}
		if entry := h.entries[id]; h.byID[id] != nil || !entry.MayHaveResources() && entry.Move == nil {
			continue
		}
		if twin := h.twinOf(ctx, id); twin.isAnother {
			h.foreign[id] = twin.name
		} else if h.isEmptied(ctx, id) {
			h.emptied = append(h.emptied, id)
			continue
		}
		h.leftWithResources = append(h.leftWithResources, id)
	}
}

// isEmptied also corrects the entry's count. A state that is missing or unreadable proves nothing.
func (h *History) isEmptied(ctx context.Context, id string) bool {
	entry := h.entries[id]
	isSpokenFor := entry.Move != nil || h.isForgotten(id) ||
		slices.ContainsFunc(h.stacks, func(s *Stack) bool { return s.formerID() == id })
	if isSpokenFor || h.OnlyReads && entry.Backend.Type != local && !entry.Creating {
		return false
	}
	found, err := h.ReadByEntry(ctx, id)
	if err != nil || found.Sealed {
		return false
	}
	isRecorded := found.Lineage != "" && (entry.Lineage == "" || found.Lineage == entry.Lineage)
	if isRecorded || found.MovedTo != "" || entry.Resources == 0 {
		entry.Resources = found.Resources
		entry.Creating = false
		h.entries[id] = entry
	}
	return !entry.MayHaveResources()
}

// ReadByEntry reads a state where the ledger has it, with the credentials of the stack that is most like its own.
func (h *History) ReadByEntry(ctx context.Context, id string) (terraform.State, error) {
	entry := h.entries[id]
	if entry.Backend.Type == local {
		return state.ReadFile(h.absolute(entry.Address))
	}
	neighbour := h.neighbourOf(id, entry)
	if neighbour == nil {
		return terraform.State{}, fmt.Errorf("this run has no stack whose credentials could reach %s", entry.Address)
	}
	at := neighbour.placeOf(entry).Place
	if at.Settings == nil {
		return terraform.State{}, errNoWayThere
	}
	return neighbour.bare().Pull(ctx, at)
}

// neighbourOf is a configured stack of the id's environment, if the file still has that. It may be nil.
func (h *History) neighbourOf(id string, entry ledger.Entry) (found *Stack) {
	environment, _ := deployment.SplitID(id)
	isLoose := !slices.Contains(h.deployment.Environments, environment)
	for _, s := range h.stacks {
		if s.Backend == nil || !isLoose && s.Environment != environment {
			continue
		}
		if s.Backend.Kind == entry.Backend.Type {
			return s
		}
		found = cmp.Or(found, s)
	}
	return found
}

// StandIn defines a stack that has left the file by its backend alone. dir must hold an empty configuration.
func (h *History) StandIn(id, dir string) *deployment.Definition {
	entry := h.entries[id]
	at := state.InFile(h.absolute(entry.Address))
	neighbour := h.neighbourOf(id, entry)
	if entry.Backend.Type != local && neighbour != nil {
		at = neighbour.placeOf(entry).Place
	}
	definition := h.deployment.StandIn(id, dir, deployment.Backend{Type: at.Kind, Config: at.Settings}, at.Workspace)
	if neighbour != nil {
		definition.Env = neighbour.Env
		definition.Role = neighbour.Role
	}
	return definition
}

// findSuccessors pairs former ids with the stacks that have their states: by an open move, by moved_from, or by having
// the same address and source.
func (h *History) findSuccessors() error {
	h.successors = map[string]*Stack{}
	for _, id := range h.leftWithResources {
		if move := h.entries[id].Move; move != nil && h.byID[move.ID] != nil && h.byID[move.ID].Entry().Resources == 0 {
			h.successors[id] = h.byID[move.ID]
		}
	}
	for _, s := range h.stacks {
		id := s.formerID()
		if id == "" {
			continue
		}
		if other := h.successors[id]; other != nil && other != s {
			return s.Node.Errorf("%s and %s are both moved from %s; "+
				"set moved_from under environments.ENV.stacks.%s for the one that is", other.ID, s.ID, id, s.Name)
		}
		h.successors[id] = s
	}
	for _, id := range h.orphanIDs() {
		entry := h.entries[id]
		for _, s := range h.stacks {
			if s.isAt(entry) && (entry.Source == s.Source || entry.Source == "") && !h.deployment.Retires(id) {
				h.successors[id] = s
			}
		}
	}
	return nil
}

// vanished lists the orphans that a stack with an empty state may be: any of its own environment, and one that is
// alike, in name or in source, where an environment has come or gone.
func (s *Stack) vanished() (alike, others []string) {
	h := s.history
	for _, id := range h.orphanIDs() {
		environment, name := deployment.SplitID(id)
		source := h.entries[id].Source
		isAlike := name == s.Name || source == s.Source || source == ""
		isLoose := s.Environment == "" || !slices.Contains(h.deployment.Environments, environment)
		group := h.entries[id].Group
		switch {
		case h.deployment.Retires(id):
		// Keys come and go. One is another's new name only if moved_from says so.
		case s.Group != "" && group != "" && name != group+"-"+s.Key:
		case isAlike && (isLoose || environment == s.Environment):
			alike = append(alike, id)
		case environment == s.Environment:
			others = append(others, id)
		}
	}
	return alike, others
}

func (s *Stack) orphan(id string) locate.Orphan {
	if environment, name := deployment.SplitID(id); environment == s.Environment {
		return locate.Orphan{ID: id, MovedFrom: name}
	}
	return locate.Orphan{ID: id, MovedFrom: id}
}

// CheckOrphansSurvive refuses to destroy what an orphan needs.
func (h *History) CheckOrphansSurvive(g graph.Graph, destroys func(id string) bool) error {
	for _, orphan := range h.orphanIDs() {
		seen := map[string]bool{}
		for pending := slices.Clone(h.entries[orphan].Needs); len(pending) > 0; pending = pending[1:] {
			needed := h.byID[h.PresentID(pending[0])]
			if needed == nil || seen[needed.ID] {
				continue
			}
			if destroys(needed.ID) {
				return fmt.Errorf(
					"nothing was destroyed: the removed stack %s still has resources, and it depends on %s; "+
						"list it in retire, or in forget",
					orphan,
					needed.ID,
				)
			}
			seen[needed.ID] = true
			pending = append(pending, g.Node(needed.ID).Needs...)
		}
	}
	return nil
}

// PresentID is the id of the stack that has this one, or had it before. If there is none, it is the same.
func (h *History) PresentID(id string) string {
	for _, s := range h.stacks {
		if h.byID[id] == nil && (slices.Contains(s.FormerIDs(), id) || slices.Contains(s.Entry().FormerIDs, id)) {
			return s.ID
		}
	}
	return id
}
