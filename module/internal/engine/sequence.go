package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
)

// A stack that always has a change, such as a timestamp() trigger, would defer its followers in every round. So a round
// that leaves some deferred marks, in the ledger, what it has applied. Later rounds of its sequence skip such a stack
// while all that it reads is the same. The round that leaves none deferred removes the marks.
//
// By hand nobody sees to it that a sequence is finished, and drift must not hide behind one that never is. So there
// the stack is planned even so, and is skipped only if that plan would repeat what was applied.

// AppliedEarlier is the note of a stack that is skipped so.
const AppliedEarlier = "was applied in an earlier round"

type sequence struct {
	id, scope string
	// isTrusted says that the caller runs the sequence to its end.
	isTrusted bool
	// goesOn says that the round at hand has deferred stacks.
	goesOn bool
}

func newSequence(c *common, folder string) sequence {
	var ids []string
	for _, n := range c.selected() {
		// One that is retired may have left by the next round.
		if !n.Retired {
			ids = append(ids, n.ID)
		}
	}
	slices.Sort(ids)
	// By hand, the rounds of one sequence share their folder, in whichever checkout.
	scope := digest.OfValues(cmp.Or(c.Sequence, filepath.Base(folder)), ids)
	return sequence{id: c.Sequence, scope: digest.Short(scope), isTrusted: c.Sequence != ""}
}

// sequenceToPlan goes on with the sequence that has marked any stack, or starts one.
func sequenceToPlan(c *common, to *bundle.Writer) sequence {
	q := newSequence(c, to.Path())
	if c.history == nil || q.isTrusted {
		return q
	}
	for _, n := range c.selected() {
		if mark := n.tracked.Mark(); mark != nil && mark.Scope == q.scope && mark.Sequence != to.Former.Ended {
			q.id = mark.Sequence
			return q
		}
	}
	q.id = rand.Text()
	return q
}

func sequenceToApply(c *common) sequence {
	q := newSequence(c, c.Approved.Top())
	// A kept plan is applied by another build than the one that made it, and a round of 1.1 has no id.
	q.id = cmp.Or(q.id, c.Approved.Sequence, rand.Text())
	for entry := range maps.Values(c.Approved.Stacks) {
		q.goesOn = q.goesOn || Status(entry.Status) == Deferred
	}
	return q
}

// ownMark is nil unless this sequence has applied the stack.
func (q sequence) ownMark(n *node) *ledger.Mark {
	if n.tracked == nil || n.destroys() {
		return nil
	}
	if mark := n.tracked.Mark(); mark != nil && mark.Sequence == q.id && mark.Scope == q.scope {
		return mark
	}
	return nil
}

// othersMark is what a stack keeps when this sequence ends.
func (q sequence) othersMark(n *node) *ledger.Mark {
	if mark := n.tracked.Mark(); mark != nil && mark.Scope != q.scope && n.result.Status() != Applied {
		return mark
	}
	return nil
}

func (q sequence) hasMarks(c *common) bool {
	return slices.ContainsFunc(c.selected(), func(n *node) bool { return q.ownMark(n) != nil })
}

// validMark is nil unless the stack still reads all that it did when this sequence applied it.
// Otherwise the stack has the outputs in its state.
func (q sequence) validMark(ctx context.Context, n *node, s session) (*ledger.Mark, error) {
	mark := q.ownMark(n)
	if mark == nil {
		return nil, nil
	}
	fingerprint, err := fingerprintOf(ctx, n)
	if err != nil {
		return nil, err
	}
	if _, err := n.readState(ctx, s.Connection, locate.Plan{}); err != nil {
		return nil, err
	}
	if !slices.Contains(mark.Fingerprints, withStates(n, fingerprint)) {
		return nil, nil
	}
	return mark, nil
}

// withStates adds the stack's own state, which also keeps the ledger from giving a value away, and its siblings'.
func withStates(n *node, fingerprint string) string {
	return digest.OfValues(fingerprint, n.tracked.Stored.Mark(), statesTaken(n))
}

func changesOf(planned *stack.Planned) (changes []string) {
	for _, change := range planned.Changes {
		changes = append(changes, digest.Short(digest.OfValues("change", change.Address)))
	}
	for _, drift := range planned.Drift {
		changes = append(changes, digest.Short(digest.OfValues("drift", drift.Address)))
	}
	slices.Sort(changes)
	return changes
}

func onlyRepeats(planned *stack.Planned, mark *ledger.Mark) bool {
	return !slices.ContainsFunc(changesOf(planned), func(change string) bool {
		_, isKnown := slices.BinarySearch(mark.Changes, change)
		return !isKnown
	})
}

func leaveApplied(n *node) {
	n.evidence = nil
	n.result.Reason = ""
	n.result.SetAside(Skipped, AppliedEarlier)
	n.guardPassedSecrets()
}

// marks gathers what the stacks of a round read, before it is applied. The zero value is ready.
type marks struct{ before sync.Map }

// noteBefore leaves out a stack that has been edited since its plan, so that the next round plans the edit.
func (m *marks) noteBefore(ctx context.Context, n *node, entry bundle.Entry) error {
	if entry.Plan == "" && entry.Message != AppliedEarlier {
		return nil
	}
	fingerprint, err := fingerprintOf(ctx, n)
	if fingerprint == entry.Fingerprint {
		m.before.Store(n.ID, fingerprint)
	}
	return err
}

// after gives each stack's mark once the round is applied. Its apply may have written into its folder,
// and the next round may find that, or a new checkout.
func (m *marks) after(ctx context.Context, q sequence) func(*node) *ledger.Mark {
	return func(n *node) *ledger.Mark {
		before, isNoted := m.before.Load(n.ID)
		earlier := q.ownMark(n)
		mark := &ledger.Mark{Sequence: q.id, Scope: q.scope}
		switch status := n.result.Status(); {
		case isNoted && status == Applied:
			mark.Changes = changesOf(n.result.Plan)
			if _, err := n.pull(ctx); err != nil {
				return nil // it is planned once more
			}
			n.guardPassedSecrets()
		case !isNoted || status != Skipped || earlier == nil:
			return q.othersMark(n)
		default:
			mark.Changes = earlier.Changes
		}
		now, _ := fingerprintOf(ctx, n) // one that fails matches nothing
		mark.Fingerprints = slices.Compact([]string{withStates(n, before.(string)), withStates(n, now)})
		return mark
	}
}
