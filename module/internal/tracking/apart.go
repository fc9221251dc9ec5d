package tracking

import (
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// CheckApart refuses two stacks with one state, where each would destroy the other's resources, whichever are selected.
func (h *History) CheckApart() error {
	h.owners = map[terraform.Address]string{}
	for _, s := range h.stacks {
		address := s.Address.Real()
		if owner, isTaken := h.owners[address]; isTaken && address.Name != "" {
			return sharing(owner, s)
		}
		h.owners[address] = s.ID
	}
	return nil
}

// isAddressOfAnother goes by the file, and by the ledger.
func (h *History) isAddressOfAnother(s *Stack, address terraform.Address) bool {
	if owner := h.owners[address.Real()]; owner != "" && owner != s.ID {
		return true
	}
	for id, entry := range h.entries {
		if id != s.ID && entry.Resources > 0 && entry.Address == h.Portable(address.Name) {
			return true
		}
	}
	return false
}

// hasAddress takes one as a closed state names it.
func (h *History) hasAddress(named string) bool {
	for address := range h.owners {
		if address.String() == named || filepath.IsAbs(named) && address.Name == tree.Resolved(named) {
			return true
		}
	}
	return false
}

// checkAgainstUnread does the same for the stacks whose sources this run has not fetched, by where the ledger has them.
func (h *History) checkAgainstUnread() error {
	owners := map[string]string{}
	for _, s := range h.stacks {
		if s.Address.Name == "" && s.Entry().Resources > 0 {
			owners[s.Entry().Address] = s.ID
		}
	}
	for _, s := range h.stacks {
		if owner, isTaken := owners[h.Portable(s.Address.Name)]; isTaken && s.Selected && s.Address.Name != "" {
			return sharing(owner, s)
		}
	}
	return nil
}

func sharing(owner string, s *Stack) error {
	return s.Node.Errorf("%s and %s would share one state, %s, and destroy each other's resources; "+
		"leave the key out so that it is derived, give each its own, or set workspace_per_environment",
		owner, s.ID, s.Address.Name)
}
