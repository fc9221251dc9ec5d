package ledger

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/tfgate/tfgate/module/internal/inputs"
)

// Entry is one stack. It holds no secret.
type Entry struct {
	// Address says where the state is, and Backend how to reach it, but for credentials.
	Address string  `json:"address"`
	Backend Backend `json:"backend"`
	Source  string  `json:"source"`
	// Group names the stack whose for_each has made this one.
	Group string `json:"group,omitempty"`
	// File is the deployment file that has applied it, at Commit. Uncommitted says that the checkout had edits.
	File        File   `json:"file,omitzero"`
	Commit      string `json:"commit,omitempty"`
	Uncommitted bool   `json:"uncommitted,omitempty"`
	// SourceCommits holds the commit that each of its git sources had then.
	SourceCommits []string `json:"source_commits,omitempty"`
	// Program is terraform or tofu.
	Program string `json:"program,omitempty"`
	// FormerName is set while the entry is that of the deployment under another name.
	FormerName string `json:"former_name,omitempty"`
	// Gone is set once it has left the file, and its state has been moved or emptied.
	Gone bool `json:"gone,omitempty"`
	// Forgotten is set once forget has named it.
	Forgotten bool `json:"forgotten,omitempty"`
	// Lineage is the last that a run saw. The state's serial is Serial, or later.
	Lineage   string `json:"lineage,omitempty"`
	Serial    uint64 `json:"serial,omitempty"`
	Resources int    `json:"resources"`
	// Creating is set before a stack gets its first resources, so that they are known of if the run is killed.
	Creating bool `json:"creating,omitempty"`
	// Move is set from before the state is copied until the old copy is retired.
	Move *Move `json:"move,omitempty"`
	// MovedFrom is an address at which tfgate 1.1 has left an old copy.
	MovedFrom string `json:"moved_from,omitempty"`
	// Spent is the word of init_reconfigure that has been used.
	Spent string `json:"spent,omitempty"`
	// Others holds the states at the other addresses that init_reconfigure lists.
	Others map[string]Other `json:"others,omitempty"`

	// Needs holds the ids of the stacks that it depends on.
	Needs []string `json:"needs,omitempty"`
	// FormerIDs holds those that it had, which an orphan may still need.
	FormerIDs []string `json:"former_ids,omitempty"`
	// NullOutputs names the outputs that were applied as null, which a state does not hold.
	NullOutputs []string `json:"null_outputs,omitempty"`
	// Evidence is what its last successful real run was made from, if a later run may skip it by that.
	Evidence *inputs.Record `json:"evidence,omitempty"`
	// InPlace says that it last ran in its own folder. Up to tfgate 1.1, none did.
	InPlace bool `json:"in_place,omitempty"`
	// OwesHook says that its last apply has yet to be followed by a successful after_apply.
	OwesHook bool `json:"owes_hook,omitempty"`
	// Mark is set while the sequence of rounds that applied the stack goes on.
	Mark *Mark `json:"mark,omitempty"`

	// Time is when the state was seen so. Of two entries, the later counts.
	Time time.Time `json:"time"`
}

// MayHaveResources is true until the state has been seen without any.
func (e Entry) MayHaveResources() bool { return e.Resources > 0 || e.Creating }

// IsKnown is false until a run has seen the state.
func (e Entry) IsKnown() bool { return e.Address != "" && !e.Creating }

// Backend is a backend's public settings, with those parts of the address that the environment gave.
type Backend struct {
	Type      string         `json:"type"`
	Config    map[string]any `json:"config,omitempty"`
	Workspace string         `json:"workspace"`
}

// File tells one deployment file from another of the same name.
type File struct {
	// Path starts at the top of the checkout. It is absolute if the file is in none.
	Path string `json:"path"`
	// Repositories names the checkout's remotes, as OWNER/NAME.
	Repositories []string `json:"repositories,omitempty"`
}

// Move is where a state is going.
type Move struct {
	ID      string  `json:"id"`
	Address string  `json:"address"`
	Backend Backend `json:"backend"`
	// Copies holds the digest of each state that has been on its way there.
	Copies []string `json:"copies"`
}

// Other is a state that the stack has left, and may come back to.
type Other struct {
	Lineage   string `json:"lineage"`
	Resources int    `json:"resources"`
}

// Mark says which sequence of rounds applied a stack, and what it did. All but Sequence are digests.
type Mark struct {
	Sequence string `json:"sequence"`
	// Scope covers the round's folder and its selection of stacks.
	Scope string `json:"scope"`
	// Fingerprints covers all that the stack reads: as its checkout had that, and as its apply left it.
	Fingerprints []string `json:"fingerprints"`
	// Changes holds one for each change that it applied, and for each drift that it mended.
	Changes []string `json:"changes,omitempty"`
}

// SaysTheSame leaves out the time.
func (e Entry) SaysTheSame(other Entry) bool {
	e.Time = other.Time
	one, _ := json.Marshal(e)     // plain data always encodes
	two, _ := json.Marshal(other) // likewise
	return bytes.Equal(one, two)
}
