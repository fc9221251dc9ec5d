package tracking

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// A new prefix, bucket or name gives a new ledger in the backend. Other agents may have written to the earlier one
// since this agent last read it, and this agent's entries are all that tell where that is.

// addEarlierLedgers takes from those what is news. One that cannot be read is passed over: the states beside it
// cannot be read either, and that stops their stacks.
func (h *History) addEarlierLedgers(ctx context.Context) {
	if h.deployment.Ledger.Type != "" {
		return
	}
	isRead := map[terraform.Address]bool{}
	for _, s := range h.stacks {
		if at, hasLedger := s.ledgerPlace(s.Backend); hasLedger {
			isRead[at.Address] = true
		}
	}
	entries := h.ledger.Entries()
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[id]
		neighbour := h.neighbourOf(id, entry)
		if neighbour == nil || !entry.MayHaveResources() && !neighbour.hasNewLedger() {
			continue
		}
		at, isDerived := neighbour.ledgerBeside(id, entry)
		if !isDerived || isRead[at.Address] {
			continue
		}
		isRead[at.Address] = true
		h.addNews(ledger.Read(ctx, &ledger.Copy{Store: neighbour.ledgerStore(ctx, at)}), entry.FormerName)
	}
}

func (s *Stack) hasNewLedger() bool {
	inBackend := s.history.copies.byStack[s.ID]
	return inBackend == nil || inBackend.IsNew()
}

// ledgerBeside is where the ledger was when the entry was written.
func (s *Stack) ledgerBeside(id string, entry ledger.Entry) (at state.Place, isDerived bool) {
	if entry.Address == "" || entry.Backend.Type == local {
		return at, false
	}
	was := s.placeOf(entry)
	setting := terraform.KeySetting(was.Kind)
	key, _ := was.Settings[setting].(string)
	folder, hasFile := strings.CutSuffix(key, "/terraform.tfstate")
	if !strings.HasSuffix("/"+folder, "/"+id) {
		return at, false
	}
	key = strings.TrimSuffix(folder, id) + ledgerID(cmp.Or(entry.FormerName, s.history.deployment.Name))
	if hasFile {
		key += "/terraform.tfstate"
	}
	settings := maps.Clone(was.Settings)
	settings[setting] = key
	return state.NewPlace(was.Kind, terraform.DefaultWorkspace, settings, s.history.base.Env.With(s.Env...)), true
}

func (h *History) addNews(earlier *ledger.Ledger, formerName string) {
	for id, entry := range earlier.Entries() {
		own := h.ledger.Entry(id)
		if own.Address == "" || entry.Time.After(own.Time) && own.FormerName == formerName {
			entry.FormerName = cmp.Or(entry.FormerName, formerName)
			h.ledger.Set(id, entry)
		}
	}
	h.ledger.Add(earlier.Applies())
}
