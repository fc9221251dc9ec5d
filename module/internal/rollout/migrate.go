package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// MigrateBackend moves the state of each selected stack from the backend in its file current to that in the file next.
// Terraform only reads the old state, and a destination that has state is refused.
func (r *Rollout) MigrateBackend(ctx context.Context, current, next string) error {
	content, err := os.ReadFile(next)
	if err != nil {
		return fmt.Errorf("next_backend: %w", err)
	}
	moving := slices.DeleteFunc(slices.Clone(r.units), func(u *unit) bool { return !u.selected || u.result.Status == Skipped })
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
		if err := r.pointAtOldBackend(ctx, u); err != nil {
			return err
		}
		if err := u.folder.Swap(ctx, current, filepath.Base(next), content); err != nil {
			return fmt.Errorf("next_backend: %w", err)
		}
		return cmp.Or(u.folder.RemoveBackend(), r.configure(ctx, u))
	})
	if err = cmp.Or(err, r.checkStatesApart(moving)); err != nil {
		return err
	}
	return each(func(u *unit) error { return r.moveState(ctx, u) })
}

// pointAtOldBackend initialises anew, since an earlier attempt may have left the folder pointing at the next backend.
func (r *Rollout) pointAtOldBackend(ctx context.Context, u *unit) error {
	config := u.config
	config.DryRun, config.Init.Reconfigure, config.Init.Migrate = true, true, false
	s, err := r.open(ctx, u, config)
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

func (r *Rollout) moveState(ctx context.Context, u *unit) error {
	config := u.config
	config.DryRun, config.Init.Reconfigure, config.Init.Migrate = r.request.DryRun, false, true
	s, err := r.open(ctx, u, config)
	if err != nil {
		return fmt.Errorf("the state is still whole in the current backend: %w", err)
	}
	defer s.Close()
	switch {
	case !s.Migrated():
		return errors.New("next_backend is the same backend as current_backend")
	case config.DryRun:
		u.result.Status, u.result.Message = Ready, "its state would move to the next backend"
	default:
		u.result.Status, u.result.Message = Applied, "its state was copied to the next backend"
	}
	u.result.Changed = true
	return nil
}
