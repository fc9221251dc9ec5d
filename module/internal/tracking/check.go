package tracking

import (
	"context"
	"errors"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// These complete the facts with the state that a plan or a read has found, and ask again.

// CheckPlan holds a plan against all that is known. read is called only if the plan does not show its state.
func (s *Stack) CheckPlan(
	ctx context.Context, planned *stack.Planned, read func(context.Context) (terraform.State, error),
) error {
	stored := planned.Stored
	if stored.Sealed && !planned.Opaque && (planned.HasChanges || planned.OnEmptyState()) {
		found, err := read(ctx)
		switch {
		case err == nil:
			stored = found
		// On a server, a plan takes fewer rights than the state.
		case !s.currentPlace().IsOnServer():
			return err
		}
	}
	s.See(stored)
	if !planned.Started.IsZero() {
		s.seen = planned.Started
	}
	if err := s.Check(ctx, stored, planned.Intent()); err != nil {
		return err
	}
	if source := s.Entry().Source; source != "" && source != s.Source && planned.Count(plan.Delete) > 0 {
		s.Warnf("its state was made from %s, and its source is now %s", source, s.Source)
	}
	return nil
}

// Check holds a state against all that is known, before something is done to it.
func (s *Stack) Check(ctx context.Context, stored terraform.State, intent locate.Plan) (err error) {
	if s.preview != nil || s.isSettled {
		return nil
	}
	facts := s.facts
	if !s.isLocated {
		facts = s.factsAtHand(ctx)
	}
	facts.Plan = intent
	if s.origin() != nil {
		return s.checkOrigin(facts, stored)
	}
	facts.Here, err = describeAgain(facts.Here, s.Backend, stored)
	if err != nil {
		return err
	}
	s.noteClosure(&facts)
	if facts.Here.Presence != locate.Holds {
		s.addDoubtsOnEmpty(ctx, &facts)
	}
	decision := locate.Decide(facts)
	switch {
	case decision.Err != nil:
		return decision.Err
	case decision.Action == locate.Move:
		return errMovedMeanwhile
	}
	s.decision = decision
	s.warnOfWhatIsLeft(facts)
	return nil
}

var errMovedMeanwhile = errors.New("another run has moved its state since this one began; run again")

// checkOrigin makes sure that the state was still where the run has looked for it.
func (s *Stack) checkOrigin(facts locate.Facts, stored terraform.State) (err error) {
	facts.Former = new(*facts.Former)
	facts.Former.Found, err = describeAgain(facts.Former.Found, s.former.Place, stored)
	if err == nil && locate.Decide(facts).Action != locate.Move {
		return errMovedMeanwhile
	}
	return err
}

// describeAgain keeps an earlier answer that still holds, since only that has a digest.
func describeAgain(earlier locate.Found, at *Place, stored terraform.State) (_ locate.Found, err error) {
	isSame := earlier.Lineage == stored.Lineage && earlier.Serial == stored.Serial
	if earlier.Address != "" && (isSame || stored.Sealed) {
		return earlier, nil
	}
	// What closes a local state lies beside it, where Terraform does not look.
	if at.IsLocal() && stored.Lineage == "" && stored.Empty() {
		var now terraform.State
		now, err = state.ReadFile(at.Address.Name)
		stored.MovedTo = now.MovedTo
	}
	return state.Describe(at.Place, stored), err
}

// addDoubtsOnEmpty gathers what speaks against a new state.
func (s *Stack) addDoubtsOnEmpty(ctx context.Context, facts *locate.Facts) {
	if !facts.Plan.Creates && !facts.Plan.TakesOutputs {
		return
	}
	facts.HandWorkspace = s.workspaceByHand()
	alike, others := s.vanished()
	if !facts.Plan.TakesOutputs {
		alike = append(alike, others...)
	}
	for _, id := range alike {
		orphan := s.orphan(id)
		if commit := s.history.entries[id].Commit; s.history.Checkout.Lacks(ctx, commit) {
			orphan.LaterCommit = commit
		}
		facts.Vanished = append(facts.Vanished, orphan)
	}
	switch {
	case facts.Former != nil || s.history.wouldKnowOf(s):
	case s.Settings.Migrate:
		facts.NothingToMove = "init_migrate_state"
	case s.MovedFrom != "" && s.placeUnderFormerID() == nil:
		facts.NothingToMove = "moved_from"
	}
}

func (s *Stack) warnOfWhatIsLeft(facts locate.Facts) {
	former := facts.Former
	switch {
	case former == nil && facts.Here.Presence == locate.Holds:
		s.warnOfStateOnDisk()
	case former != nil && former.Presence == locate.Holds && s.decision.ByConsent && facts.Here.Presence != locate.Holds:
		s.Warnf("init_reconfigure starts a new state in %s, and nothing tracks the resources in %s any more",
			facts.Here.Address, former.Address)
	case former != nil && former.Presence == locate.Holds && former.Evidence == locate.Guessed && s.decision.Action == locate.Use:
		s.Warnf("there is another state of it in %s, which is not used; move that away once nothing in it is needed",
			former.Address)
	case s.decision.ByConsent && facts.Here.Presence != locate.Holds && facts.Record.Resources > 0:
		s.Warnf(
			"its state is gone, and init_reconfigure starts a new one in %s; nothing tracks its %d resources any more",
			facts.Here.Address,
			facts.Record.Resources,
		)
	}
}
