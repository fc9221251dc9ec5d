package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/digest"
)

// With CoverPreviews a round's digest covers what each deferred stack's preview does, but not with which values.
// The apply plans such a stack for real when its turn comes, and goes on only if nothing else has changed.

// coverPreview follows a preview. That of a state which is yet to move, or which a server hides, proves too little.
func (n *node) coverPreview(s session) {
	if n.run.CoverPreviews && !n.result.Plan.Opaque && n.tracked.PendingMove() == "" {
		n.result.Covered = new(outlineOfPlan(n, s))
	}
}

func outlineOfPlan(n *node, s session) bundle.Preview {
	planned := n.result.Plan
	outline := bundle.Preview{
		State:        digest.OfValues(n.run.history.Portable(n.tracked.Address.Name), n.tracked.Stored.Mark()),
		Dependencies: digest.OfValues(planned.Dependencies(), s.Workspace()),
		Actions:      []string{},
	}
	for _, change := range planned.Changes {
		action := change.Action() + " " + change.Address
		if change.PreviousAddress != "" {
			action += ", moved from " + change.PreviousAddress
		}
		if change.Imported {
			action += ", imported"
		}
		outline.Actions = append(outline.Actions, action)
	}
	return outline
}

// differenceOf says why a final plan is not the one that was previewed. It is empty if it is.
func differenceOf(previewed, final bundle.Preview) string {
	switch {
	case previewed.State != final.State:
		return "its state has changed since the preview"
	case previewed.Dependencies != final.Dependencies:
		return "a module, a provider or Terraform has changed since the preview"
	}
	added := without(final.Actions, previewed.Actions)
	dropped := without(previewed.Actions, final.Actions)
	var parts []string
	if len(added) > 0 {
		parts = append(parts, "would now "+listed(added))
	}
	if len(dropped) > 0 {
		parts = append(parts, "would no longer "+listed(dropped))
	}
	if parts == nil {
		return ""
	}
	return "unlike its preview, it " + strings.Join(parts, ", and ")
}

// without takes one item away for each of others, since a resource and its deposed objects share an address.
func without(items, others []string) (left []string) {
	counts := map[string]int{}
	for _, other := range others {
		counts[other]++
	}
	for _, item := range items {
		counts[item]--
		if counts[item] < 0 {
			left = append(left, item)
		}
	}
	return left
}

// applyCovered leaves the stack deferred, with the difference, unless it is still as it was previewed.
func applyCovered(ctx context.Context, n *node, entry bundle.Entry) error {
	if reason := reasonToDefer(n); reason != "" {
		n.result.Note = reason
		return nil
	}
	// This comes first, since a plan runs the stack's hooks and data sources.
	fingerprint, err := fingerprintOf(ctx, n)
	if err != nil {
		return err
	}
	if fingerprint != entry.Fingerprint {
		n.result.Note = "a file, a variable or a setting of it has changed since the preview"
		return nil
	}
	if err := resolveInputs(n); err != nil {
		return err
	}
	deferred := n.result
	n.result.SetAside("", "")
	return n.use(ctx, usage{inputs: n.inputs, plans: true}, func(s session) error {
		hasBegun := n.result.Applied
		if err := makePlan(ctx, n, s, s.Plan); err != nil {
			return err
		}
		if !n.result.Changed {
			n.result.Applied = true
			return conclude(ctx, n, s, nil)
		}
		difference := cmp.Or(n.tracked.PendingMove(), differenceOf(*entry.Covered, outlineOfPlan(n, s)))
		switch {
		case difference != "" && hasBegun:
			return fmt.Errorf("it cannot be tried again: %s; %s", difference, planAgain)
		case difference != "":
			n.result = deferred
			n.result.Note = difference
			return nil
		}
		return conclude(ctx, n, s, applyPlan(ctx, n, s, s.Apply))
	})
}
