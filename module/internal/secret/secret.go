// Package secret removes known secret values from text.
package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// Mask stands in for a secret.
const Mask = "(sensitive value)"

// Masking anything shorter would garble ordinary text, and give the secret away by its context.
const shortest = 4

// So would masking these, which Terraform and tfgate print in every run. A sensitive object may well have one.
var ownWords = map[string]bool{
	Mask:        true,
	"terraform": true,
	"tofu":      true,
	"default":   true,
	"true":      true,
	"false":     true,
	"null":      true,
	"plan":      true,
	"apply":     true,
	"create":    true,
	"update":    true,
	"delete":    true,
	"replace":   true,
	"read":      true,
	"import":    true,
	"move":      true,
	"forget":    true,
	"change":    true,
	"destroy":   true,
	"present":   true,
	"absent":    true,
	"ready":     true,
	"applied":   true,
	"unchanged": true,
	"deferred":  true,
	"failed":    true,
	"blocked":   true,
	"skipped":   true,
	"success":   true,
	"failure":   true,
}

// Set is a growing set of secrets, safe for concurrent use. The zero value is empty.
type Set struct {
	mutex     sync.Mutex
	spellings map[string]certainty
	byOrigin  *Set
	// spared holds the names that stay whole, whatever they have in them.
	spared map[string]bool
	// matcher is nil until it is needed, and after each change.
	matcher *matcher
}

// certainty says how a value came to be known as a secret.
type certainty int

const (
	// A vault holds the names of buckets and domains too.
	ofOrigin certainty = iota + 1
	declared
)

// Add registers every string and number in a plain value.
func (s *Set) Add(plain any) { s.add(plain, declared) }

// AddByOrigin registers values that Terraform does not know to be secret, such as those from a vault.
func (s *Set) AddByOrigin(plain any) {
	s.add(plain, ofOrigin)
	s.ByOrigin().Add(plain)
}

// ByOrigin holds only those.
func (s *Set) ByOrigin() *Set {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byOrigin == nil {
		s.byOrigin = &Set{}
	}
	return s.byOrigin
}

// IsEmpty is true until a secret is added.
func (s *Set) IsEmpty() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.spellings) == 0
}

func (s *Set) add(plain any, how certainty) {
	jsonvalue.MapLeaves(plain, func(leaf any) any {
		switch value := leaf.(type) {
		case json.Number:
			s.addSpellings(value.String(), how)
		case string:
			s.addSpellings(value, how)
			// Terraform prints a JSON document taken apart.
			var document any
			if strings.ContainsAny(value, "{[") && jsonvalue.Decode([]byte(value), &document) == nil {
				s.add(document, how)
			}
		}
		return nil
	})
}

func (s *Set) addSpellings(text string, how certainty) {
	spellings := spellingsOf(text)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.spellings == nil {
		s.spellings = map[string]certainty{}
	}
	for _, spelling := range spellings {
		spelling = strings.TrimSpace(spelling)
		if len(spelling) >= shortest && !ownWords[spelling] && s.spellings[spelling] < how {
			s.spellings[spelling] = how
			s.matcher = nil
		}
	}
}

// Spare keeps a name, such as a stack's id, readable even if a secret is part of it.
func (s *Set) Spare(name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.spared == nil {
		s.spared = map[string]bool{}
	}
	s.spared[name] = true
	s.matcher = nil
}

// Holds reports whether a plain value has a secret anywhere in it.
func (s *Set) Holds(plain any) bool {
	encoded, _ := json.Marshal(plain) // a plain value always encodes
	return s.RedactKnown(string(encoded)) != string(encoded)
}

// HoldsDeclared leaves out what is secret only by its origin. It serves a decision that does more than mask.
func (s *Set) HoldsDeclared(plain any) bool {
	encoded, _ := json.Marshal(plain) // a plain value always encodes
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for spelling, how := range s.spellings {
		if how == declared && bytes.Contains(encoded, []byte(spelling)) {
			return true
		}
	}
	return false
}

// Redact masks each secret in text, and the credentials of any URL.
func (s *Set) Redact(text string) string {
	return strings.ReplaceAll(markInURLs(s.current().mark(text)), marker, Mask)
}

// RedactKnown masks only those in the set.
func (s *Set) RedactKnown(text string) string {
	return strings.ReplaceAll(s.current().mark(text), marker, Mask)
}

func (s *Set) current() *matcher {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.matcher == nil {
		s.matcher = newMatcher(slices.Collect(maps.Keys(s.spellings)), slices.Collect(maps.Keys(s.spared)))
	}
	return s.matcher
}

// A key of this form is a field's name. It stays, whatever a secret happens to be.
var fieldName = regexp.MustCompile(`^([a-z_]+|([A-Z][a-z]+)+)$`)

// RedactValue masks each secret in a plain value, in its keys too.
func (s *Set) RedactValue(plain any) any {
	switch value := plain.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries[s.freeKey(key, entries)] = s.RedactValue(value[key])
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.RedactValue(item)
		}
		return items
	case string:
		return s.Redact(value)
	case json.Number:
		if s.Redact(value.String()) == Mask {
			return Mask
		}
	}
	return plain
}

// freeKey masks a key, and numbers those that would become the same.
func (s *Set) freeKey(key string, entries map[string]any) string {
	masked := s.Redact(key)
	if masked == key || fieldName.MatchString(key) {
		return key
	}
	for count, free := 2, masked; ; count++ {
		if _, isTaken := entries[free]; !isTaken {
			return free
		}
		free = fmt.Sprint(masked, " ", count)
	}
}

// Masked copies a value by its JSON form, with all of its texts masked.
func Masked[T any](s *Set, value T) (masked T) {
	var plain any
	_ = jsonvalue.Convert(value, &plain)                 // it is plain data
	_ = jsonvalue.Convert(s.RedactValue(plain), &masked) // a count that is a secret stays zero
	return masked
}

// FromAnsible is what the plugins know of the secrets in what they send.
type FromAnsible struct {
	// Values holds those from a vault, and the sensitive outputs of earlier tasks.
	Values []any `json:"values"`
	// FileIsEncrypted says that the deployment file is itself in a vault.
	FileIsEncrypted bool `json:"encrypted"`
}
