package tracking

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

func (s *Stack) stateAt(ctx context.Context, p *Place) (state terraform.State, err error) {
	if p.Kind == local && p.Address.Name != "" {
		state = readLocalState(p.Address.Name)
		if !state.Sealed {
			return state, nil
		}
	}
	err = s.Opener.Connect(ctx, s.at(p), func(c *stack.Connection) (err error) {
		state, err = c.State(ctx)
		return err
	})
	return state, err
}

// Locate finds where the state is. For a stack that the ledger has at its address, that costs nothing.
func (s *Stack) Locate(ctx context.Context) error {
	if s.isLocated {
		return nil
	}
	entry, isKnown := s.history.entries[s.ID]
	s.isAccountedFor = isKnown && entry.Address == s.history.Portable(s.Address.Name) || s.hasStateFollowed()
	former, err := s.formerOrigin()
	if err == nil && former != nil {
		s.isAccountedFor = true
		err = s.compare(ctx, former)
	}
	if err == nil && s.origin == nil && s.Bootstrap && s.Backend.Kind != local {
		err = s.locateBootstrap(ctx)
	}
	s.isLocated = err == nil
	return err
}

// hasStateFollowed reports whether the data folder's state is the same one still: only the way to reach it has changed,
// or a local one has a new path and leaves nothing behind, as when a checkout is moved.
func (s *Stack) hasStateFollowed() bool {
	kind, settings := stack.RecordedBackend(s.config.DataDir)
	if kind != s.Backend.Kind || s.Address.Name == "" {
		return false
	}
	recorded := terraform.AddressOf(kind, settings, s.Backend.Workspace, s.config.Env)
	if kind != local {
		return recorded == s.Address
	}
	before := readLocalState(recorded.Name)
	now := readLocalState(s.Address.Name)
	return before.Empty() || !now.Empty() && now.Continues(before)
}

// MayBeElsewhere is true if it takes Locate to find the state.
func (s *Stack) MayBeElsewhere() bool {
	former, err := s.formerOrigin()
	return former != nil || err != nil
}

// formerOrigin is where else the stack's state may be: under its former id, at its former address, or in state_dir.
func (s *Stack) formerOrigin() (*origin, error) {
	entry, isKnown := s.history.entries[s.ID]
	if entry.Resources > 0 {
		if entry.Address == s.history.Portable(s.Address.Name) {
			s.warnOfStateOnDisk()
			return nil, nil
		}
		return s.originAt(s.ID, s.placeOf(entry)), nil
	}
	if id := s.formerID(); id != "" {
		if former, isKnown := s.history.entries[id]; isKnown {
			return s.originAt(id, s.placeOf(former)), nil
		}
		p, err := choosePlace(s.Definition, s.Definition.Backend.For(id), s.module, s.config.Env)
		if err != nil {
			return nil, err
		}
		return s.originAt(id, p), nil
	}
	for _, path := range s.statesOnDisk() {
		if state := readLocalState(path); !isKnown && (state.Resources > 0 || state.Sealed) {
			return s.originAt("", localFile(path)), nil
		}
	}
	return nil, nil
}

func (s *Stack) originAt(id string, p *Place) *origin {
	if p.Address.Name == s.Address.Name || s.Address.Name == "" {
		return nil
	}
	return &origin{Place: p, id: id, pending: "its state would move from " + p.Address.Name}
}

// formerID is the id whose state moved_from gives the stack, unless that has been moved.
func (s *Stack) formerID() string {
	h := s.history
	candidates := slices.DeleteFunc(s.FormerIDs(), func(id string) bool { return h.byID[id] != nil })
	if len(candidates) == 0 {
		return ""
	}
	for _, id := range candidates {
		if h.entries[id].Resources > 0 {
			return id
		}
	}
	// With no record of either, the state may still be in the backend.
	for _, id := range append(candidates, s.ID) {
		if _, isKnown := h.entries[id]; isKnown {
			return ""
		}
	}
	return candidates[0]
}

// statesOnDisk lists the files in state_dir that would hold the stack's state, if it had no backend or no workspace.
func (s *Stack) statesOnDisk() (paths []string) {
	d := s.history.deployment
	for _, dir := range []string{s.Definition.Backend.LocalDir, filepath.Join(d.StateDir, d.Name, s.ID)} {
		settings := map[string]any{
			"path": filepath.Join(dir, "terraform.tfstate"), "workspace_dir": filepath.Join(dir, "workspaces"),
		}
		for _, workspace := range []string{s.Backend.Workspace, terraform.DefaultWorkspace} {
			paths = append(paths, terraform.AddressOf(local, settings, workspace, nil).Name)
		}
	}
	return slices.Compact(paths)
}

// placeOf reaches an entry's state, with the credentials that the stack has now.
func (s *Stack) placeOf(entry ledger.Entry) *Place {
	if entry.Backend.Type == local {
		return localFile(s.history.absolute(entry.Address))
	}
	settings := map[string]any{}
	maps.Copy(settings, entry.Backend.Config)
	if entry.Backend.Type == s.Backend.Kind {
		public := secret.Public(s.Backend.Settings)
		for key, value := range s.Backend.Settings {
			if _, isPublic := public[key]; !isPublic || digest.OfValues(public[key]) == digest.OfValues(settings[key]) {
				settings[key] = value
			}
		}
	}
	p := newPlace(entry.Backend.Type, entry.Backend.Workspace, settings, s.config.Env)
	if p.Address.Name == entry.Address {
		return p
	}
	// The environment gave that address, and gives another now.
	if p.Kind != "http" {
		return &Place{Kind: p.Kind, Address: terraform.Address{Name: entry.Address}}
	}
	p.Settings["address"] = entry.Address
	p.Address.Name = entry.Address
	return p
}

// compare decides between the former place and the present one, or leaves that to the user.
func (s *Stack) compare(ctx context.Context, former *origin) error {
	now, err := s.stateAt(ctx, s.Backend)
	if err != nil && (!s.Bootstrap || !terraform.Is(err, terraform.BucketMissing)) {
		return err
	}
	entry := s.history.entries[former.id]
	moves := former.id != "" && former.id != s.ID || s.config.Migrate
	from, to := former.Address.Name, s.Address.Name
	choose := fmt.Errorf("its state is in %s, and its settings now say %s; %w", from, to, stack.ErrBackendChanged)
	switch {
	case moves:
	case s.config.Reconfigure:
		if now.Empty() {
			s.Warnf("init_reconfigure starts a new state in %s, and nothing tracks the resources in %s any more", to, from)
		}
		return nil
	case entry.MovedFrom == to:
		return inDoubt("its state was moved from %s to %s, and this file still names the first; "+
			"update the checkout, or move it back with init_migrate_state", to, from)
	case now.Empty():
		return choose
	case entry.Lineage == now.Lineage && now.Serial > entry.Serial:
		return nil // somebody has moved it, and worked on it since
	}
	before, err := s.stateAt(ctx, former.Place)
	switch {
	case err != nil && !moves:
		return choose
	case err != nil:
		return fmt.Errorf("reading its state in %s: %w", from, err)
	case now.Empty() && before.Empty() && entry.Resources > 0:
		return inDoubt("the ledger has its state in %s, and there is none to move; put it back, or start a new one with %s",
			from, wayOut(former.id, s.ID))
	case now.Empty() && !before.Empty():
		s.origin = former
	case before.Empty() || now.Continues(before):
		s.leftover = former
	// tfgate 1.0 left the old file behind when it moved a state, or was told to start anew.
	case former.id == "":
		s.Warnf("there is another state of it in %s, which is not used; "+
			"move that file away once nothing in it is needed", from)
	case moves:
		return inDoubt("%s already has state, so that in %s was not moved; "+
			"choose an empty destination, or use that state as it is with %s", to, from, wayOut(former.id, s.ID))
	default:
		return choose
	}
	return nil
}

func wayOut(formerID, id string) string {
	if formerID != id {
		return fmt.Sprintf("forget: [%s] in place of moved_from", formerID)
	}
	return "init_reconfigure"
}
