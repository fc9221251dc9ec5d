package inputs

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// A run that plans a stack records what that reads, as a compiler's list of dependencies does. A later run only digests
// the same things again. If the configuration would read others by now, one of these has changed.

// Scope says what is digested beside the things that every stack has.
type Scope struct {
	Reads     []Read `json:"reads,omitempty"`
	UsesPlace bool   `json:"uses_place,omitempty"`
	// Products holds what it writes among those.
	Products []string `json:"products,omitempty"`
	// States holds the ids of the stacks whose states it reads.
	States []string `json:"states,omitempty"`
	// Release is that of the program whose file has the stamp Program, so that nobody need ask it again.
	Program string            `json:"program"`
	Release terraform.Release `json:"release"`
}

// Evidence is what a plan was made from.
type Evidence struct {
	Scope
	Sums Sums      `json:"sums"`
	Time time.Time `json:"time"`
}

// Record is evidence as the ledger has it. Its digests are keyed with the state's content, which the ledger does not hold.
type Record struct {
	Scope
	Fingerprint string `json:"fingerprint"`
	// Hints holds a few bits of each sum. They only say what has changed.
	Hints map[string]string `json:"hints"`
	Time  time.Time         `json:"time"`
}

const (
	hintLength = 4
	mostHints  = 100
	theState   = "its state"
)

// Seal makes the record of evidence that has led to this state.
func (e Evidence) Seal(state terraform.State) Record {
	key := []byte(state.Mark())
	keyed := func(text string) string {
		sum := hmac.New(sha256.New, key)
		sum.Write([]byte(text))
		return fmt.Sprintf("%x", sum.Sum(nil))
	}
	record := Record{
		Scope:       e.Scope,
		Fingerprint: keyed(digest.OfValues(e.Sums)),
		Time:        e.Time,
		Hints:       map[string]string{},
	}
	for name, sum := range e.Sums.grouped() {
		record.Hints[name] = keyed(name + sum)[:hintLength]
	}
	record.Hints[theState] = keyed(theState)[:2*hintLength]
	return record
}

// grouped lets a folder stand for its files, until there are few enough.
func (s Sums) grouped() Sums {
	grouped := s
	for depth := 6; len(grouped) > mostHints && depth > 0; depth-- {
		grouped = Sums{}
		for _, name := range slices.Sorted(maps.Keys(s)) {
			group := name
			if steps := strings.Split(name, "/"); len(steps) > depth {
				group = strings.Join(steps[:depth], "/") + "/"
			}
			grouped[group] = digest.OfValues(grouped[group], name, s[name])
		}
	}
	return grouped
}

// Difference says what has changed since an earlier record. It is empty if nothing has.
func (r Record) Difference(earlier Record) string {
	if r.Fingerprint == earlier.Fingerprint {
		return ""
	}
	if r.Hints[theState] != earlier.Hints[theState] {
		return "its state has moved"
	}
	var changes []string
	for name, hint := range r.Hints {
		if before, existed := earlier.Hints[name]; !existed {
			changes = append(changes, name+" is new")
		} else if before != hint {
			changes = append(changes, name+" changed")
		}
	}
	for name := range earlier.Hints {
		if _, exists := r.Hints[name]; !exists {
			changes = append(changes, name+" is gone")
		}
	}
	slices.Sort(changes)
	if len(changes) > 1 {
		return fmt.Sprintf("%s, and %d more", changes[0], len(changes)-1)
	}
	return cmp.Or(strings.Join(changes, ""), "something changed")
}
