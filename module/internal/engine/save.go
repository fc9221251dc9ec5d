package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/bundle"
)

// saving plans a round, and saves the plans of the ready stacks.
type saving struct {
	*common
	to       *bundle.Writer
	commits  map[string]string
	sequence sequence
}

func (g *saving) begin(ctx context.Context) error {
	for _, n := range g.selected() {
		if err := n.scripts.checkCanBeSaved(n); err != nil {
			return err
		}
	}
	g.sequence = sequenceToPlan(g.common, g.to)
	return beforePlanning(ctx, g.common)
}

func (g *saving) turn(ctx context.Context, n *node) error {
	isPlanned, err := admit(ctx, n)
	if isPlanned {
		err = n.use(ctx, usage{inputs: n.inputs, plans: true}, func(s session) error { return g.plan(ctx, n, s) })
	}
	if err != nil || n.tracked == nil {
		return err
	}
	fingerprint, err := fingerprintOf(ctx, n)
	g.to.Edit(n.ID, func(entry *bundle.Entry) { entry.Fingerprint = fingerprint })
	return err
}

func (g *saving) plan(ctx context.Context, n *node, s session) error {
	mark, err := g.sequence.validMark(ctx, n, s)
	if err != nil {
		return err
	}
	if mark != nil && g.sequence.isTrusted {
		leaveApplied(n)
		return nil
	}
	present := n.result.Outcome
	if err := makePlan(ctx, n, s, s.Plan); err != nil {
		return err
	}
	if mark != nil && onlyRepeats(n.result.Plan, mark) {
		n.result.Outcome = present
		leaveApplied(n)
		return nil
	}
	// A project's plan is saved even if it is empty, since the file is what was asked for.
	if n.tracked == nil {
		n.result.Changed = n.result.Changed || s.Migrated()
	} else if !n.result.Changed {
		n.result.ReadsOutside = len(s.set.DataSources)+len(s.set.States)+len(s.set.Fetched) > 0
		return nil
	}
	return g.add(ctx, n, s)
}

func (g *saving) add(ctx context.Context, n *node, s session) error {
	planned := n.result.Plan
	content, terms, err := s.Export(ctx, planned)
	if err != nil {
		return err
	}
	binding, err := bind(ctx, n, s, terms)
	if err != nil {
		return fmt.Errorf("the plan cannot be saved: %w", err)
	}
	planned.File, planned.Digest, err = g.to.Add(ctx, n.ID, bundle.Addition{
		Content: content, Text: n.Secrets.Redact(planned.Text), Binding: binding, HasModules: s.hasModulesInFolder(),
	})
	return err
}

func (g *saving) end(ctx context.Context, failure error) error {
	if failure != nil {
		return errors.Join(failure, g.to.Abort())
	}
	if g.deployment == nil {
		return nil
	}
	for _, n := range g.selected() {
		g.to.Edit(n.ID, func(entry *bundle.Entry) { describe(n, entry) })
	}
	manifest := bundle.Manifest{
		Deployment: g.deployment.Name, Destroy: g.destroying(), Commits: g.commits,
		Sequence: g.sequence.id, Ended: g.to.Former.Ended,
	}
	// The sequence is over, and no apply may come to say so.
	if !g.anyIs(Ready) && !g.anyIs(Deferred) && g.sequence.hasMarks(g.common) {
		manifest.Ended = g.sequence.id
		if !g.dryRun() {
			record(ctx, g.common, g.sequence.othersMark)
		}
	}
	return g.to.Commit(manifest)
}

func describe(n *node, entry *bundle.Entry) {
	status := n.result.Status()
	entry.Status = string(status)
	entry.Message = n.result.Note
	entry.Consumed = n.consumed
	entry.Env = envDigest(n.Definition)
	entry.Additions = additionsDigest(n.Definition)
	entry.Built = n.built
	entry.Covered = n.result.Covered
	entry.Quiet = status == Deferred && n.result.Plan != nil && !n.result.Changed
	if status != Deferred && !n.destroys() {
		entry.States = statesTaken(n)
	}
	if stored := n.tracked.Stored; n.evidence != nil && !stored.Sealed {
		entry.Evidence = n.evidence
		entry.State = stored.Mark()
	}
}
