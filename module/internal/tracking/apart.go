package tracking

import "github.com/tfgate/tfgate/module/internal/terraform"

// CheckApart refuses two stacks with one state, where each would destroy the other's resources, whichever are selected.
func (h *History) CheckApart() error {
	owners := map[terraform.Address]string{}
	for _, s := range h.stacks {
		if owner, isTaken := owners[s.Address]; isTaken && s.Address.Name != "" {
			return sharing(owner, s)
		}
		owners[s.Address] = s.ID
	}
	return nil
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
