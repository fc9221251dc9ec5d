// Package locate decides which state a stack or a project is run against. It does no I/O.
//
// A state is its lineage at its real place. The caller gathers what is at the address that the settings give, and what
// speaks of another place. Decide answers from those facts alone.
package locate

// Presence is what was found at a place.
type Presence int

// The answers that a read can give.
const (
	// Missing was never written.
	Missing Presence = iota
	Unreadable
	// Empty has been in use, and has nothing left.
	Empty
	// Closed is what a move leaves behind.
	Closed
	Holds
)

// Found is one place, as it was read.
type Found struct {
	// Address names the server too.
	Address string
	Presence
	// Lineage is empty if it is not known. Digest covers the content, and is empty if that was not read.
	Lineage, Digest string
	Serial          uint64
	// MovedTo is where a closed one went, and Cause why one is unreadable.
	MovedTo string
	Cause   error
}

// Record is what the ledger last saw of the state. The zero value knows nothing.
type Record struct {
	Lineage string
	// Serial is the least that it can be.
	Serial    uint64
	Resources int
}

// Evidence is the reason to look at another place.
type Evidence int

// The kinds of evidence.
const (
	// Used is where a run of this stack, or of the one that it is moved from, has had its state.
	Used Evidence = iota
	// Guessed is where its state would be under its former id, or with no backend.
	Guessed
	// ByHand is where plain Terraform finds a state in its folder.
	ByHand
	// Bootstrap is the file on which a stack runs until it has made its bucket.
	Bootstrap
)

// Former is another place that may have the state.
type Former struct {
	Found
	Evidence
	// ID is set if the state is there under another id, which moved_from names.
	ID string
	// Name is set if it is there under another name of the deployment.
	Name string
	// Copies holds the digest of each copy that an unfinished move has set out to make.
	Copies []string
}

// Orphan is a stack that has vanished from the file with its resources.
type Orphan struct {
	// MovedFrom is how the stack at hand would name it.
	ID, MovedFrom string
	// LaterCommit is the one that last applied it, if this checkout does not descend from that.
	LaterCommit string
}

// Plan is what is about to be done to the state. The zero value only reads it.
type Plan struct {
	Changes, Creates bool
	// KeepsNothing says that it deletes every resource, and is no destroy.
	KeepsNothing bool
	// TakesOutputs is set where an empty state would pass for an answer, as in an inventory.
	TakesOutputs bool
}

// Facts is all that Decide goes by.
type Facts struct {
	// Here is at the address that the settings give. Former is nil unless something speaks of another place.
	Here   Found
	Former *Former
	// Record is of Former, if that was Used, and otherwise of Here.
	Record  Record
	Plan    Plan
	Consent Consent
	// Migrate is init_migrate_state. NothingToMove names the setting that asks for a move which no record explains.
	Migrate       bool
	NothingToMove string
	// KnowsMove says that the file has the stack that a closed state went to, so it is no older checkout.
	KnowsMove bool
	// LacksBucket is set for a bootstrap stack that has yet to make its own.
	LacksBucket bool
	// Stranded says that an apply could not save its state, which has a guard of its own.
	Stranded bool

	// Owner names the other deployment file that has applied the stack, if one has.
	Owner string
	// IsUntied says that only an old commit gives a removed stack this address, which may have been given away since.
	IsUntied bool
	// MadeFrom says what the state was made from, if that is not what the stack is now.
	MadeFrom string
	// Occupant is a removed stack with another source that has this very address.
	Occupant *Orphan
	// Vanished holds those that the stack may be, the likeliest first.
	Vanished []Orphan
	// Spare is the command that puts back a local state from the copy that `git clean` has left.
	Spare string
	// LedgerError says why a copy of the ledger could not be read.
	LedgerError error
	// HandWorkspace is one in which the folder was used by hand, if the stack names none.
	HandWorkspace string
}

// Action is what to do.
type Action int

// The actions.
const (
	// Use runs against Here.
	Use Action = iota
	// Move runs against Former, then copies it to Here, and retires it.
	Move
	// Finish retires Former, which Here has a copy of, and runs against Here.
	Finish
	Refuse
)

// Decision is the answer.
type Decision struct {
	Action
	// Err is the refusal. It ends with what resolves it.
	Err error
	// ByConsent says that init_reconfigure has let it through.
	ByConsent bool
}
