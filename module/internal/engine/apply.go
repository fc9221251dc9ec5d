package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/graph"
)

// applying verifies every stack of an approved bundle, and only then applies any.
type applying struct {
	*common
	sequence sequence
	marks    marks
}

func (g *applying) entry(n *node) bundle.Entry { return g.Approved.Stacks[n.ID] }

// isVerifiedFirst is false for one project, which has nobody to wait for and so is opened only once.
func (g *applying) isVerifiedFirst() bool { return g.deployment != nil || g.dryRun() }

func (g *applying) begin(ctx context.Context) error {
	if !g.isVerifiedFirst() {
		return nil
	}
	err := g.verifyAll(ctx)
	if err == nil || g.deployment == nil {
		return err
	}
	for _, n := range g.nodes {
		if status := n.result.Status(); n.isSelected && (status == Ready || status == Unchanged) {
			n.result.block("the round was not started")
		}
		n.result.Changed = false
	}
	return fmt.Errorf("the round was not started: %w", err)
}

func (g *applying) verifyAll(ctx context.Context) error {
	if g.deployment != nil {
		if err := g.checkSameRun(); err != nil {
			return err
		}
		g.addSavedEdges()
		g.sequence = sequenceToApply(g.common)
		if err := beforeDestroying(ctx, g.common); err != nil {
			return err
		}
	}
	// Each stack is held against the outputs of those that it needs, so those come first.
	err := g.schedule(ctx, inputsFirst, func(n *node) error { return g.verify(ctx, n) })
	for _, n := range g.nodes {
		if n.result.Status() == Ready && g.dryRun() && !n.destroys() {
			n.result.Outputs = n.result.Plan.Outputs
			n.guardPassedSecrets()
		}
	}
	return err
}

// addSavedEdges adds those that planning found in fetched modules.
func (g *applying) addSavedEdges() {
	var edges []graph.Edge
	for _, n := range g.selected() {
		for _, id := range slices.Sorted(maps.Keys(g.entry(n).States)) {
			if g.byID[id] != nil {
				edges = append(edges, graph.Edge{Dependent: n.ID, Needed: id})
			}
		}
	}
	extend(g.common, edges)
}

func (g *applying) checkSameRun() error {
	m := g.Approved
	switch {
	case m.Deployment != g.deployment.Name:
		return fmt.Errorf("the plans were made for deployment %q, not %q", m.Deployment, g.deployment.Name)
	case m.Destroy && !g.destroying():
		return errors.New("the plans were made to destroy; apply them with state: absent, or tfgate destroy")
	case !m.Destroy && g.destroying():
		return errors.New("the plans were not made to destroy; plan again with destroy: true, or --destroy")
	}
	const sameSelection = "use the same selection, or plan again"
	for id := range m.Stacks {
		if n := g.byID[id]; n == nil || !n.isSelected {
			return fmt.Errorf("the plans cover %s, which this task does not select; %s", id, sameSelection)
		}
	}
	for _, n := range g.nodes {
		switch entry, isPlanned := m.Stacks[n.ID]; {
		case n.isSelected && !isPlanned:
			return fmt.Errorf("this task selects %s, which the plans do not cover; %s", n.ID, sameSelection)
		case entry.Plan != "" && g.destroying() && n.Keep:
			return fmt.Errorf("the plans destroy %s, which the file now says to keep; plan again", n.ID)
		case entry.Plan != "" && entry.Additions != additionsDigest(n.Definition):
			return fmt.Errorf(
				"a hook or a generated file of %s has changed since the plan; put it back, or plan and approve again",
				n.ID,
			)
		case entry.Plan != "" && entry.Env != "" && entry.Env != envDigest(n.Definition):
			return fmt.Errorf("the env of %s has changed since the plan; put it back, or plan and approve again", n.ID)
		}
	}
	return nil
}

// verify reads a stack's present outputs and, if it is ready, loads its plan and holds that against its state.
func (g *applying) verify(ctx context.Context, n *node) error {
	entry := g.entry(n)
	n.result.Note = entry.Message
	n.evidence = entry.Evidence
	var err error
	switch status := Status(entry.Status); {
	case entry.Plan != "":
		err = g.verifyReady(ctx, n)
	case status == Deferred:
		n.result.SetAside(Deferred, entry.Message)
		readOutputsIfDeployed(ctx, n)
	// It had nothing to destroy, and may have been applied since.
	case status == Unchanged && n.isDestroyed() && len(g.graph.Node(n.ID).Needs) > 0 && len(n.Settings.Targets) == 0:
		err = requireEmpty(ctx, n, errors.New("it had none at the plan; plan and approve again"))
	case n.Retired && n.isSelected:
		err = requireEmpty(ctx, n, errors.New("it had none at the plan; plan and approve again"))
		n.isSeen = err == nil
	case !g.destroying():
		err = g.verifyIdle(ctx, n)
	}
	if err != nil || !n.isSelected {
		return err
	}
	return g.compareWithPlanned(ctx, n)
}

// compareWithPlanned finds whether all that the stack reads is still as it was planned. The apply does not need that,
// since the plan holds the configuration. But later rounds do, and so does a dry run that was not told which plan.
func (g *applying) compareWithPlanned(ctx context.Context, n *node) error {
	switch {
	case g.MustBeCurrent:
		return checkCurrent(ctx, n, g.entry(n))
	case g.dryRun() || g.deployment == nil || !g.sequence.goesOn:
		return nil
	}
	return g.marks.noteBefore(ctx, n, g.entry(n))
}

// verifyIdle serves a stack that has no plan in the round.
func (g *applying) verifyIdle(ctx context.Context, n *node) error {
	entry := g.entry(n)
	if entry.Consumed != "" {
		if err := g.approvedInputs(n); err != nil {
			return err
		}
	}
	if err := n.readOutputs(ctx); err != nil {
		return err
	}
	// Its plan found nothing to change, so the ledger can be told of it as after any run.
	stored := n.tracked.Stored
	n.isSeen = n.isSelected && entry.Message == "" && !stored.Empty()
	if n.isSeen && n.evidence != nil && stored.Mark() == entry.State {
		n.record = new(n.evidence.Seal(stored))
	}
	if Status(entry.Status) == Skipped {
		n.result.SetAside(Skipped, entry.Message)
	}
	return nil
}

func (g *applying) verifyReady(ctx context.Context, n *node) error {
	if err := g.approvedInputs(n); err != nil {
		return err
	}
	return n.use(ctx, usage{inputs: n.inputs, dryRun: true}, func(s session) error {
		if err := g.load(ctx, n, s); err != nil {
			return err
		}
		if n.tracked == nil {
			return g.reportOnProject(ctx, n, s)
		}
		state, err := n.readState(ctx, s.Connection, n.intent())
		n.guardPassedSecrets()
		if err != nil {
			return err
		}
		n.result.Changed = true
		return n.result.Plan.CheckFresh(state)
	})
}

func (g *applying) reportOnProject(ctx context.Context, n *node, s session) error {
	planned := n.result.Plan
	if !planned.Stored.Sealed {
		state, err := s.State(ctx)
		if err != nil {
			return err
		}
		if err := planned.CheckFresh(state); err != nil {
			return err
		}
	}
	n.result.Outcome = s.OutcomeOf(planned)
	return conclude(ctx, n, s, nil)
}

// load proves that the stack's saved plan was made for this run, in this folder, from these files.
func (g *applying) load(ctx context.Context, n *node, s session) error {
	saved, err := g.Approved.Plan(n.ID)
	if err != nil {
		return err
	}
	if n.saved != nil && !n.saved.IsReleased() {
		saved.Terms = &n.saved.Terms
	}
	n.result.Plan, err = s.Load(ctx, saved)
	if err != nil {
		return err
	}
	return checkBinding(ctx, n, s, saved)
}

func (g *applying) approvedInputs(n *node) error {
	if err := resolveInputs(n); err != nil || n.tracked == nil {
		return err
	}
	entry := g.entry(n)
	if n.consumed != entry.Consumed {
		return errors.New(
			"an output that it takes from another stack has changed since the plan; plan and approve again",
		)
	}
	for id, outputs := range entry.States {
		if from := g.byID[id]; from != nil &&
			!maps.Equal(outputs, outputDigests(from, slices.Collect(maps.Keys(outputs)))) {
			return fmt.Errorf("an output in the state of %s has changed since the plan; plan and approve again", id)
		}
	}
	return nil
}

func (g *applying) turn(ctx context.Context, n *node) error {
	entry := g.entry(n)
	if g.dryRun() {
		return nil
	}
	if entry.Covered != nil {
		return applyCovered(ctx, n, entry)
	}
	if entry.Quiet && !g.sequence.isTrusted {
		confirmQuiet(ctx, n)
	}
	if entry.Plan == "" {
		return nil
	}
	if err := g.approvedInputs(n); err != nil {
		return err
	}
	err := n.use(ctx, usage{inputs: n.inputs}, func(s session) error { return conclude(ctx, n, s, g.apply(ctx, n, s)) })
	if err != nil {
		return err
	}
	return finishMove(ctx, n)
}

func (g *applying) apply(ctx context.Context, n *node, s session) error {
	if !g.isVerifiedFirst() {
		if err := g.load(ctx, n, s); err != nil {
			return err
		}
	}
	n.result.Changed = false
	if err := s.beforeApply(ctx); err != nil {
		return err
	}
	if err := putBack(ctx, n); err != nil {
		return err
	}
	if n.Retired {
		n.result.Note = ""
	}
	return applyPlan(ctx, n, s, s.ApplySaved)
}

// confirmQuiet spares a person a round with nothing in it: it plans a deferred stack whose preview found no change,
// now that what it waited for is applied. One that has a change after all stays deferred.
func confirmQuiet(ctx context.Context, n *node) {
	// A hook that runs with a plan has not been approved.
	if n.hasHooksAroundPlan() || reasonToDefer(n) != "" || resolveInputs(n) != nil {
		return
	}
	deferred := n.result
	err := n.open(ctx, usage{inputs: n.inputs, dryRun: true}, func(s session) error {
		return checkedPlan(ctx, n, s, s.Preview)
	})
	if err != nil || n.result.Changed {
		n.result = deferred // the next round shows the change, or the failure
		return
	}
	n.result.SetAside("", "")
}

func (g *applying) end(ctx context.Context, failure error) error {
	if g.dryRun() || g.deployment == nil {
		return failure
	}
	markOf := g.sequence.othersMark
	if g.anyIs(Deferred) {
		markOf = g.marks.after(ctx, g.sequence)
	}
	record(ctx, g.common, markOf)
	if failure == nil && g.anyIs(Applied) {
		if err := g.Approved.Spend(); err != nil {
			g.Warnf("removing the applied round: %v", err)
		}
	}
	return failure
}
