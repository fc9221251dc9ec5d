package rollout

import (
	"slices"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/ledger"
)

// A stack that always has a change, such as a timestamp() trigger, would defer its followers in every round. So what
// a round applies is settled: later rounds of the sequence do not plan it again, unless it is edited.
// A person learns that the sequence is over from a round that finds nothing, so the marks last for one round more.

// SettledNote is the note of what is not planned again.
const SettledNote = "was applied in an earlier round"

// How long marks count, while stacks wait and after the last of those.
const (
	longestSequence = 24 * time.Hour
	longestFarewell = time.Hour
)

// fingerprint changes with what a person would expect a new plan for.
func (u *unit) fingerprint() string {
	return digest.OfValues(u.folder.Fingerprint(), u.config.Variables, u.consumed, u.envDigest())
}

// markOf is nil unless this sequence has applied the stack.
func (r *Rollout) markOf(u *unit) *ledger.Settled {
	mark := r.history.ledger.Entries()[u.ID].Settled
	if mark == nil || !u.selected || r.destroying() || mark.Sequence != r.request.Sequence || time.Now().After(mark.Until) {
		return nil
	}
	if r.request.ForDrift && mark.Last {
		return nil
	}
	return mark
}

func (r *Rollout) isSettled(u *unit) bool {
	mark := r.markOf(u)
	return mark != nil && u.folder != nil && mark.Fingerprint == u.fingerprint()
}

func (r *Rollout) leaveSettled(u *unit) {
	u.result.Reason = ""
	u.result.SetAside(Skipped, SettledNote)
	if mark := r.markOf(u); mark.Last {
		r.Warnf("the stacks of the rounds that have just ended are not planned again before %s, so drift in them does not show; "+
			"a dry run that saves no round plans them", mark.Until.Local().Format("15:04"))
	}
}

// settler is called before a verified round is applied, and gives each stack's mark afterwards.
func (r *Rollout) settler() func(*unit) *ledger.Settled {
	next := ledger.Settled{Sequence: r.request.Sequence, Until: time.Now().UTC().Add(longestSequence)}
	if next.Last = !r.anyIs(Deferred); next.Last {
		next.Until = time.Now().UTC().Add(longestFarewell)
		if !slices.ContainsFunc(r.units, func(u *unit) bool { return r.markOf(u) != nil && !r.markOf(u).Last }) {
			return nil // this round is all there is
		}
	}
	fingerprints := map[string]string{}
	for _, u := range r.units {
		if u.result.Status() == Ready {
			fingerprints[u.ID] = u.fingerprint()
		}
	}
	return func(u *unit) *ledger.Settled {
		mark := next
		if earlier := r.markOf(u); u.result.Status() == Applied {
			mark.Fingerprint = fingerprints[u.ID]
		} else if earlier != nil && !earlier.Last {
			mark.Fingerprint = earlier.Fingerprint
		} else {
			return nil
		}
		return &mark
	}
}
