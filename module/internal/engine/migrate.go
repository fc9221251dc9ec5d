package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tfgate/tfgate/module/internal/tracking"
)

// MigrateBackend moves the state of each selected stack from the backend in its file current to that in the file next.
// It is a move like any other, so the old address is closed afterwards.
func (r *Run) MigrateBackend(ctx context.Context, current, next string) (Report, error) {
	err := r.migrate(ctx, current, next)
	return r.report(), err
}

func (r *Run) migrate(ctx context.Context, current, next string) error {
	content, err := os.ReadFile(next)
	if err != nil {
		return fmt.Errorf("next_backend: %w", err)
	}
	name := filepath.Base(next)
	for _, n := range r.selected() {
		switch {
		case n.isUnconfigured:
		case !n.site.sources.Has(current):
			return fmt.Errorf("current_backend: the sources of %s have no file %s", n.ID, current)
		case name != current && n.site.sources.Has(name):
			return fmt.Errorf("next_backend: the sources of %s have another file named %s", n.ID, name)
		}
		// The user's own file stays as it is.
		n.site.inCopy = true
	}
	var before sync.Map
	err = r.schedule(ctx, unordered, func(n *node) error {
		if !n.isSelected {
			return nil
		}
		place, err := n.tracked.OwnPlace(ctx)
		if err != nil {
			return err
		}
		before.Store(n.ID, place)
		n.site.sources.Replace(current, name, content, 0o600)
		return configure(ctx, n)
	})
	if err != nil {
		return err
	}
	if err := r.history.CheckApart(); err != nil {
		return err
	}
	err = r.schedule(ctx, unordered, func(n *node) error {
		if place, isMoved := before.Load(n.ID); isMoved {
			return moveToNextBackend(ctx, n, place.(*tracking.Place))
		}
		return nil
	})
	if !r.dryRun() {
		r.ByHand = true // nothing was applied
		record(ctx, r.common, noMark)
	}
	return err
}

func moveToNextBackend(ctx context.Context, n *node, current *tracking.Place) error {
	if err := n.tracked.MoveFrom(ctx, current); err != nil {
		return err
	}
	if n.run.dryRun() {
		n.result.Note = n.tracked.PendingMove()
		n.result.Changed = n.result.Note != ""
		return nil
	}
	n.result.Applied = true
	if err := finishMove(ctx, n); err != nil {
		return err
	}
	state, err := n.pull(ctx)
	n.isSeen = err == nil && !state.Empty()
	return err
}
