package tracking

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// PendingMove says what a real run would do to the state. It is empty if there is nothing to do.
func (s *Stack) PendingMove() string {
	switch {
	case s.former == nil || s.decision.Action == locate.Use:
		return ""
	case s.decision.Action == locate.Finish:
		return "its old state in " + s.former.Address.String() + " would be closed"
	case s.former.evidence == locate.Bootstrap:
		return "starts on local state, and then moves into its backend"
	}
	return "its state would move from " + s.former.Address.String()
}

// RenamedFrom is the id that the state is still under, if that is not the stack's own.
func (s *Stack) RenamedFrom() string {
	if id := s.recordedID(); id != s.ID {
		return id
	}
	return ""
}

// FinishMove does that, after the stack's apply, and says what it has done.
func (s *Stack) FinishMove(ctx context.Context) (string, error) {
	if s.PendingMove() == "" {
		return s.moved, nil
	}
	from := s.former
	if s.origin() != nil {
		s.Progress("Moving the state to " + s.Address.String())
		if err := s.copyState(ctx); err != nil {
			return "", fmt.Errorf("the state is safe in %s, but could not move to %s: %w", from.Address, s.Address, err)
		}
	}
	if !from.content.Empty() {
		if err := s.store().Retire(ctx, from.Place.Place, from.content, s.Address); err != nil {
			return "", fmt.Errorf(
				"the state is copied to %s, but %s could not be closed: %w",
				s.Address,
				from.Address,
				err,
			)
		}
	}
	if s.origin() != nil {
		s.See(s.here)
	}
	s.history.spare.drop(from.Address.Name)
	s.former = nil
	s.isSettled = true
	s.moved = "its state was moved from " + from.Address.String()
	return s.moved, nil
}

// copyState first opens the move in the ledger, so that any later run finishes it.
func (s *Stack) copyState(ctx context.Context) error {
	store := s.store()
	copied, err := store.Read(ctx, s.former.Place.Place)
	if err != nil {
		return err
	}
	if copied.MovedTo != "" && s.former.content.MovedTo == "" {
		return errMovedMeanwhile
	}
	s.former.content = copied
	if copied.Empty() {
		return nil
	}
	over, err := store.Read(ctx, s.Backend.Place)
	if err != nil {
		return err
	}
	// Only what locate has weighed may be written over.
	if !over.Empty() && over.Digest() != s.here.Digest() && over.Digest() != copied.Digest() {
		return errors.New("there is another state there")
	}
	if err := s.closeAbandonedCopy(ctx); err != nil {
		return err
	}
	if err := s.openMove(ctx, copied); err != nil {
		return err
	}
	s.here, err = store.Copy(ctx, copied, s.Backend.Place, over)
	return err
}

func (s *Stack) openMove(ctx context.Context, copied terraform.State) error {
	s.See(copied)
	entry := s.entryAt(s.former.Place, s.history.entries[s.former.id])
	entry.Resources = copied.Resources
	to := s.entryAt(s.Backend, ledger.Entry{})
	entry.Move = &ledger.Move{ID: s.ID, Address: to.Address, Backend: to.Backend, Copies: s.facts.Former.Copies}
	if !slices.Contains(entry.Move.Copies, copied.Digest()) {
		entry.Move.Copies = append(slices.Clone(entry.Move.Copies), copied.Digest())
	}
	s.history.ledger.Set(s.former.id, entry)
	return s.writeLedger(ctx)
}

// OwnPlace is Backend, with its address.
func (s *Stack) OwnPlace(ctx context.Context) (*Place, error) { return s.Backend, s.learnAddress(ctx) }

// MoveFrom has the stack take its state from the place that it had before it was configured anew.
func (s *Stack) MoveFrom(ctx context.Context, before *Place) error {
	if err := s.learnAddress(ctx); err != nil {
		return err
	}
	if before.Is(s.Backend.Place) {
		return errors.New("next_backend is the same backend as current_backend")
	}
	s.former = &former{Place: elsewhere(before.Place), id: s.ID}
	s.facts = s.factsAtHand(ctx)
	s.facts.Migrate = true
	s.facts.Consent.Once = false // a migration that passed its state over would be none
	s.lookAtBoth(ctx)
	s.decision = locate.Decide(s.facts)
	s.isLocated = true
	if s.decision.Err == nil && s.decision.Action == locate.Use && s.facts.Here.Presence != locate.Holds {
		return errors.New("the current backend has no state, so there is nothing to move")
	}
	s.See(s.here)
	return s.decision.Err
}
