package plan

import (
	"fmt"
	"path"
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

// WithoutKeys gives an address as a configuration declares it.
func WithoutKeys(address string) string { return instanceKey.ReplaceAllString(address, "") }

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
	all := []string{address}
	used := make([]bool, len(a.renames))
	for i := 0; i < len(all); i++ {
		for j, target := range a.targets {
			if match := target.FindStringSubmatch(all[i]); match != nil && !used[j] {
				all = append(all, a.renames[j].From+match[1])
				used[j] = true
			}
		}
	}
	return all
}

// Matches reports whether a rule covers any of these addresses, or one that it has had.
func (g Gate) Matches(rule Rule, addresses []string) bool {
	former := newAliases(g.Moves)
	pattern := covering(rule.Address)
	return slices.ContainsFunc(addresses, func(address string) bool {
		return slices.ContainsFunc(former.of(address), pattern.MatchString)
	})
}

// DeadRule is one that protects nothing.
type DeadRule struct {
	Rule
	Complaint string
	// IsSlip says that it is nearly the name of something that is there.
	IsSlip bool
}

// Dead lists the rules that match nothing. addresses holds the configuration's resources and the real instances.
// A rule for all that may come, such as "*" or one against creating, is not about any resource that is there.
func (g Gate) Dead(addresses, providers []string) (dead []DeadRule) {
	var providerNames []string
	for _, provider := range providers {
		providerNames = append(providerNames, path.Base(provider))
	}
	for _, rule := range g.Forbid {
		switch {
		case slices.Equal(rule.Operations, []string{Create}):
		case len(providers) > 0 && !slices.ContainsFunc(providers, rule.isFor):
			complaint := fmt.Sprintf(
				"forbid rule %q is for the provider %q, which nothing here has",
				rule.Address,
				rule.Provider,
			)
			meant := slices.Index(providerNames, suggest.Slip(path.Base(rule.Provider), providerNames))
			if meant >= 0 {
				complaint += "; did you mean " + providers[meant] + "?"
			}
			dead = append(dead, DeadRule{rule, complaint, meant >= 0})
		case strings.Trim(rule.Address, "*. ") != "" && !g.Matches(rule, addresses):
			complaint := fmt.Sprintf("forbid rule %q matches nothing in the configuration or the state", rule.Address)
			if nearest := suggest.Nearest(rule.Address, addresses); nearest != "" {
				complaint += "; the nearest is " + nearest
			}
			dead = append(dead, DeadRule{rule, complaint, suggest.Slip(rule.Address, addresses) != ""})
		}
	}
	return dead
}
