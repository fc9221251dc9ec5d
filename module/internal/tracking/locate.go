package tracking

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Locate finds where the state is. Where nothing speaks of another place, that costs nothing.
func (s *Stack) Locate(ctx context.Context) error {
	if s.isLocated {
		return nil
	}
	if entry := s.Entry(); entry.Resources > 0 && s.Selected && !s.history.OnlyReads {
		if err := s.config.RequireProgram(ctx, entry.Program, "the ledger"); err != nil {
			return err
		}
	}
	if err := s.learnAddress(ctx); err != nil {
		return err
	}
	s.former = s.findFormer()
	s.followLedger()
	if s.former == nil && s.Bootstrap && !s.Backend.IsLocal() {
		s.former = s.bootstrapFormer()
	}
	s.facts = s.factsAtHand(ctx)
	if s.former != nil {
		s.lookAtBoth(ctx)
		s.decision = locate.Decide(s.facts)
	}
	if err := cmp.Or(context.Cause(ctx), s.decision.Err, s.checkSoleHeir()); err != nil {
		s.whereabouts = whereabouts{}
		return err
	}
	s.isLocated = true
	return nil
}

// learnAddress serves a backend block with variables, which only OpenTofu can work out.
func (s *Stack) learnAddress(ctx context.Context) error {
	if s.Address.Name != "" {
		return nil
	}
	return s.Opener.Connect(ctx, s.at(s.Backend), func(c *stack.Connection) (err error) {
		s.Backend.Place, err = c.Place()
		s.Address = s.Backend.Address
		return err
	})
}

// followLedger serves a stack that has left the file. Its settings are old, and its state has nowhere to move to.
func (s *Stack) followLedger() {
	if s.Revival == nil || s.former == nil || s.isTargetOf(s.history.entries[s.former.id].Move) {
		return
	}
	if s.former.evidence == locate.Used {
		s.Backend = s.former.Place
		s.Address = s.Backend.Address
	}
	s.former = nil
}

// factsAtHand gives those that take no read of a state.
func (s *Stack) factsAtHand(ctx context.Context) locate.Facts {
	h := s.history
	id := s.recordedID()
	entry := h.entries[id]
	facts := locate.Facts{
		Consent: s.consent(), Migrate: s.Settings.Migrate, LedgerError: s.ledgerError(),
		Stranded: tree.IsFile(filepath.Join(filepath.Dir(s.config.DataDir), workdir.ErroredState)),
	}
	isOfFormer := s.former != nil && s.former.evidence != locate.Guessed && s.former.evidence != locate.ByHand
	if isOfFormer || s.isAt(entry) {
		facts.Record = locate.Record{Lineage: entry.Lineage, Serial: entry.Serial, Resources: entry.Resources}
	}
	if earlier, hasBeenHere := s.listedEarlier(); hasBeenHere {
		facts.Record = locate.Record{Lineage: earlier.Lineage, Resources: earlier.Resources}
	}
	if entry.Resources > 0 {
		facts.Spare = h.spare.commandToRestore(h.absolute(entry.Address))
	}
	if s.Revival != nil {
		facts.IsUntied = entry.Address == "" && !s.Revival.IsRecent && !s.hasDerivedAddress()
		return facts
	}
	twin := h.twinOf(ctx, id)
	if twin.isAnother && (isOfFormer || s.isAt(entry)) {
		facts.Owner = twin.name
	}
	switch {
	case id == s.ID && entry.Source != "" && entry.Source != s.Source:
		facts.MadeFrom = entry.Source
	case twin.name != "":
		facts.MadeFrom = twin.name
	}
	s.addOccupant(&facts)
	return facts
}

// hasDerivedAddress is true for one that has the stack's id in it, so no other stack would be given it.
func (s *Stack) hasDerivedAddress() bool {
	return strings.Contains(s.Address.Name, "/"+s.Definition.Backend.Place+"/")
}

// isAt reports whether the entry has the stack's address, whichever server led there.
func (s *Stack) isAt(entry ledger.Entry) bool {
	recorded := terraform.Address{Name: s.history.absolute(entry.Address)}
	return entry.Address != "" && recorded.Real().Name == s.Address.Real().Name
}

// addOccupant finds another stack whose state is at this very address.
func (s *Stack) addOccupant(facts *locate.Facts) {
	h := s.history
	address := h.Portable(s.Address.Name)
	if facts.Record.Resources == 0 {
		facts.Owner = cmp.Or(facts.Owner, h.takenBy[address])
	}
	// An interrupted move may have left a copy of another stack's state there.
	for _, id := range h.moving {
		if h.entries[id].Move.Address == address && id != s.recordedID() {
			facts.Occupant = new(s.orphan(id))
		}
	}
	for _, id := range h.leftWithResources {
		entry := h.entries[id]
		switch {
		case h.successors[id] != nil || !s.isAt(entry):
		case h.foreign[id] != "":
			facts.Owner = h.foreign[id]
		case h.isForgotten(id):
			facts.MadeFrom = cmp.Or(entry.Source, id)
		default:
			facts.Occupant = new(s.orphan(id))
		}
	}
}

// lookAtBoth reads the two places.
func (s *Stack) lookAtBoth(ctx context.Context) {
	facts := &s.facts
	s.here, facts.Here = s.store().Look(ctx, s.Backend.Place)
	if terraform.Is(facts.Here.Cause, terraform.BucketMissing) && s.mayLackBucket() {
		facts.Here = locate.Found{Address: facts.Here.Address}
		facts.LacksBucket = s.Bootstrap
	}
	s.noteClosure(facts)
	entry := s.history.entries[s.former.id]
	// Two machines may reach one service by different servers.
	isRecorded := entry.Lineage != "" && facts.Here.Lineage == entry.Lineage && facts.Here.Serial >= entry.Serial
	if s.isAt(entry) && isRecorded && entry.Move == nil && !facts.Migrate && facts.Here.Presence != locate.Closed {
		s.former = nil
		return
	}
	facts.Former = &locate.Former{Evidence: s.former.evidence, Name: entry.FormerName}
	if s.former.id != s.ID {
		facts.Former.ID = s.former.id
	}
	if s.isTargetOf(entry.Move) {
		facts.Former.Copies = entry.Move.Copies
	}
	s.former.content, facts.Former.Found = s.store().Look(ctx, s.former.Place.Place)
}

// noteClosure adds what is known of a move from the stack's address.
func (s *Stack) noteClosure(facts *locate.Facts) {
	// tfgate 1.1 left the old copy as it was.
	if entry := s.Entry(); entry.MovedFrom == s.Address.Name && facts.Here.Presence == locate.Holds {
		facts.Here.Presence = locate.Closed
		facts.Here.MovedTo = s.history.absolute(entry.Address)
	}
	facts.KnowsMove = facts.Here.MovedTo != "" && s.history.hasAddress(facts.Here.MovedTo)
}

// checkSoleHeir refuses a state from a run by hand that the stacks of several environments would each take.
func (s *Stack) checkSoleHeir() error {
	if origin := s.origin(); origin == nil || origin.evidence != locate.ByHand {
		return nil
	}
	for _, other := range s.history.stacks {
		isAlike := other.Source == s.Source && other.Settings.Workspace == s.Settings.Workspace
		if other != s && isAlike && other.Settings.Migrate && other.Entry().Resources == 0 {
			return fmt.Errorf("%w: it and %s would both take the state in %s; "+
				"set init_migrate_state under environments.ENV.stacks.%s for the one whose state that is",
				locate.ErrInDoubt, other.ID, s.former.Address, s.Name)
		}
	}
	return nil
}
