package stack

import (
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// One project has no ledger. It knows what is at its address, and whether its data folder has been used before.

// Intent is what a plan is about to do to its state.
func (p *Planned) Intent() locate.Plan {
	deletes := p.Count(plan.Delete)
	return locate.Plan{
		Changes: p.HasChanges, Creates: p.Count(plan.Create) > 0, KeepsNothing: deletes > 0 && deletes >= p.Existing,
	}
}

// CheckPlan holds a project's plan against what is known of its state.
func (s *Stack) CheckPlan(planned *Planned) error {
	stored := planned.Stored
	// An encrypted plan does not show its state.
	if stored.Sealed && planned.OnEmptyState() {
		stored = terraform.State{Outputs: len(planned.Present)}
		if movedTo, isClosed := planned.Present[terraform.MovedOutput].Value.(string); isClosed {
			stored = terraform.State{MovedTo: movedTo}
		}
	}
	if err := s.checkState(stored, planned.Intent()); err != nil {
		return err
	}
	return s.data.confirm()
}

func (c *Connection) checkState(stored terraform.State, intent locate.Plan) error {
	at, err := c.Place()
	if err != nil {
		return err
	}
	// What closes a local state lies beside it, where Terraform does not look.
	if at.IsLocal() && stored.Lineage == "" && stored.Empty() && !c.data.last.migrated {
		stored, err = state.ReadFile(at.Address.Name)
	}
	if err != nil {
		return err
	}
	facts := locate.Facts{Here: state.Describe(at, stored), Plan: intent}
	if last, _ := readMarker(c.config.DataDir); c.config.Migrate && last.Provisional && c.module.Backend != "" {
		facts.NothingToMove = "init_migrate_state"
	}
	return locate.Decide(facts).Err
}
