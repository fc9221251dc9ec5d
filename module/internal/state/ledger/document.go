package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/secret"
)

// Version 1 had no history, and fewer fields.
const (
	version        = 2
	historyVersion = 1
)

// document is the content of one copy.
type document struct {
	Version int              `json:"version"`
	Stacks  map[string]Entry `json:"stacks"`
	History history          `json:"history"`
}

type history struct {
	Version int     `json:"version"`
	Applies []Apply `json:"applies,omitempty"`
}

func newDocument() *document { return &document{Stacks: map[string]Entry{}} }

var errDamaged = errors.New("it is damaged; put it back, or remove it, and the next run makes a new one")

func decode(content []byte) (*document, error) {
	if content == nil {
		return newDocument(), nil
	}
	var head struct {
		Version int
		History struct{ Version int }
	}
	if json.Unmarshal(content, &head) == nil && (head.Version > version || head.History.Version > historyVersion) {
		return nil, fmt.Errorf(
			"it has version %d, or a history, that is newer than this tfgate reads; upgrade tfgate",
			head.Version,
		)
	}
	var read document
	if json.Unmarshal(content, &read) != nil || read.Version < 1 || read.Stacks == nil {
		return nil, errDamaged
	}
	// tfgate 1.1 left a signature in an address.
	for id, entry := range read.Stacks {
		if strings.HasPrefix(entry.Address, "http") && strings.Contains(entry.Address, "?") {
			entry.Address = secret.WithoutCredentials(entry.Address)
			read.Stacks[id] = entry
		}
	}
	return &read, nil
}

func (d *document) encode() ([]byte, error) {
	d.Version = version
	d.History.Version = historyVersion
	return json.Marshal(d)
}

// merge adds what the other has of the wanted ids, and reports whether that was news.
func (d *document) merge(other *document, isWanted func(id string) bool) (hasChanged bool) {
	for id, entry := range other.Stacks {
		known, isKnown := d.Stacks[id]
		if isKnown && entry.Time.After(known.Time) || !isKnown && isWanted(id) {
			d.Stacks[id] = entry
			hasChanged = true
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(other.History.Applies), func(a Apply) bool { return !isWanted(a.Stack) })
	before := d.History.Applies
	d.History.Applies = mergeApplies(before, wanted)
	return hasChanged ||
		!slices.EqualFunc(before, d.History.Applies, func(a, b Apply) bool { return newestFirst(a, b) == 0 })
}
