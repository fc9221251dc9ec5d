package tracking

import (
	"context"
	"maps"
	"slices"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
)

// The file may have changed again since a move was interrupted, so that no stack is there to finish it.

func (s *Stack) isTargetOf(move *ledger.Move) bool {
	return move != nil && move.ID == s.ID && move.Address == s.history.Portable(s.Address.Name)
}

// followAbandonedMoves points the entry of such a move at the copy, if the old state had been closed by then.
func (h *History) followAbandonedMoves(ctx context.Context) {
	for _, id := range slices.Sorted(maps.Keys(h.entries)) {
		entry := h.entries[id]
		move := entry.Move
		if move == nil {
			continue
		}
		if target := h.byID[move.ID]; target == nil || target.Address.Name != "" && !target.isTargetOf(move) {
			if found, err := h.ReadByEntry(ctx, id); err == nil && found.MovedTo != "" {
				entry.Address = move.Address
				entry.Backend = move.Backend
				entry.Lineage = "" // a copy over an earlier state has taken the lineage of that
				entry.Move = nil
				h.entries[id] = entry
				continue
			}
		}
		h.moving = append(h.moving, id)
	}
}

// closeAbandonedCopy comes before the state moves on to a third place, after which nothing would tell of that copy.
func (s *Stack) closeAbandonedCopy(ctx context.Context) error {
	move := s.history.entries[s.former.id].Move
	if move == nil || move.Address == s.history.Portable(s.Address.Name) {
		return nil
	}
	at := s.placeOf(ledger.Entry{Address: move.Address, Backend: move.Backend}).Place
	// One that cannot be read could most likely not be written either, which is why the settings have changed.
	found, looked := s.store().Look(ctx, at)
	if looked.Presence != locate.Holds || !slices.Contains(move.Copies, looked.Digest) {
		return nil
	}
	return s.store().Retire(ctx, at, found, s.Address)
}
