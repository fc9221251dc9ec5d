package deployment

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// CheckEnvironments refuses a name that the file does not have.
func (d *Deployment) CheckEnvironments(names []string) error {
	for _, name := range names {
		if !slices.Contains(d.Environments, name) {
			return fmt.Errorf("there is no environment %q%s", name, suggest.Hint(name, d.Environments))
		}
	}
	return nil
}

// IsAtHand reports whether a word of a selection means any stack that the file has in the chosen environments.
func (d *Deployment) IsAtHand(environments []string, word string) bool {
	return slices.ContainsFunc(d.Stacks, func(s *Definition) bool {
		isChosen := len(environments) == 0 || s.Environment == "" || slices.Contains(environments, s.Environment)
		return isChosen && Means(strings.Trim(word, "+"), s.ID)
	})
}

// AlwaysIncluded gives the ids of the stacks that join any selection in the chosen environments.
func (d *Deployment) AlwaysIncluded(environments []string) (ids []string) {
	for _, s := range d.Stacks {
		if s.AlwaysInclude && d.IsAtHand(environments, s.ID) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// One finds the id that a name or an id means in the chosen environments.
func (d *Deployment) One(environments []string, name string) (string, error) {
	if err := d.CheckEnvironments(environments); err != nil {
		return "", err
	}
	ids, err := d.Graph.Select(graph.Selection{Environments: environments, Stacks: []string{name}})
	if err != nil {
		return "", err
	}
	if len(ids) > 1 {
		return "", fmt.Errorf("%s means several stacks; choose from %s", name, strings.Join(ids, ", "))
	}
	return ids[0], nil
}

// withMembers puts the names of its stacks in the place of a for_each's own.
func (d *Deployment) withMembers(word string) (words []string) {
	environment, name := SplitID(word)
	for _, member := range d.groups[name] {
		words = append(words, path.Join(environment, member))
	}
	if words == nil {
		return []string{word}
	}
	return words
}

func matcherOf(pattern string) func(string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString
}

// ExpandEnvironments puts names in the place of each word that has a * in it.
func (d *Deployment) ExpandEnvironments(words []string) (names []string, err error) {
	for _, word := range words {
		if !strings.Contains(word, "*") {
			names = append(names, word)
			continue
		}
		matches := matcherOf(word)
		found := slices.DeleteFunc(slices.Clone(d.Environments), func(name string) bool { return !matches(name) })
		if len(found) == 0 {
			return nil, fmt.Errorf(
				"no environment matches %q; there are: %s",
				word,
				cmp.Or(strings.Join(d.Environments, ", "), "none"),
			)
		}
		names = append(names, found...)
	}
	return names, nil
}

// ExpandStacks does that for stacks, within the chosen environments, and for the name of a for_each.
// A bare * narrows nothing, and so names no global stack either.
func (d *Deployment) ExpandStacks(environments, words []string) (expanded []string, err error) {
	for _, word := range words {
		pattern := strings.Trim(word, "+")
		if pattern == "*" {
			return nil, nil
		}
		if !strings.Contains(pattern, "*") && d.groups[path.Base(pattern)] == nil {
			expanded = append(expanded, word)
			continue
		}
		found := d.matching(environments, pattern)
		if len(found) == 0 {
			return nil, fmt.Errorf("no stack in the chosen environments matches %q", pattern)
		}
		for _, name := range found {
			expanded = append(expanded, strings.Replace(word, pattern, name, 1))
		}
	}
	return expanded, nil
}

// matching gives ids for a pattern with a slash, and otherwise names. Those that retire lists count too.
func (d *Deployment) matching(environments []string, pattern string) (found []string) {
	matches := matcherOf(pattern)
	add := func(environment, name, group string) {
		if environment != "" && len(environments) > 0 && !slices.Contains(environments, environment) {
			return
		}
		if !strings.Contains(pattern, "/") {
			environment = ""
		}
		if word := path.Join(environment, name); matches(word) ||
			group != "" && path.Join(environment, group) == pattern {
			found = append(found, word)
		}
	}
	for _, s := range d.Stacks {
		add(s.Environment, s.Name, s.Group)
	}
	for _, word := range d.Retire {
		environment, name := SplitID(word)
		group := path.Base(pattern)
		if d.Has(word) {
			continue
		}
		if !strings.HasPrefix(name, group+"-") {
			group = ""
		}
		add(environment, name, group)
	}
	return sortedSet(found)
}
