package engine

import (
	"context"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/locate"
)

// survivingDependents maps each stack that outlives a destroy to a destroyed one that it depends on, however far away.
func survivingDependents(c *common) map[string]string {
	if !c.destroying() {
		return nil
	}
	dependents := map[string][]string{}
	for _, n := range c.nodes {
		dependents[n.ID] = append(dependents[n.ID], c.graph.Node(n.ID).DestroyAfter...)
		for _, taken := range n.Takes() {
			dependents[taken.Stack] = append(dependents[taken.Stack], n.ID)
		}
	}
	survivors := map[string]string{}
	var spread func(id, doomed string)
	spread = func(id, doomed string) {
		for _, dependent := range dependents[id] {
			if !c.byID[dependent].isDestroyed() && survivors[dependent] == "" {
				survivors[dependent] = doomed
				spread(dependent, doomed)
			}
		}
	}
	for _, n := range c.nodes {
		if n.isDestroyed() {
			spread(n.ID, n.ID)
		}
	}
	return survivors
}

// surveyForDestroy reads, before anything goes, the outputs that the plans need, and whether a survivor is in the way.
func surveyForDestroy(ctx context.Context, c *common) error {
	err := c.history.CheckOrphansSurvive(c.graph, func(id string) bool { return c.byID[id].isDestroyed() })
	if err != nil {
		return err
	}
	survivors := survivingDependents(c)
	isConsumed := map[string]bool{}
	for _, n := range c.nodes {
		for _, taken := range n.Takes() {
			isConsumed[taken.Stack] = isConsumed[taken.Stack] || n.isDestroyed()
		}
	}
	return c.schedule(ctx, unordered, func(n *node) error {
		if doomed := survivors[n.ID]; doomed != "" {
			refusal := fmt.Errorf("it depends on %s; destroy it too, or first", doomed)
			if n.Keep {
				refusal = fmt.Errorf("it is kept, and depends on %s; keep that too, or leave it out", doomed)
			}
			if err := requireEmpty(ctx, n, refusal); err != nil {
				return err
			}
		}
		if n.isSelected && n.Keep {
			n.result.Note = "is never destroyed"
		}
		if isConsumed[n.ID] {
			return n.readOutputs(ctx)
		}
		return nil
	})
}

// requireEmpty returns refusal if the stack has resources.
func requireEmpty(ctx context.Context, n *node, refusal error) error {
	state, err := n.tracked.Read(ctx)
	switch {
	case err != nil:
		return err
	case state.Resources > 0:
		return fmt.Errorf("still has resources, and %w", refusal)
	}
	return n.tracked.Check(ctx, state, locate.Plan{})
}
