package engine

import (
	"context"
	"slices"

	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/tracking"
)

// converging plans each stack, and applies that very plan at once. A dry run stops before that.
type converging struct{ *common }

func (g converging) begin(ctx context.Context) error {
	if g.destroying() && g.Pending == nil && !g.MayBeAttended {
		if err := checkDestroyIsNamed(g.common); err != nil {
			return err
		}
	}
	return beforePlanning(ctx, g.common)
}

func (g converging) turn(ctx context.Context, n *node) error {
	isPlanned, err := admit(ctx, n)
	if !isPlanned {
		return err
	}
	step := func(s session) error { return conclude(ctx, n, s, g.converge(ctx, n, s)) }
	if g.Pending != nil {
		return preview(ctx, n, n.inputs, *g.Pending, step)
	}
	if err := n.use(ctx, usage{inputs: n.inputs, plans: true}, step); err != nil {
		return err
	}
	return finishMove(ctx, n)
}

func (g converging) converge(ctx context.Context, n *node, s session) error {
	if n.scripts.substitute != nil {
		return n.scripts.runSubstitute(ctx, n, s)
	}
	if g.dryRun() {
		return makePlan(ctx, n, s, s.Preview)
	}
	err := makePlan(ctx, n, s, s.Plan)
	if err == nil && (s.NeedsApply(n.result.Plan) || reasonToApplyAnyway(n) != "") {
		return applyPlan(ctx, n, s, s.Apply)
	}
	n.result.Applied = true
	n.result.Changed = false
	n.result.Hosts = nil
	return err
}

func (g converging) end(ctx context.Context, failure error) error {
	if !g.dryRun() {
		record(ctx, g.common, noMark)
	}
	return failure
}

// beforePlanning completes the graph with what only the fetched modules tell, and checks a destroy.
func beforePlanning(ctx context.Context, c *common) error {
	if c.deployment == nil {
		return nil
	}
	if err := surveySelected(ctx, c); err != nil {
		return err
	}
	return beforeDestroying(ctx, c)
}

func beforeDestroying(ctx context.Context, c *common) error {
	if c.destroying() {
		return surveyForDestroy(ctx, c)
	}
	return surveyForRetiring(ctx, c)
}

func noMark(*node) *ledger.Mark { return nil }

// record tells the ledger what a real run has seen. markOf says, for a stack, whether later rounds leave it alone.
func record(ctx context.Context, c *common, markOf func(*node) *ledger.Mark) {
	if c.history == nil {
		return
	}
	reports := map[string]tracking.Report{}
	for _, n := range c.selected() {
		report := tracking.Report{
			IsSeen: n.isSeen, Failed: n.result.Status() == Failed, Resources: n.result.Resources,
			Needs: c.graph.Node(n.ID).Needs, InPlace: !n.site.inCopy, Evidence: recordToKeep(n), Mark: markOf(n),
			SourceCommits: n.sourceCommits, Apply: applyOf(n), ByHand: c.ByHand, OwesHook: owesHook(n),
		}
		report.IsPartial = report.Failed || len(n.Settings.Targets) > 0
		if n.Retired {
			report.Needs = n.Needs
		}
		if planned := n.result.Plan; planned != nil && planned.Opaque && !n.destroys() {
			report.Resources = 1 // the backend does not say how many
		}
		if n.isSeen && n.result.Err == nil && !n.destroys() {
			// One that a targeted plan has left out is as it was.
			candidates := n.module.Outputs
			if n.config.IsTargeted() {
				candidates = n.tracked.Entry().NullOutputs
			}
			report.NullOutputs = slices.DeleteFunc(slices.Clone(candidates), func(name string) bool {
				_, exists := n.result.Outputs[name]
				return exists
			})
		}
		reports[n.ID] = report
	}
	c.history.Record(ctx, reports)
}

// applyOf is nil unless the run has changed the stack's resources or its outputs.
func applyOf(n *node) *ledger.Apply {
	if !n.hasApplied {
		return nil
	}
	apply := &ledger.Apply{Result: string(n.result.Shown())}
	if n.result.Shown() == Applied && n.destroys() {
		apply.Result = "destroyed"
	}
	if planned := n.result.Plan; planned != nil {
		summary := planned.Summary()
		apply.Add = summary.Add
		apply.Change = summary.Change
		apply.Destroy = summary.Destroy
	}
	return apply
}
