package tracking

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// The ledger is told of a stack before that gets its first resources. So a run that is killed leaves word of them,
// and a ledger that cannot be written stops the run while there is nothing to lose.

// claims holds the stacks that this run has told of.
type claims struct {
	mutex sync.Mutex
	// isUsed is false for one that was told of along with another, and has not begun to apply.
	isUsed map[string]bool
	// entries holds what is to be said of each new stack, and before what the ledger had.
	entries, before map[string]ledger.Entry
}

// BeforeApply comes when nothing else stands in the way of an apply.
func (s *Stack) BeforeApply(ctx context.Context, intent locate.Plan) error {
	if !s.history.deployment.Ledger.Off {
		s.history.commit(ctx)
	}
	// Afterwards the two would no longer be the same.
	if s.decision.Action == locate.Finish {
		if _, err := s.FinishMove(ctx); err != nil {
			return err
		}
	}
	if intent.Creates && !s.history.deployment.Ledger.Off {
		if err := s.claim(ctx); err != nil {
			return fmt.Errorf("nothing was applied, because %w", err)
		}
	}
	s.isSettled = true
	return nil
}

// AfterApply notes that the state has moved on. read is called only for what cannot be known otherwise.
func (s *Stack) AfterApply(ctx context.Context, read func(context.Context) (terraform.State, error)) {
	s.seen = time.Now()
	if at := s.currentPlace(); at.IsLocal() {
		read = func(context.Context) (terraform.State, error) { return state.ReadFile(at.Address.Name) }
	} else if s.Stored.Lineage != "" && !s.Stored.Empty() || at.IsOnServer() || s.history.deployment.Ledger.Off {
		return
	}
	if found, err := read(ctx); err == nil {
		s.See(found)
	}
}

// prepareClaims notes, before any turn, the selected stacks that may be about to get their first resources.
func (h *History) prepareClaims(ctx context.Context) {
	h.claims.entries = map[string]ledger.Entry{}
	h.claims.isUsed = map[string]bool{}
	h.claims.before = h.ledger.Entries()
	if h.base.DryRun || h.base.Destroy || h.deployment.Ledger.Off {
		return
	}
	for _, s := range h.stacks {
		if s.Selected && s.Backend != nil && !s.Retired && !s.Entry().MayHaveResources() && !s.MayBeElsewhere() {
			h.claims.entries[s.ID] = s.claimAt(ctx, s.Backend)
		}
	}
}

func (s *Stack) claimAt(ctx context.Context, p *Place) ledger.Entry {
	last := s.Entry()
	entry := s.entryAt(p, last)
	entry.Source = s.Source
	entry.File = s.history.file(ctx)
	entry.Lineage = ""
	entry.Serial = 0
	entry.Spent = last.Spent
	entry.Creating = true
	return entry
}

// claim tells of all the new stacks that share the stack's copy of the ledger at once, which takes one write.
func (s *Stack) claim(ctx context.Context) error {
	h := s.history
	if h.entries[s.recordedID()].Resources > 0 {
		return nil
	}
	h.claims.mutex.Lock()
	defer h.claims.mutex.Unlock()
	for id, entry := range h.claims.entries {
		if _, isClaimed := h.claims.isUsed[id]; !isClaimed && h.copies.byStack[id] == h.copies.byStack[s.ID] {
			h.claims.isUsed[id] = false
			h.ledger.Amend(id, func(known *ledger.Entry) { *known = entry })
		}
	}
	h.claims.isUsed[s.ID] = true
	h.ledger.Amend(s.ID, func(known *ledger.Entry) { *known = s.claimAt(ctx, s.currentPlace()) })
	err := s.writeLedger(ctx)
	if terraform.Is(err, terraform.BucketMissing) && s.facts.LacksBucket {
		return nil
	}
	h.claims.isUsed[s.ID] = err == nil
	return err
}

func (h *History) dropUnusedClaims() {
	for id, isUsed := range h.claims.isUsed {
		if !isUsed {
			h.ledger.Amend(id, func(known *ledger.Entry) { *known = h.claims.before[id] })
		}
	}
}
