package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Each pass writes this in place of the mask, so that a secret such as "value" cannot match within that.
const marker = "\x00\x01"

// Terraform wraps its messages at spaces. Longer secrets are found only as they are.
const longestWrapped = 1024

// matcher finds spellings in a text.
type matcher struct {
	exact *strings.Replacer
	// wrapped finds those with spaces across a line's end, and words those that are one word or number.
	wrapped, words *regexp.Regexp
	spared         []string
}

// Within a longer word, such a secret is there by chance: "prod" in "products", or a port in a digest.
var oneWord = regexp.MustCompile(`^([a-z]+|\d+)$`)

func newMatcher(spellings, spared []string) *matcher {
	m := &matcher{spared: slices.DeleteFunc(spared, func(name string) bool {
		isInName := func(spelling string) bool { return strings.Contains(name, spelling) }
		hasSecret := slices.ContainsFunc(spellings, isInName)
		return !hasSecret || slices.Contains(spellings, name)
	})}
	longestFirst := slices.SortedFunc(slices.Values(slices.Concat(spellings, m.spared)), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	// A text that is masked twice stays the same.
	pairs := []string{Mask, marker}
	var wrapped, words []string
	for _, spelling := range longestFirst {
		switch {
		case slices.Contains(m.spared, spelling):
			pairs = append(pairs, spelling, spelling)
			words = append(words, regexp.QuoteMeta(spelling))
		case oneWord.MatchString(spelling) && len(spelling) <= longestWrapped:
			words = append(words, spelling)
		default:
			pairs = append(pairs, spelling, marker)
			parts := strings.Fields(regexp.QuoteMeta(strings.ToValidUTF8(spelling, "")))
			if len(parts) > 1 && len(spelling) <= longestWrapped && !strings.Contains(spelling, "\n") {
				wrapped = append(wrapped, strings.Join(parts, `[\s│]+`))
			}
		}
	}
	m.exact = strings.NewReplacer(pairs...)
	if len(wrapped) > 0 {
		// Only a pattern past the library's size limit fails, and the exact pass still runs then.
		m.wrapped, _ = regexp.Compile(strings.Join(wrapped, "|"))
	}
	if len(words) > 0 {
		// An escape or a colour's code ends in a letter or a digit.
		m.words = regexp.MustCompile(`(\b|\\[nrt]|%[0-9A-F]{2}|\x1b\[[\d;]*m)(` + strings.Join(words, "|") + `)\b`)
	}
	return m
}

func (m *matcher) mark(text string) string {
	if m.wrapped != nil && strings.Contains(text, "\n") {
		text = m.wrapped.ReplaceAllLiteralString(text, marker)
	}
	text = m.exact.Replace(text)
	if m.words == nil {
		return text
	}
	var marked strings.Builder
	done := 0
	for _, found := range m.words.FindAllStringSubmatchIndex(text, -1) {
		if start, end := found[4], found[5]; !slices.Contains(m.spared, text[start:end]) {
			marked.WriteString(text[done:start] + marker)
			done = end
		}
	}
	return marked.String() + text[done:]
}
