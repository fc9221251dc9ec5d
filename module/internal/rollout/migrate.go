package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/stack"
)

// MigrateBackend moves the state of each selected stack from the backend in its file current to that in the file next.
// Terraform only reads the old state, and a destination that has state is refused.
func (r *Rollout) MigrateBackend(ctx context.Context, current, next string) error {
	content, err := os.ReadFile(next)
	if err != nil {
		return fmt.Errorf("next_backend: %w", err)
	}
	moving := slices.DeleteFunc(slices.Clone(r.units), func(u *unit) bool { return !u.selected || u.result.Status() == Skipped })
	for _, u := range moving {
		if !u.folder.Placed(current) {
			return fmt.Errorf("current_backend: the sources of %s have no file %s", u.ID, current)
		}
	}
	each := func(step func(*unit) error) error {
		return r.schedule(ctx, unordered, func(u *unit) error {
			if !u.selected {
				return nil
			}
			return r.inFolder(ctx, u, func() error { return step(u) })
		})
	}
	err = each(func(u *unit) error {
		if err := u.pointAtOldBackend(ctx); err != nil {
			return err
		}
		if err := u.folder.Swap(ctx, current, filepath.Base(next), content); err != nil {
			return fmt.Errorf("next_backend: %w", err)
		}
		return r.configure(ctx, u)
	})
	if err = cmp.Or(err, r.checkStatesApart(ctx)); err != nil {
		return err
	}
	return each(func(u *unit) error { return u.moveState(ctx) })
}

// pointAtOldBackend initialises anew, since an earlier attempt may have left the folder pointing at the next backend.
// A dry run does so too: it is the backend that the sources name, and Terraform moves a state only from a recorded one.
func (u *unit) pointAtOldBackend(ctx context.Context) error {
	config, err := u.pointAt(u.backend)
	if err != nil {
		return err
	}
	config.DryRun, config.Reconfigure, config.Migrate = false, true, false
	s, err := stack.Open(ctx, config, u.Observer)
	if err != nil {
		return err
	}
	defer s.Close()
	state, err := s.State(ctx)
	if err == nil && state.Empty() {
		return errors.New("the current backend has no state, so there is nothing to move")
	}
	return err
}

func (u *unit) moveState(ctx context.Context) error {
	config, err := u.pointAt(u.backend)
	if err != nil {
		return err
	}
	config.Reconfigure, config.Migrate = false, true
	s, err := stack.Open(ctx, config, u.Observer)
	if err != nil {
		return fmt.Errorf("the state is still whole in the current backend: %w", err)
	}
	defer s.Close()
	if !s.Migrated() {
		return errors.New("next_backend is the same backend as current_backend")
	}
	u.result.Changed, u.result.Applied, u.result.Note = true, !config.DryRun, "its state was copied to the next backend"
	if config.DryRun {
		u.result.Note = "its state would move to the next backend"
	}
	return nil
}
