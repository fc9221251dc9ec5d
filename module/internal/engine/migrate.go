package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// MigrateBackend moves the state of each selected stack from the backend in its file current to that in the file next.
// Terraform only reads the old state, and a destination that has state is refused.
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
	err = r.schedule(ctx, unordered, func(n *node) error {
		if !n.isSelected {
			return nil
		}
		if err := n.tracked.PointAtOldBackend(ctx); err != nil {
			return err
		}
		n.site.sources.Replace(current, name, content, 0o600)
		return configure(ctx, n)
	})
	if err != nil {
		return err
	}
	if err := r.history.CheckApart(); err != nil {
		return err
	}
	return r.schedule(ctx, unordered, func(n *node) error {
		if !n.isSelected {
			return nil
		}
		return moveToNextBackend(ctx, n)
	})
}

func moveToNextBackend(ctx context.Context, n *node) error {
	if err := n.tracked.MoveToNextBackend(ctx); err != nil {
		return err
	}
	n.result.Changed = true
	n.result.Applied = !n.run.dryRun()
	n.result.Note = "its state was copied to the next backend"
	if n.run.dryRun() {
		n.result.Note = "its state would move to the next backend"
	}
	return nil
}
