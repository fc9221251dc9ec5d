// Package secret removes known secret values from text.
package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// Mask stands in for a secret.
const Mask = "(sensitive value)"

const (
	// Masking anything shorter would garble ordinary text, and give the secret away by its context.
	shortest = 4
	// Terraform wraps its messages at spaces. Longer secrets are matched line by line only.
	longestWrapped = 1024
)

// Set is a growing set of secrets, safe for concurrent use. The zero value is empty.
type Set struct {
	mutex     sync.Mutex
	spellings map[string]certainty
	byOrigin  *Set
	// spared holds the names that stay whole, whatever they have in them.
	spared  map[string]bool
	exact   *strings.Replacer
	wrapped *regexp.Regexp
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
		if len(spelling) >= shortest && spelling != Mask && s.spellings[spelling] < how {
			s.spellings[spelling] = how
			s.exact = nil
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
	s.spared[name], s.exact = true, nil
}

// Holds reports whether a plain value has a secret anywhere in it.
func (s *Set) Holds(plain any) bool {
	encoded, _ := json.Marshal(plain) // a plain value always encodes
	return s.Redact(string(encoded)) != string(encoded)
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
	s.mutex.Lock()
	if s.exact == nil {
		s.compile()
	}
	exact, wrapped := s.exact, s.wrapped
	s.mutex.Unlock()

	// Both passes write a marker, so that a secret such as "value" cannot match inside the mask.
	if wrapped != nil && strings.Contains(text, "\n") {
		text = wrapped.ReplaceAllLiteralString(text, marker)
	}
	return strings.ReplaceAll(markInURLs(exact.Replace(text)), marker, Mask)
}

const marker = "\x00\x01"

// A key of this form is a field's name. It stays, whatever a secret happens to be.
var fieldName = regexp.MustCompile(`^([a-z_]+|([A-Z][a-z]+)+)$`)

// RedactValue masks each secret in a plain value, in its keys too.
func (s *Set) RedactValue(plain any) any {
	switch value := plain.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			if masked := s.Redact(key); masked != key && !fieldName.MatchString(key) {
				key = masked
			}
			entries[key] = s.RedactValue(entry)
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

// Masked copies a value by its JSON form, with all of its texts masked.
func Masked[T any](s *Set, value T) (masked T) {
	var plain any
	_ = jsonvalue.Convert(value, &plain)                 // it is plain data
	_ = jsonvalue.Convert(s.RedactValue(plain), &masked) // a count that is a secret stays zero
	return masked
}

func (s *Set) compile() {
	longestFirst := slices.SortedFunc(maps.Keys(s.spellings), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	// A text that is masked twice stays the same.
	pairs := []string{Mask, marker}
	var patterns []string
	for name := range s.spared {
		if s.spellings[name] == 0 && slices.ContainsFunc(longestFirst, func(spelling string) bool { return strings.Contains(name, spelling) }) {
			longestFirst = append(longestFirst, name)
		}
	}
	slices.SortStableFunc(longestFirst, func(a, b string) int { return len(b) - len(a) })
	for _, spelling := range longestFirst {
		if s.spared[spelling] {
			pairs = append(pairs, spelling, spelling)
			continue
		}
		pairs = append(pairs, spelling, marker)
		words := strings.Fields(regexp.QuoteMeta(strings.ToValidUTF8(spelling, "")))
		if len(words) > 1 && len(spelling) <= longestWrapped {
			patterns = append(patterns, strings.Join(words, `[\s│]+`))
		}
	}
	s.exact, s.wrapped = strings.NewReplacer(pairs...), nil
	if len(patterns) > 0 {
		// Only a pattern past the library's size limit fails, and the exact pass still runs then.
		s.wrapped, _ = regexp.Compile(strings.Join(patterns, "|"))
	}
}

// FromAnsible is what the plugins know of the secrets in what they send.
type FromAnsible struct {
	// Values holds those from a vault, and the sensitive outputs of earlier tasks.
	Values []any `json:"values"`
	// FileIsEncrypted says that the deployment file is itself in a vault.
	FileIsEncrypted bool `json:"encrypted"`
}
