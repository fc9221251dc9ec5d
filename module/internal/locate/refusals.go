package locate

import (
	"errors"
	"fmt"
	"strings"
)

// Each refusal says what was found, and then what to write. Advice that could lose resources says when it holds.

// ErrInDoubt is in every refusal that only the user's word on a state can lift.
var ErrInDoubt = errors.New("the state is in doubt")

type doubt string

func (d doubt) Error() string { return string(d) }
func (doubt) Unwrap() error   { return ErrInDoubt }

func inDoubt(format string, args ...any) error { return doubt(fmt.Sprintf(format, args...)) }

func cannotRead(at Found) error {
	return fmt.Errorf("reading the state in %s: %w", at.Address, at.Cause)
}

func anotherFile(f Facts) error {
	return inDoubt("its state belongs to %s, and two files are two deployments; "+
		"give this file a name of its own, and likewise any prefix or address that it sets. If it replaces that one, set %s", f.Owner, f.Consent.line())
}

func closed(f Facts) error {
	const moved = "its state was moved from %s to %s, and these settings still name the first; update the checkout"
	here := f.Here
	line := "init_reconfigure: " + asYAML(f.Consent.reopening(here))
	switch {
	case f.Consent.Address == "" && strings.HasPrefix(here.Address, "/"):
		return inDoubt(moved+". To start a new state there, move %[1]s.moved and %[1]s.moved-to away",
			here.Address, here.MovedTo)
	case f.Consent.Address == "":
		return inDoubt(
			moved+". To start a new state there, delete the note that is in its place",
			here.Address,
			here.MovedTo,
		)
	case f.Former != nil && f.Former.Presence == Holds && f.wantsMove():
		return inDoubt(moved+". To move it back, set %s too", here.Address, here.MovedTo, line)
	case f.Former != nil && f.Former.Presence == Holds:
		return inDoubt(moved+". To move it back, set init_migrate_state: true and %s", here.Address, here.MovedTo, line)
	}
	return inDoubt(moved+". If this is a new stack, set %s", here.Address, here.MovedTo, line)
}

func elsewhere(f Facts) error {
	former := f.Former
	choice := fmt.Sprintf("set init_migrate_state: true to move it there, or %s to start a new one", f.Consent.line())
	switch {
	case former.Evidence == ByHand:
		return inDoubt("plain Terraform finds a state in its folder, in %s, and its settings say %s, which has none; "+
			"if that is this stack's, set init_migrate_state: true to move it there, and otherwise %s",
			former.Address, f.Here.Address, f.Consent.line())
	case former.Name != "":
		return inDoubt("its state is in %s, under the deployment's former name, and its settings now say %s; "+
			"put name: %s back, or %s", former.Address, f.Here.Address, former.Name, choice)
	}
	return inDoubt("its state is in %s, and its settings now say %s; put them back, or %s",
		former.Address, f.Here.Address, choice)
}

func twoStates(f Facts) error {
	if f.Former.Evidence == Bootstrap {
		return inDoubt("%s and %s hold different states of this stack; keep the right one, and move the other away",
			f.Here.Address, f.Former.Address)
	}
	return inDoubt("its state is in %s, and its settings now say %s, which already has state of its own; "+
		"correct the address or, if that one is this stack's and the first is not needed, set %s",
		f.Former.Address, f.Here.Address, f.Consent.line())
}

func formerUnreadable(f Facts) error {
	if f.wantsMove() {
		return inDoubt("%v\nNothing was moved. Make it reachable, or copy it to %s by hand and set %s",
			cannotRead(f.Former.Found), f.Here.Address, f.Consent.line())
	}
	return inDoubt("its state was in %s, which cannot be read now, and its settings say %s; "+
		"put them back, make the first reachable and set init_migrate_state: true, or set %s to do without it",
		f.Former.Address, f.Here.Address, f.Consent.line())
}

func movedOn(f Facts) error {
	return inDoubt("its state was moved from %s to %s, and its settings say %s, which has none; "+
		"update the checkout, or apply once with the settings that lead to the second. To start a new one, set %s",
		f.Former.Address, f.Former.MovedTo, f.Here.Address, f.Consent.line())
}

func anotherLineage(f Facts) error {
	return inDoubt("the state in %s is not the one that the stack had: its lineage is %s, and was %s; "+
		"correct the address or put the state back or, if this one is the stack's, set %s",
		f.Here.Address, f.Here.Lineage, f.Record.Lineage, f.Consent.line())
}

func gone(f Facts) error {
	where := f.Here.Address
	if f.Former != nil && f.Former.Evidence == Used {
		where = f.Former.Address
	}
	if f.Record.Resources == 0 {
		return inDoubt(
			"there is no state in %s, and the ledger says that there was one; put it back, or apply the stack",
			where,
		)
	}
	message := fmt.Sprintf("there is no state in %s, and the ledger says that the stack had %d resources; "+
		"put the state back or, if those are gone, set %s", where, f.Record.Resources, f.Consent.line())
	if f.Spare != "" {
		message += "\nThis checkout has kept a copy. To put it back: " + f.Spare
	}
	return doubt(message)
}

func occupied(f Facts) error {
	return inDoubt("it would take over the state of the stack %s, in %s, and destroy its resources; "+
		"give it an address of its own or, if it is the same stack, set moved_from: %s",
		f.Occupant.ID, f.Here.Address, f.Occupant.MovedFrom)
}

func untied(f Facts) error {
	return inDoubt("the ledger knows nothing of it, so the resources in %s may be another stack's by now; "+
		"if it is retired already, take it out of retire, and otherwise put it back in the file until it is", f.Here.Address)
}

func keepsNothing(f Facts) error {
	return inDoubt("its state in %s was made from %s, and this plan keeps none of it; "+
		"if this file is a copy, give it a name of its own, and likewise any prefix or address that it sets. Otherwise set %s",
		f.Here.Address, f.MadeFrom, f.Consent.line())
}

func ledgerUnreadable(f Facts) error {
	return inDoubt("its state is empty, and only the ledger can tell whether it is new, but %v", f.LedgerError)
}

func vanished(f Facts) error {
	var ids, names []string
	first := ""
	for _, orphan := range f.Vanished {
		if orphan.LaterCommit != "" {
			first = fmt.Sprintf(
				"it was applied at commit %.12s, which this checkout lacks, so update the checkout first. Then, ",
				orphan.LaterCommit,
			)
		}
		ids = append(ids, orphan.ID)
		names = append(names, "moved_from: "+orphan.MovedFrom)
	}
	return inDoubt("its state is empty, and %s left the file with resources; %sif it is the same stack, set %s on it. "+
		"Otherwise add retire: [%[1]s] at the top of the file to destroy those, or forget: [%[1]s] to leave them",
		strings.Join(ids, ", "), first, strings.Join(names, " or "))
}

func nothingToMove(f Facts) error {
	return inDoubt("%s is set, and there is no state to move, nor one in %s; "+
		"apply once with the old settings on this agent, so that it knows where that is. If there is none, remove %[1]s",
		f.NothingToMove, f.Here.Address)
}

func handWorkspace(f Facts) error {
	return inDoubt("its state is empty, and its folder was used by hand in the workspace %q; "+
		"set workspace: %[1]s, or workspace: default", f.HandWorkspace)
}
