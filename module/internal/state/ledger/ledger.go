// Package ledger records what was applied where, when and by whom, so that a new agent knows it too.
//
// It is evidence, and the states are the truth. There may be several copies, in files and in backends. Of two entries
// for one id, that whose state was seen later counts. So an entry is never removed: one with no resources stands for a
// stack that is gone.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

// Store keeps one copy.
type Store interface {
	// Name says where that is.
	Name() string
	// Read returns nil if there is no copy yet.
	Read(ctx context.Context) ([]byte, error)
	// Update replaces the content with what change makes of it, and loses no other run's update.
	Update(ctx context.Context, change func(content []byte) ([]byte, error)) error
}

// Copy is a store, with what belongs in it.
type Copy struct {
	Store
	// Takes is nil for a copy that takes every id.
	Takes func(id string) bool
	// Unreadable is set by Read. Such a copy is not written either.
	Unreadable error

	held *document
}

func everything(string) bool { return true }

// IsNew reports whether the copy was read, and had nothing.
func (c *Copy) IsNew() bool { return c.held != nil && len(c.held.Stacks) == 0 }

// Ledger is the copies that a run has read, merged. It is safe for concurrent use.
type Ledger struct {
	mutex  sync.Mutex
	merged *document
}

// Read merges the copies.
func Read(ctx context.Context, copies ...*Copy) *Ledger {
	l := &Ledger{merged: newDocument()}
	for _, c := range copies {
		content, err := c.Read(ctx)
		if err == nil {
			c.held, err = decode(content)
		}
		if err != nil {
			c.Unreadable = fmt.Errorf("the ledger in %s cannot be read: %w", c.Name(), err)
			continue
		}
		l.merged.merge(c.held, everything)
	}
	return l
}

// Entries gives each stack's entry, by id.
func (l *Ledger) Entries() map[string]Entry {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return maps.Clone(l.merged.Stacks)
}

// Entry is the zero one for an id that the ledger does not know.
func (l *Ledger) Entry(id string) Entry {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.merged.Stacks[id]
}

// Applies gives the history, newest first.
func (l *Ledger) Applies() []Apply {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.merged.History.Applies
}

// Set records how a state was at the entry's time. It beats the entry that this run has read, whatever the clocks say.
func (l *Ledger) Set(id string, entry Entry) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	known := l.merged.Stacks[id]
	if entry.SaysTheSame(known) {
		return
	}
	if !entry.Time.After(known.Time) {
		entry.Time = known.Time.Add(time.Nanosecond)
	}
	entry.Time = entry.Time.UTC()
	l.merged.Stacks[id] = entry
}

// Amend changes an entry whose state has not been seen. So it gives way to what any other run has seen meanwhile.
func (l *Ledger) Amend(id string, change func(*Entry)) {
	entry := l.Entry(id)
	change(&entry)
	entry.Time = time.Time{}
	l.Set(id, entry)
}

// Add puts applies into the history.
func (l *Ledger) Add(applies []Apply) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.merged.History.Applies = mergeApplies(l.merged.History.Applies, applies)
}

// Write brings each of these copies up to date, if it is not.
func (l *Ledger) Write(ctx context.Context, copies ...*Copy) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var failures []error
	for _, c := range copies {
		if c.Unreadable != nil {
			continue
		}
		if err := l.write(ctx, c); err != nil {
			failures = append(failures, fmt.Errorf("the ledger in %s cannot be written: %w", c.Name(), err))
		}
	}
	return errors.Join(failures...)
}

func (l *Ledger) write(ctx context.Context, c *Copy) error {
	takes := c.Takes
	if takes == nil {
		takes = everything
	}
	wanted := newDocument()
	wanted.merge(c.held, everything)
	if !wanted.merge(l.merged, takes) {
		return nil
	}
	err := c.Update(ctx, func(content []byte) ([]byte, error) {
		stored, err := decode(content)
		if err != nil {
			return nil, err
		}
		stored.merge(wanted, everything)
		return stored.encode()
	})
	if err == nil {
		c.held = wanted
	}
	return err
}
