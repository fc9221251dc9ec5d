// Package ledger records what was applied where, so that a new agent knows it too.
//
// It is a guard and a cache, never the truth: a copy that cannot be read or written gets a warning, and the run goes on.
// There may be several copies, in a file and in backends. Each entry has a revision, and the highest one counts,
// so an entry is never removed: one with no resources stands for a stack that is gone.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/tfgate/tfgate/module/internal/inputs"
)

const version = 1

// Entry is one stack. It holds no secret.
type Entry struct {
	// Address says where the state is, and Backend how to reach it, but for credentials.
	Address string  `json:"address"`
	Backend Backend `json:"backend"`
	Source  string  `json:"source"`
	// MovedFrom is the address that the state was last moved from. An old copy may still be there.
	MovedFrom string `json:"moved_from,omitempty"`
	// Needs holds the ids of the stacks that it depends on.
	Needs []string `json:"needs,omitempty"`
	// FormerIDs holds those that it had, which an orphan may still need.
	FormerIDs []string `json:"former_ids,omitempty"`
	// Lineage and Serial are the last that a run saw. The state may be later.
	Lineage   string `json:"lineage,omitempty"`
	Serial    uint64 `json:"serial,omitempty"`
	Resources int    `json:"resources"`
	// NullOutputs names the outputs that were applied as null, which a state does not hold.
	NullOutputs []string `json:"null_outputs,omitempty"`
	// Evidence is what its last successful real run was made from, if a later run may skip it by that.
	Evidence *inputs.Record `json:"evidence,omitempty"`
	// InPlace says that it last ran in its own folder. Up to tfgate 1.1, none did.
	InPlace bool `json:"in_place,omitempty"`
	// Mark is set while the sequence of rounds that applied the stack goes on.
	Mark *Mark `json:"mark,omitempty"`

	Revision int       `json:"revision"`
	Time     time.Time `json:"time"`
}

// Backend is a backend's public settings.
type Backend struct {
	Type      string         `json:"type"`
	Config    map[string]any `json:"config,omitempty"`
	Workspace string         `json:"workspace"`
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

func (e Entry) follows(other Entry) bool {
	return e.Revision > other.Revision || e.Revision == other.Revision && e.Time.After(other.Time)
}

func (e Entry) saysTheSame(other Entry) bool {
	e.Revision, e.Time = other.Revision, other.Time
	one, _ := json.Marshal(e)     // plain data always encodes
	two, _ := json.Marshal(other) // likewise
	return bytes.Equal(one, two)
}

type document struct {
	Version int              `json:"version"`
	Stacks  map[string]Entry `json:"stacks"`
}

// errUnreadable is a copy that must not be overwritten.
var errUnreadable = errors.New("it is left as it is")

func decode(content []byte) (map[string]Entry, error) {
	if content == nil {
		return map[string]Entry{}, nil
	}
	var head struct{ Version int }
	if json.Unmarshal(content, &head) == nil && head.Version > version {
		return nil, fmt.Errorf("it has version %d, and this tfgate reads version %d; %w", head.Version, version, errUnreadable)
	}
	var read document
	if json.Unmarshal(content, &read) != nil || read.Version != version || read.Stacks == nil {
		return nil, fmt.Errorf("it is damaged; %w, and the next run after you remove it makes a new one", errUnreadable)
	}
	return read.Stacks, nil
}

// Store keeps one copy.
type Store interface {
	// Name says where that is.
	Name() string
	// Read returns nil if there is no copy yet.
	Read(ctx context.Context) ([]byte, error)
	// Update replaces the content with what change makes of it, and loses no other run's update.
	Update(ctx context.Context, change func(content []byte) ([]byte, error)) error
}

// Ledger is the copies that a run has read, merged.
type Ledger struct {
	warn    func(string)
	entries map[string]Entry
	copies  map[Store]map[string]Entry
}

// Read merges the copies. One that cannot be read is not written either.
func Read(ctx context.Context, stores []Store, warn func(string)) *Ledger {
	l := &Ledger{warn: warn, entries: map[string]Entry{}, copies: map[Store]map[string]Entry{}}
	for _, store := range stores {
		l.Include(ctx, store)
	}
	return l
}

// Include merges one more copy, unless it has that one.
func (l *Ledger) Include(ctx context.Context, store Store) {
	for known := range l.copies {
		if known.Name() == store.Name() {
			return
		}
	}
	content, err := store.Read(ctx)
	var entries map[string]Entry
	if err == nil {
		entries, err = decode(content)
	}
	if err != nil {
		l.warn(fmt.Sprintf("the ledger in %s cannot be read, so a changed address or a removed stack may go unnoticed: %v", store.Name(), err))
		return
	}
	l.copies[store] = entries
	merge(l.entries, entries)
}

func merge(into, entries map[string]Entry) (changed bool) {
	for id, entry := range entries {
		if known, found := into[id]; !found || entry.follows(known) {
			into[id], changed = entry, true
		}
	}
	return changed
}

// Entries gives each stack's entry, by id.
func (l *Ledger) Entries() map[string]Entry { return l.entries }

// Set changes an entry, for the next Write.
func (l *Ledger) Set(id string, entry Entry) {
	known, found := l.entries[id]
	if found && entry.saysTheSame(known) {
		return
	}
	entry.Revision, entry.Time = known.Revision+1, time.Now().UTC()
	l.entries[id] = entry
}

// Write brings each copy up to date, if it is not. A copy takes the entries that it has already, and those that belong in it.
func (l *Ledger) Write(ctx context.Context, belongs func(id string, store Store) bool) {
	for store, held := range l.copies {
		wanted := maps.Clone(l.entries)
		maps.DeleteFunc(wanted, func(id string, _ Entry) bool {
			_, isHeld := held[id]
			return !isHeld && !belongs(id, store)
		})
		if !merge(held, wanted) {
			continue
		}
		err := store.Update(ctx, func(content []byte) ([]byte, error) {
			entries, err := decode(content)
			if err != nil {
				return nil, err
			}
			merge(entries, wanted)
			return json.MarshalIndent(document{version, entries}, "", " ")
		})
		if err != nil {
			l.warn(fmt.Sprintf("the ledger in %s cannot be written, so a later run may not know of this one: %v", store.Name(), err))
		}
	}
}
