package rollout

import (
	"context"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/stack"
)

func (r *Rollout) destroys(u *unit) bool { return r.destroying() && u.selected && !u.Keep }

// survivingDependents maps each stack that outlives a destroy to a destroyed one that it depends on, however far away.
func (r *Rollout) survivingDependents() map[string]string {
	dependents := map[string][]string{}
	for _, u := range r.units {
		dependents[u.ID] = append(dependents[u.ID], u.DestroyAfter...)
		for _, input := range u.Inputs {
			dependents[input.Stack] = append(dependents[input.Stack], u.ID)
		}
	}
	survivors := map[string]string{}
	var spread func(id, doomed string)
	spread = func(id, doomed string) {
		for _, dependent := range dependents[id] {
			if !r.destroys(r.byID[dependent]) && survivors[dependent] == "" {
				survivors[dependent] = doomed
				spread(dependent, doomed)
			}
		}
	}
	for _, u := range r.units {
		if r.destroys(u) {
			spread(u.ID, u.ID)
		}
	}
	return survivors
}

// surveyForDestroy reads, before anything goes, the outputs that the plans need, and whether a survivor is in the way.
func (r *Rollout) surveyForDestroy(ctx context.Context) error {
	if err := r.checkOrphansSurvive(); err != nil {
		return err
	}
	survivors, consumed := r.survivingDependents(), map[string]bool{}
	for _, u := range r.units {
		for _, input := range u.Inputs {
			consumed[input.Stack] = consumed[input.Stack] || r.destroys(u)
		}
	}
	return r.schedule(ctx, unordered, func(u *unit) error {
		if doomed := survivors[u.ID]; doomed != "" {
			refusal := fmt.Errorf("it depends on %s; destroy it too, or first", doomed)
			if u.Keep {
				refusal = fmt.Errorf("it is kept, and depends on %s; keep that too, or leave it out", doomed)
			}
			if err := r.requireEmpty(ctx, u, refusal); err != nil {
				return err
			}
		}
		if u.selected && u.Keep {
			u.result.Note = "is never destroyed"
		}
		if consumed[u.ID] {
			return r.readOutputs(ctx, u)
		}
		return nil
	})
}

// requireEmpty returns refusal if the stack has resources.
func (r *Rollout) requireEmpty(ctx context.Context, u *unit, refusal error) error {
	return r.read(ctx, u, func(c *stack.Connection) error {
		state, err := c.State(ctx)
		if err == nil && state.Resources > 0 {
			return fmt.Errorf("still has resources, and %w", refusal)
		}
		if err == nil && state.Empty() {
			return r.explainEmptyState(u, state)
		}
		return err
	})
}
