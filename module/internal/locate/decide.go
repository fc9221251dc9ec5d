package locate

import "slices"

// Decide gives an answer for any facts. In each table, the first row that fits counts.
func Decide(f Facts) Decision {
	switch {
	case f.Here.Presence == Unreadable:
		return refuse(cannotRead(f.Here))
	case f.Owner != "" && (f.Plan.Changes || f.Former != nil):
		return f.unlessConsented(anotherFile(f))
	case f.Here.Presence == Closed:
		return f.decideClosed()
	case f.Former == nil:
		return f.decideHere()
	case f.Former.Presence == Holds:
		return f.decideBetweenTwo()
	}
	return f.decideWithoutFormer()
}

// decideClosed serves an address that a state has been moved from.
func (f Facts) decideClosed() Decision {
	formerHolds := f.Former != nil && f.Former.Presence == Holds
	isReopened := f.Consent.reopens(f.Here) || f.KnowsMove && f.Consent.isGiven()
	switch {
	case formerHolds && (f.isMoving() || f.wantsMove() && isReopened):
		return Decision{Action: Move, ByConsent: isReopened}
	case isReopened:
		return Decision{Action: Use, ByConsent: true}
	}
	return refuse(closed(f))
}

// decideBetweenTwo serves a state that is at another place.
func (f Facts) decideBetweenTwo() Decision {
	here := f.Here
	former := f.Former
	isSame := here.Presence == Holds && here.Digest == former.Digest
	isLater := here.Lineage == former.Lineage && here.Serial > former.Serial
	// Two names of one server give the very same state. Retiring one would then retire the only one.
	mayBeOnePlace := here.Lineage == former.Lineage && here.Serial == former.Serial && former.Evidence != Bootstrap
	switch {
	case f.isMoving() && isSame, f.isMoving() && isLater && slices.Contains(former.Copies, former.Digest):
		return Decision{Action: Finish}
	case f.isMoving() && slices.Contains(former.Copies, here.Digest):
		return Decision{Action: Move}
	case f.wantsMove() && here.Presence != Holds && !isLater:
		return Decision{Action: Move}
	case f.wantsMove() && isSame && !mayBeOnePlace:
		return Decision{Action: Finish}
	case isSame, isLater && !f.isMoving() && (former.Evidence != Used || former.Serial <= f.Record.Serial):
		return f.decideHere()
	case here.Presence == Holds && former.ID == "" && (former.Evidence == Guessed || former.Evidence == ByHand):
		return f.decideHere()
	case here.Presence == Holds:
		return f.unlessConsented(twoStates(f))
	}
	return f.unlessConsented(elsewhere(f))
}

// decideWithoutFormer serves another place at which no state could be read.
func (f Facts) decideWithoutFormer() Decision {
	here := f.Here
	former := f.Former
	isRecorded := here.Lineage != "" && here.Lineage == f.Record.Lineage && here.Serial >= f.Record.Serial
	hasArrived := former.Presence == Closed && (here.Presence == Holds || here.Presence == Empty)
	isExpected := former.Evidence == Used && f.Record.Resources > 0
	switch {
	case former.Presence == Unreadable && f.isMoving():
		return refuse(cannotRead(former.Found))
	case former.Evidence == Bootstrap && f.LacksBucket && f.Record.Resources == 0:
		return Decision{Action: Move}
	case former.Evidence == Used && (isRecorded || hasArrived || slices.Contains(former.Copies, here.Digest)):
		return f.withoutRecord().decideHere()
	case former.Presence == Unreadable && (former.Evidence == Used || here.Presence != Holds):
		return f.unlessConsented(formerUnreadable(f))
	case former.Evidence != Used:
		return f.decideHere()
	case !isExpected, former.Presence == Empty && (f.Record.Lineage == "" || former.Lineage == f.Record.Lineage):
		return f.withoutRecord().decideHere()
	case former.Presence == Closed:
		return f.unlessConsented(movedOn(f))
	case here.Presence == Holds:
		return f.unlessConsented(anotherLineage(f))
	}
	return f.unlessConsented(gone(f))
}

// decideHere serves the one place.
func (f Facts) decideHere() Decision {
	here := f.Here
	record := f.Record
	if f.Former != nil && f.Former.Presence == Holds && f.Former.Evidence == Used {
		record = Record{} // the two have been compared
	}
	isAnother := here.Lineage != "" && record.Lineage != "" && here.Lineage != record.Lineage
	isLost := isAnother || here.Presence == Missing && (here.Lineage == "" || record.Lineage == "")
	switch {
	case here.Presence == Holds && isAnother:
		return f.unlessConsented(anotherLineage(f))
	case here.Presence == Holds && f.Occupant != nil:
		return refuse(occupied(f))
	case here.Presence == Holds && f.IsUntied && f.Plan.Changes:
		return refuse(untied(f))
	case here.Presence == Holds && f.MadeFrom != "" && f.Plan.KeepsNothing:
		return f.unlessConsented(keepsNothing(f))
	case here.Presence == Holds, f.Stranded:
		return Decision{Action: Use}
	case isLost && record.Resources > 0, f.Plan.TakesOutputs && here.Lineage == "" && record.Lineage != "":
		return f.unlessConsented(gone(f))
	case f.Plan.TakesOutputs && len(f.Vanished) > 0:
		return refuse(vanished(f))
	case !f.Plan.Creates:
		return Decision{Action: Use}
	}
	return f.decideNewState()
}

// decideNewState serves a plan that creates resources in an empty state.
func (f Facts) decideNewState() Decision {
	switch {
	case f.LedgerError != nil:
		return refuse(ledgerUnreadable(f))
	case len(f.Vanished) > 0:
		return refuse(vanished(f))
	case f.NothingToMove != "" && f.Here.Presence == Missing:
		return refuse(nothingToMove(f))
	case f.HandWorkspace != "":
		return refuse(handWorkspace(f))
	}
	return Decision{Action: Use}
}

func (f Facts) isMoving() bool { return f.Former != nil && len(f.Former.Copies) > 0 }

func (f Facts) wantsMove() bool {
	return f.Migrate || f.isMoving() || f.Former.ID != "" || f.Former.Evidence == Bootstrap
}

// withoutRecord is for a record that the other place has explained.
func (f Facts) withoutRecord() Facts {
	f.Record = Record{}
	return f
}

func (f Facts) unlessConsented(refusal error) Decision {
	if f.Consent.isGiven() && f.Here.Presence != Closed {
		return Decision{Action: Use, ByConsent: true}
	}
	return refuse(refusal)
}

func refuse(refusal error) Decision { return Decision{Action: Refuse, Err: refusal} }
