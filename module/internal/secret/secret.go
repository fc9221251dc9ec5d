// Package secret removes known secret values from text.
package secret

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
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
	spellings map[string]bool
	// spared holds the names that stay whole, whatever they have in them.
	spared  map[string]bool
	exact   *strings.Replacer
	wrapped *regexp.Regexp
}

// Add registers every string and number in a plain value.
func (s *Set) Add(plain any) {
	jsonvalue.MapLeaves(plain, func(leaf any) any {
		switch value := leaf.(type) {
		case json.Number:
			s.addSpellings(value.String())
		case string:
			s.addSpellings(value)
			// Terraform prints a JSON document taken apart.
			var document any
			if strings.ContainsAny(value, "{[") && jsonvalue.Decode([]byte(value), &document) == nil {
				s.Add(document)
			}
		}
		return nil
	})
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

func (s *Set) addSpellings(text string) {
	asJSON, _ := json.Marshal(text) // a string always encodes
	quoted := strconv.Quote(text)
	quoted = quoted[1 : len(quoted)-1]
	spellings := append(strings.Split(text, "\n"), text, quoted, templateEscaper.Replace(quoted), string(asJSON[1:len(asJSON)-1]))

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.spellings == nil {
		s.spellings = map[string]bool{}
	}
	for _, spelling := range spellings {
		if spelling = strings.TrimSpace(spelling); len(spelling) >= shortest && !s.spellings[spelling] {
			s.spellings[spelling] = true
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

// Redact masks each secret in text.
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
	return strings.ReplaceAll(exact.Replace(text), marker, Mask)
}

const marker = "\x00\x01"

// RedactValue masks each secret in a plain value.
func (s *Set) RedactValue(plain any) any {
	return jsonvalue.MapLeaves(plain, func(leaf any) any {
		switch value := leaf.(type) {
		case string:
			return s.Redact(value)
		case json.Number:
			if s.Redact(value.String()) == Mask {
				return Mask
			}
		}
		return leaf
	})
}

func (s *Set) compile() {
	longestFirst := slices.SortedFunc(maps.Keys(s.spellings), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	var pairs, patterns []string
	for name := range s.spared {
		if !s.spellings[name] && slices.ContainsFunc(longestFirst, func(spelling string) bool { return strings.Contains(name, spelling) }) {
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
