package tracking

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Report is what a real run has to tell the ledger of one stack.
type Report struct {
	// IsSeen says that the run has read or changed the state. Without that, only Failed and Mark count.
	IsSeen, Failed bool
	// IsPartial says that the apply has failed, or has had targets.
	IsPartial bool
	// ByHand says that only the state has been worked on.
	ByHand    bool
	Resources int
	Needs     []string
	// SourceCommits holds that of each git source.
	SourceCommits []string
	NullOutputs   []string
	InPlace       bool
	OwesHook      bool
	Evidence      *inputs.Record
	Mark          *ledger.Mark
	// Apply is nil unless one has changed something. It needs only its result and its counts.
	Apply *ledger.Apply
}

// Writing the ledger goes on after an interrupt, for this long.
const recordPatience = 2 * time.Minute

// Record writes the reports, which it takes by id, to each copy of the ledger.
func (h *History) Record(ctx context.Context, reports map[string]Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
	defer cancel()
	anySpends := false
	for id, report := range reports {
		anySpends = anySpends || report.IsSeen && h.byID[id].Consent.Once && h.byID[id].spendsConsent()
	}
	h.dropUnusedClaims()
	for id, report := range reports {
		h.byID[id].record(ctx, report, anySpends)
	}
	for _, id := range h.emptied {
		h.markGone(id)
	}
	// The entry stays whole, so the stack can still be retired, or moved from.
	for _, id := range h.leftWithResources {
		if h.isForgotten(id) && h.successors[id] == nil && h.foreign[id] == "" && !h.deployment.Ledger.Off {
			h.ledger.Amend(id, func(entry *ledger.Entry) {
				*entry = h.entries[id]
				entry.Forgotten = true
			})
		}
	}
	h.writeSpare(ctx)
	if err := h.ledger.Write(ctx, h.copies.needed()...); err != nil && !terraform.Is(err, terraform.BucketMissing) {
		h.Warn(err.Error())
	}
}

func (s *Stack) record(ctx context.Context, report Report, anySpends bool) {
	h := s.history
	if report.Apply != nil && !h.deployment.Ledger.Off {
		s.addToHistory(ctx, *report.Apply)
	}
	origin := s.origin()
	switch {
	// A plan with no change lets another file by, and gives it nothing.
	case s.facts.Owner != "" && !s.decision.ByConsent:
	case !report.IsSeen:
		s.amend(report)
	// The move is not done, so the state is where it was.
	case origin != nil:
		last := h.ledger.Entry(origin.id)
		entry := s.entryAt(origin.Place, last)
		entry.Resources = report.Resources
		entry.Move = last.Move
		if entry.Move != nil || !h.deployment.Ledger.Off {
			h.ledger.Set(origin.id, entry)
		}
		h.spare.keep(origin.Address.Name)
	// The old copy is still to be closed, and the open move says so.
	case s.PendingMove() != "":
	default:
		h.ledger.Set(s.ID, s.nextEntry(ctx, report, anySpends))
		h.spare.keep(s.Address.Name)
	}
}

func (s *Stack) amend(report Report) {
	s.history.ledger.Amend(s.ID, func(entry *ledger.Entry) {
		if report.Failed {
			entry.Evidence = nil
		}
		entry.Mark = report.Mark
	})
}

func (s *Stack) addToHistory(ctx context.Context, apply ledger.Apply) {
	h := s.history
	apply.Time = s.seen.UTC()
	apply.Stack = s.ID
	apply.Commit, apply.Uncommitted = h.commit(ctx)
	apply.Who = h.Secrets.Redact(h.Who)
	apply.Approver = h.Secrets.Redact(h.Approver)
	apply.Digest = h.Digest
	h.ledger.Add([]ledger.Apply{apply})
}

// entryAt tells of the state as the run last saw it, at this place. The rest is as in last.
func (s *Stack) entryAt(p *Place, last ledger.Entry) ledger.Entry {
	h := s.history
	entry := ledger.Entry{
		Address: h.Portable(p.Address.Name), Backend: ledger.Backend{Type: p.Kind, Workspace: p.Workspace},
		Source: cmp.Or(last.Source, s.Source), File: last.File, Commit: last.Commit, Uncommitted: last.Uncommitted,
		SourceCommits: last.SourceCommits, Needs: last.Needs, FormerIDs: last.FormerIDs, Group: s.Group, Time: s.seen,
	}
	if !p.IsLocal() {
		entry.Backend.Config = h.withoutSecrets(secret.Public(terraform.Pinned(p.Kind, p.Settings, s.config.Env)))
	}
	switch stored := s.Stored; {
	case stored.Sealed && stored.Lineage == "" && entry.Address == last.Address:
		entry.Lineage = last.Lineage
		entry.Serial = last.Serial
	case state.Describe(p.Place, stored).Presence != locate.Missing:
		entry.Lineage = stored.Lineage
		entry.Serial = stored.Serial
	}
	return entry
}

func (s *Stack) nextEntry(ctx context.Context, report Report, anySpends bool) ledger.Entry {
	h := s.history
	last := s.Entry()
	if h.deployment.Ledger.Off {
		for id := range s.succeeded() {
			h.ledger.Set(id, ledger.Entry{})
		}
		entry := ledger.Entry{Mark: report.Mark}
		s.recordConsent(&entry, anySpends)
		return entry
	}
	entry := s.entryAt(s.Backend, last)
	entry.Resources = report.Resources
	entry.Mark = report.Mark
	entry.OwesHook = report.OwesHook
	entry.Program = last.Program
	if release, isKnown := s.config.LastRelease(); isKnown {
		entry.Program = release.Program()
	}
	if entry.Address == last.Address {
		entry.MovedFrom = last.MovedFrom
		// An older checkout does not end a move that a newer one has begun.
		entry.Move = last.Move
	}
	if !report.Failed {
		entry.Evidence = report.Evidence
	}
	s.recordConsent(&entry, anySpends)
	// It stays as its last apply defined it.
	if s.Revival != nil || report.ByHand && last.Resources > 0 {
		entry.NullOutputs = last.NullOutputs
		entry.InPlace = last.InPlace
		entry.Evidence = last.Evidence
		return entry
	}
	entry.Source = s.Source
	entry.Needs = report.Needs
	// What an apply has not got to may still use what the stack needed before.
	if report.IsPartial {
		entry.Needs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(report.Needs, last.Needs))))
	}
	entry.NullOutputs = report.NullOutputs
	entry.InPlace = report.InPlace
	for id := range s.succeeded() {
		entry.FormerIDs = slices.Concat(entry.FormerIDs, h.entries[id].FormerIDs, []string{id})
		h.markGone(id)
	}
	slices.Sort(entry.FormerIDs)
	entry.FormerIDs = slices.DeleteFunc(slices.Compact(entry.FormerIDs), func(id string) bool { return id == s.ID })
	// A commit that changes nothing of the stack is not worth a write.
	isSameFile := last.File.Path == h.Checkout.Within(h.deployment.File)
	if report.Apply != nil || !entry.SaysTheSame(last) || !isSameFile || last.Uncommitted {
		entry.File = h.file(ctx)
		entry.Commit, entry.Uncommitted = h.commit(ctx)
		entry.SourceCommits = report.SourceCommits
	}
	return entry
}

// succeeded holds the former ids whose states the stack has now. One that it has passed over stays an orphan.
func (s *Stack) succeeded() map[string]bool {
	ids := map[string]bool{}
	for id, successor := range s.history.successors {
		isPassedOver := s.former != nil && s.former.id == id && s.decision.ByConsent &&
			s.facts.Former.Presence == locate.Holds
		if successor == s && !isPassedOver {
			ids[id] = true
		}
	}
	return ids
}

// withoutSecrets drops the settings that hold a secret which their names do not give away.
func (h *History) withoutSecrets(settings map[string]any) map[string]any {
	var plain map[string]any
	_ = jsonvalue.Convert(settings, &plain) // they came from JSON or HCL
	maps.DeleteFunc(plain, func(_ string, value any) bool { return h.Secrets.HoldsDeclared(value) })
	return plain
}

// markGone records that an id has nothing left to report.
func (h *History) markGone(id string) {
	entry, isKnown := h.entries[id]
	if !isKnown && h.successors[id] == nil || h.deployment.Ledger.Off {
		return
	}
	gone := ledger.Entry{
		Address: entry.Address,
		Backend: entry.Backend,
		Source:  entry.Source,
		File:    entry.File,
		Gone:    true,
		Time:    time.Now(),
	}
	h.ledger.Set(id, gone)
}
