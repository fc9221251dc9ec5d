package tracking

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Report is what a real run has to tell the ledger of one stack.
type Report struct {
	// IsSeen says that the run has read or changed the state. Without that, only Failed and Mark count.
	IsSeen, Failed bool
	Resources      int
	Needs          []string
	NullOutputs    []string
	InPlace        bool
	Evidence       *inputs.Record
	Mark           *ledger.Mark
}

// Writing the ledger goes on after an interrupt, for this long.
const recordPatience = 2 * time.Minute

// Record writes the reports, which it takes by id, to each copy of the ledger.
func (h *History) Record(ctx context.Context, reports map[string]Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
	defer cancel()
	for _, s := range h.stacks {
		if p := s.ledgerLeftBehind(); p != nil {
			h.ledger.Include(ctx, h.newStore(s, p))
		}
	}
	for id, report := range reports {
		h.byID[id].record(report)
	}
	for _, id := range h.deployment.Forget {
		h.markGone(id)
	}
	h.ledger.Write(ctx, func(id string, store ledger.Store) bool {
		_, isFile := store.(ledger.File)
		return isFile || h.stores[id] == store
	})
}

func (s *Stack) record(report Report) {
	entry, isKnown := s.history.ledger.Entries()[s.ID]
	switch {
	case s.history.deployment.Ledger.Off:
		entry = ledger.Entry{}
		isKnown = isKnown || report.Mark != nil
	case report.IsSeen && s.origin == nil:
		entry = s.nextEntry(entry, report)
		isKnown = true
	// The move has failed, so the state is where the ledger had it.
	case report.IsSeen && s.origin.id == s.ID:
		entry.Resources = report.Resources
	}
	if report.Failed {
		entry.Evidence = nil
	}
	entry.Mark = report.Mark
	if isKnown {
		s.history.ledger.Set(s.ID, entry)
	}
}

func (s *Stack) nextEntry(last ledger.Entry, report Report) ledger.Entry {
	h := s.history
	entry := ledger.Entry{
		Address: h.Portable(s.Where()), Backend: ledger.Backend{Type: s.Backend.Kind, Workspace: s.Backend.Workspace},
		Source: s.Source, Needs: report.Needs, FormerIDs: slices.Clone(last.FormerIDs), Resources: report.Resources,
		NullOutputs: report.NullOutputs, InPlace: report.InPlace, Evidence: report.Evidence,
	}
	if s.leftover != nil && s.leftover.Kind != local {
		entry.MovedFrom = s.leftover.Address.Name
	} else if entry.Address == last.Address {
		entry.MovedFrom = last.MovedFrom
	}
	stored := s.Stored
	if s.Backend.Kind == local {
		stored = readLocalState(s.Where())
	} else {
		entry.Backend.Config = h.withoutSecrets(secret.Public(s.Backend.Settings))
	}
	entry.Lineage = stored.Lineage
	entry.Serial = stored.Serial
	for id, successor := range h.successors {
		if successor == s {
			h.markGone(id)
			entry.FormerIDs = slices.Concat(entry.FormerIDs, h.entries[id].FormerIDs, []string{id})
		}
	}
	slices.Sort(entry.FormerIDs)
	entry.FormerIDs = slices.Compact(entry.FormerIDs)
	return entry
}

// withoutSecrets drops the settings that hold a secret which their names do not give away.
func (h *History) withoutSecrets(settings map[string]any) map[string]any {
	var plain map[string]any
	_ = jsonvalue.Convert(settings, &plain) // they came from JSON or HCL
	maps.DeleteFunc(plain, func(_ string, value any) bool { return h.Secrets.Holds(value) })
	return plain
}

// markGone records that an id has nothing left to report.
func (h *History) markGone(id string) {
	if entry, isKnown := h.entries[id]; isKnown && !h.deployment.Ledger.Off {
		entry.Resources = 0
		entry.Needs = nil
		h.ledger.Set(id, entry)
	}
}
