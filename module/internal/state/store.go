// Package state reads, copies and retires states. It decides nothing.
//
// A move is a copy, and then the retiring of what was copied. That leaves a note of the new address at the old one,
// which every checkout finds, with or without a ledger.
package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Backend reaches states through Terraform.
type Backend interface {
	// Pull gives the zero state for one that was never written, and creates no workspace.
	Pull(ctx context.Context, at Place) (terraform.State, error)
	// Push refuses to overwrite another lineage, or a serial that is as high.
	Push(ctx context.Context, at Place, state terraform.State) error
}

// Store is the one way in which states are moved.
type Store struct{ Backend Backend }

// Read tells a missing state, which is the zero one, from an empty one, and from an error.
func (s Store) Read(ctx context.Context, at Place) (terraform.State, error) {
	if at.IsLocal() {
		found, err := ReadFile(at.Address.Name)
		// Only Terraform can tell an encrypted one from a damaged one.
		if err != nil || !found.Sealed {
			return found, err
		}
	}
	return s.Backend.Pull(ctx, at)
}

// Look reads a state for locate.Decide.
func (s Store) Look(ctx context.Context, at Place) (terraform.State, locate.Found) {
	found, err := s.Read(ctx, at)
	if err == nil && found.Sealed {
		err = errors.New("it is encrypted or damaged")
	}
	if err != nil {
		return found, locate.Found{Address: at.Address.String(), Presence: locate.Unreadable, Cause: err}
	}
	return found, Describe(at, found)
}

// Describe gives what locate.Decide needs to know of a state. Without its content, that has no digest.
func Describe(at Place, state terraform.State) locate.Found {
	found := locate.Found{
		Address: at.Address.String(), Lineage: state.Lineage, Serial: state.Serial, MovedTo: state.MovedTo,
	}
	switch {
	case !state.Empty():
		found.Presence = locate.Holds
	case state.MovedTo != "":
		found.Presence = locate.Closed
	// A plan makes such a one when it creates a workspace, and on some backends so does a read.
	case state.Lineage == "" || state.Serial <= 1:
		found.Presence = locate.Missing
	default:
		found.Presence = locate.Empty
	}
	if state.Content != nil {
		found.Digest = state.Digest()
	}
	return found
}

// Copy writes a state to a place, if that still has what was read there before. It returns what is there afterwards.
func (s Store) Copy(
	ctx context.Context,
	copied terraform.State,
	to Place,
	over terraform.State,
) (terraform.State, error) {
	if err := s.push(ctx, copied, to, over); err != nil && !terraform.Is(err, terraform.StaleState) {
		return terraform.State{}, err
	}
	// Another run may have made the same copy.
	arrived, err := s.Read(ctx, to)
	if err == nil && arrived.Digest() != copied.Digest() {
		err = errors.New("there is another state there")
	}
	return arrived, err
}

func (s Store) push(ctx context.Context, copied terraform.State, to Place, over terraform.State) (err error) {
	switch {
	// A backend gives its first state a new lineage, and lets the next one keep its own.
	case over.Lineage == "" && !to.IsLocal():
		err = s.Backend.Push(ctx, to, over.Next(copied.Lineage, nil))
	case over.Lineage != "" && (!over.Empty() || over.MovedTo != ""):
		copied, err = copied.After(over)
	// As on a backend, the copy gets the next serial. That tells it from the same state under another name.
	case to.IsLocal():
		copied, err = copied.After(copied)
	}
	if err != nil {
		return err
	}
	return s.Backend.Push(ctx, to, copied)
}

// ErrChanged is the refusal to retire a state that has been written since it was copied.
var ErrChanged = errors.New("it has changed since it was copied")

// Retire closes a place, only if it still has the very serial that was copied.
func (s Store) Retire(ctx context.Context, at Place, copied terraform.State, movedTo terraform.Address) error {
	var err error
	if at.IsLocal() {
		err = retireFile(at.Address.Name, copied, movedTo)
	} else {
		err = s.Backend.Push(
			ctx,
			at,
			copied.Next(rand.Text(), map[string]string{terraform.MovedOutput: movedTo.String()}),
		)
	}
	if err == nil || !terraform.Is(err, terraform.StaleState) && !errors.Is(err, ErrChanged) {
		return err
	}
	// Another run may have finished the same move.
	if now, err := s.Read(ctx, at); err == nil && now.MovedTo == movedTo.String() {
		return nil
	}
	return fmt.Errorf("%w, so the next run copies it again", ErrChanged)
}
