package tracking

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/tfgate/tfgate/module/internal/stack"
)

// MovesFrom is the address that FinishMove would copy the state from, if any.
func (s *Stack) MovesFrom() string {
	if s.origin == nil {
		return ""
	}
	return s.origin.Address.Name
}

// FinishMove copies the state from its origin, and retires the old copy once the backend is sure to have it.
func (s *Stack) FinishMove(ctx context.Context) error {
	if from := s.origin; from != nil {
		if err := s.copyState(ctx, from.Place); err != nil {
			return fmt.Errorf("the state is safe in %s, but could not move to %s: %w", from.Address.Name, s.Address.Name, err)
		}
		s.origin = nil
		s.leftover = from
	}
	switch old := s.leftover; {
	case old == nil:
	case old.Kind == local:
		if err := os.Rename(old.Address.Name, old.Address.Name+".moved"); !errors.Is(err, os.ErrNotExist) {
			return err
		}
	// A new stack may take the old id, and must not find these resources under it.
	case old.id != s.ID:
		return s.emptyState(ctx, old.Place)
	}
	return nil
}

func (s *Stack) copyState(ctx context.Context, from *Place) error {
	state, err := s.stateAt(ctx, from)
	if err != nil {
		return err
	}
	return s.Opener.Open(ctx, s.at(s.Backend), func(opened *stack.Stack) error {
		now, err := opened.State(ctx)
		if err == nil && now.Empty() && state.Content != nil {
			s.Progress("Moving the state to " + s.Address.Name)
			if err := opened.PushState(ctx, state); err != nil {
				return err
			}
			now, err = opened.State(ctx)
		}
		if err != nil {
			return err
		}
		if !now.Continues(state) {
			return errors.New("there is another state there")
		}
		s.Stored = now.Outline()
		return nil
	})
}

func (s *Stack) emptyState(ctx context.Context, p *Place) error {
	return s.Opener.Connect(ctx, s.at(p), func(c *stack.Connection) error {
		state, err := c.State(ctx)
		if err != nil || state.Empty() {
			return err
		}
		return c.PushState(ctx, state.Next(rand.Text(), nil))
	})
}

// PointAtOldBackend initialises anew, since an earlier attempt may have left the folder pointing at the next backend.
// A dry run does so too: it is the backend that the sources name, and Terraform moves a state only from a recorded one.
func (s *Stack) PointAtOldBackend(ctx context.Context) error {
	target := s.at(s.Backend)
	target.Config.DryRun = false
	target.Config.Reconfigure = true
	target.Config.Migrate = false
	return s.Opener.Open(ctx, target, func(opened *stack.Stack) error {
		state, err := opened.State(ctx)
		if err == nil && state.Empty() {
			return errors.New("the current backend has no state, so there is nothing to move")
		}
		return err
	})
}

// MoveToNextBackend has Terraform copy the state from the backend that the data folder points at.
func (s *Stack) MoveToNextBackend(ctx context.Context) error {
	target := s.at(s.Backend)
	target.Config.Reconfigure = false
	target.Config.Migrate = true
	isMoved := false
	err := s.Opener.Open(ctx, target, func(opened *stack.Stack) error {
		isMoved = opened.Migrated()
		return nil
	})
	if err != nil {
		return fmt.Errorf("the state is still whole in the current backend: %w", err)
	}
	if !isMoved {
		return errors.New("next_backend is the same backend as current_backend")
	}
	return nil
}
