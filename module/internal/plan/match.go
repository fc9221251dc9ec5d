package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/suggest"
)

const keyPattern = `\[(?:"(?:\\.|[^"\\])*"|\d+)\]`

var (
	instanceKey = regexp.MustCompile(keyPattern)
	// A part of an address is a key, a dot, or what lies between those.
	addressPart = regexp.MustCompile(`(?s)` + keyPattern + `|\.|[^.\[]+|\[`)
)

func withoutKeys(address string) string { return instanceKey.ReplaceAllString(address, "") }

// prefixPattern matches the start of the addresses that lie within one: where it gives no key, at any level, every instance.
func prefixPattern(address string) string {
	var pattern strings.Builder
	parts := addressPart.FindAllString(strings.ToValidUTF8(strings.TrimSpace(address), ""), -1)
	for i, part := range parts {
		if part == "." && i > 0 && !strings.HasSuffix(parts[i-1], "]") {
			pattern.WriteString(`(?:` + keyPattern + `)?`)
		}
		pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(part), `\*`, `.*`))
	}
	return pattern.String()
}

// covering matches the address itself and what lies within it: a resource's instances, and a module's content.
func covering(address string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + prefixPattern(address) + `([\[.].*)?$`)
}

// Rename is a moved block.
type Rename struct{ From, To string }

// aliases gives the addresses that a resource has had, by the moved blocks.
type aliases struct {
	renames []Rename
	targets []*regexp.Regexp
}

func newAliases(renames []Rename) aliases {
	a := aliases{renames: renames}
	for _, rename := range renames {
		a.targets = append(a.targets, covering(rename.To))
	}
	return a
}

// of starts with the address itself. A move into itself, as from a resource to its first instance, is followed once.
func (a aliases) of(address string) []string {
	all, used := []string{address}, make([]bool, len(a.renames))
	for i := 0; i < len(all); i++ {
		for j, target := range a.targets {
			if match := target.FindStringSubmatch(all[i]); match != nil && !used[j] {
				all, used[j] = append(all, a.renames[j].From+match[1]), true
			}
		}
	}
	return all
}

// Unmatched complains of each rule that matches nothing. declared holds the configuration's resources, and instances the real ones.
func (g Gate) Unmatched(declared, instances []string) (complaints []string) {
	former := newAliases(g.Moves)
	for _, rule := range g.Forbid {
		pattern := covering(rule.Address)
		matches := func(address string) bool { return slices.ContainsFunc(former.of(address), pattern.MatchString) }
		// A rule for all that may come, such as "*", is not about any one resource.
		if strings.Trim(rule.Address, "*. ") == "" || slices.ContainsFunc(instances, matches) || slices.ContainsFunc(declared, matches) {
			continue
		}
		hint := ""
		if nearest := suggest.Nearest(rule.Address, slices.Concat(declared, instances)); nearest != "" {
			hint = "; the nearest is " + nearest
		}
		complaints = append(complaints, fmt.Sprintf("forbid rule %q matches nothing in the configuration or the state%s", rule.Address, hint))
	}
	return complaints
}
