package tracking

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// former is another place that may have the stack's state.
type former struct {
	*Place
	evidence locate.Evidence
	// id is the one that the ledger has the state under, or would have.
	id string
	// content is what was read there.
	content terraform.State
}

// MayBeElsewhere is true if it takes Locate to find the state.
func (s *Stack) MayBeElsewhere() bool { return s.Address.Name == "" || s.findFormer() != nil }

// findFormer goes by the strongest evidence. It starts no process.
func (s *Stack) findFormer() *former {
	id := s.recordedID()
	entry := s.history.entries[id]
	if _, hasBeenHere := s.listedEarlier(); hasBeenHere {
		return nil
	}
	if entry.MayHaveResources() || entry.Move != nil {
		found := &former{Place: s.placeOf(entry), id: id}
		if s.Bootstrap && found.Address.Name == s.bootstrapState() {
			found.evidence = locate.Bootstrap
		}
		if !found.Is(s.Backend.Place) {
			return found
		}
	}
	if entry.Resources > 0 {
		return nil
	}
	for _, found := range slices.Concat(s.guesses(), s.statesByHand()) {
		if found.IsLocal() && !mayHold(found.Address.Name) || found.Is(s.Backend.Place) {
			continue
		}
		if !s.history.isAddressOfAnother(s, found.Address) {
			return found
		}
	}
	return nil
}

func mayHold(path string) bool {
	found, err := state.ReadFile(path)
	return err != nil || !found.Empty()
}

// recordedID is the id whose entry tells of the stack's state: its own, or one that it has yet to take over.
func (s *Stack) recordedID() string {
	h := s.history
	for _, id := range slices.Sorted(maps.Keys(h.successors)) {
		if h.successors[id] == s &&
			(h.entries[id].Move != nil || s.Entry().Resources == 0 && h.entries[id].MayHaveResources()) {
			return id
		}
	}
	return s.ID
}

// formerID is the id whose state moved_from gives the stack, unless that has been moved.
func (s *Stack) formerID() string {
	h := s.history
	candidates := slices.DeleteFunc(s.FormerIDs(), func(id string) bool {
		return h.byID[id] != nil || slices.Contains(s.Entry().FormerIDs, id)
	})
	if len(candidates) == 0 || s.Entry().Resources > 0 {
		return ""
	}
	for _, id := range candidates {
		if h.entries[id].MayHaveResources() {
			return id
		}
	}
	// With no record of either, the state may still be in the backend.
	for _, id := range append(candidates, s.ID) {
		if h.entries[id].IsKnown() {
			return ""
		}
	}
	return candidates[0]
}

// guesses lists where the state of a stack that the ledger does not know may be.
func (s *Stack) guesses() (found []*former) {
	if s.Bootstrap && !s.Backend.IsLocal() {
		found = append(found, s.bootstrapFormer())
	}
	if s.Entry().IsKnown() {
		return found
	}
	if p := s.placeUnderFormerID(); p != nil {
		found = append(found, &former{Place: p, evidence: locate.Guessed, id: s.formerID()})
	}
	if p := s.placeInDataFolder(s.Backend.Workspace); p != nil && !s.history.knowsAny() {
		found = append(found, &former{Place: p, evidence: locate.Used, id: s.ID})
	}
	for _, path := range s.statesOnDisk() {
		found = append(found, &former{Place: elsewhere(state.InFile(path)), evidence: locate.Guessed, id: s.ID})
	}
	return found
}

// placeUnderFormerID is nil unless the address follows from the id.
func (s *Stack) placeUnderFormerID() *Place {
	id := s.formerID()
	if id == "" {
		return nil
	}
	p, err := choosePlace(s.Definition, s.Definition.Backend.For(id), s.module, s.config.Env)
	if err != nil || p.Address.Name == "" || p.Is(s.Backend.Place) {
		return nil
	}
	// It is locked as the stack's own is.
	settings := maps.Clone(s.Backend.Settings)
	for key := range s.Definition.Backend.Derived(p.Kind) {
		if key != "assume_role" {
			settings[key] = p.Settings[key]
		}
	}
	p.Settings = settings
	return elsewhere(p.Place)
}

func (s *Stack) placeInDataFolder(workspace string) *Place {
	at, isRecorded := stack.RecordedPlace(s.config.DataDir, s.home, workspace, s.config.Env)
	if !isRecorded {
		return nil
	}
	s.Secrets.AddCredentials(at.Settings)
	return elsewhere(at)
}

// statesOnDisk lists the files in state_dir that would hold the stack's state, if it had no backend or no workspace.
func (s *Stack) statesOnDisk() (paths []string) {
	d := s.history.deployment
	for _, dir := range []string{s.Definition.Backend.LocalDir, filepath.Join(d.StateDir, d.Name, s.ID)} {
		for _, workspace := range []string{s.Backend.Workspace, terraform.DefaultWorkspace} {
			paths = append(
				paths,
				state.InFolder(dir, workspace, map[string]any{"workspace_dir": "workspaces"}).Address.Name,
			)
		}
	}
	return slices.Compact(paths)
}

// statesByHand lists where plain Terraform finds a state in the stack's folder.
func (s *Stack) statesByHand() (found []*former) {
	if s.Revival != nil {
		return nil
	}
	workspace := s.Backend.Workspace
	at, isInitialised := stack.RecordedPlace(filepath.Join(s.home, workdir.DataDir), s.home, workspace, s.config.Env)
	if isInitialised && at.Kind == s.module.Backend {
		s.Secrets.AddCredentials(at.Settings)
		found = append(found, &former{Place: elsewhere(at), evidence: locate.ByHand, id: s.ID})
	}
	beside := elsewhere(state.InFolder(s.home, workspace, nil))
	return append(found, &former{Place: beside, evidence: locate.ByHand, id: s.ID})
}

// workspaceByHand names one in which a person may have applied the folder, if the stack names none.
func (s *Stack) workspaceByHand() string {
	if s.NamesWorkspace {
		return ""
	}
	if name := stack.SelectedWorkspace(filepath.Join(s.home, workdir.DataDir)); name != terraform.DefaultWorkspace {
		return name
	}
	workspaces, _ := os.ReadDir(filepath.Join(s.home, "terraform.tfstate.d")) // most folders have none
	for _, workspace := range workspaces {
		if mayHold(state.InFolder(s.home, workspace.Name(), nil).Address.Name) {
			return workspace.Name()
		}
	}
	return ""
}

// placeOf reaches an entry's state, with the credentials that the stack has now.
func (s *Stack) placeOf(entry ledger.Entry) *Place {
	recorded := entry.Backend
	if recorded.Type == local {
		return elsewhere(state.InFile(s.history.absolute(entry.Address)))
	}
	present := map[string]any{}
	if recorded.Type == s.Backend.Kind {
		present = s.Backend.Settings
	}
	present = terraform.Pinned(recorded.Type, present, s.config.Env)
	public := secret.Public(present)
	settings := map[string]any{}
	maps.Copy(settings, recorded.Config)
	for key, value := range present {
		if _, isPublic := public[key]; !isPublic || digest.OfValues(public[key]) == digest.OfValues(settings[key]) {
			settings[key] = value
		}
	}
	at := state.NewPlace(recorded.Type, recorded.Workspace, settings, s.config.Env)
	// tfgate 1.1 did not record what the environment gave, and no setting is recorded that holds a secret.
	if at.Address.Name != entry.Address && at.Kind == "http" {
		at.Settings["address"] = entry.Address
	} else if at.Address.Name != entry.Address {
		at.Settings = nil
	}
	at.Address.Name = entry.Address
	// Another server wants the credentials that it had before, which only the data folder may know.
	isAnotherServer := at.Kind != s.Backend.Kind || at.Address.Server != s.Address.Server || at.Settings == nil
	if before := s.placeInDataFolder(recorded.Workspace); isAnotherServer && before != nil && before.Is(at) {
		return before
	}
	return elsewhere(at)
}

// warnOfStateOnDisk serves a stack that another agent has started anew in a backend, while its first state lay here.
func (s *Stack) warnOfStateOnDisk() {
	if s.Backend.IsLocal() {
		return
	}
	for _, path := range s.statesOnDisk() {
		if found, _ := state.ReadFile(path); found.Resources > 0 {
			s.Warnf("there is another state of it in %s, with %d resources that nothing tracks; "+
				"move that file away once nothing in it is needed", path, found.Resources)
		}
	}
}
