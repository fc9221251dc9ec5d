package deployment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Select returns the stacks that a run acts on. A name in stacks is an id, or a stack's name in every chosen environment.
// NAME+ adds its dependents, and +NAME what it needs, within those environments.
// Choosing environments takes the global stacks along, except to destroy.
func (d *Deployment) Select(environments, stacks []string, destroy bool) ([]*Definition, error) {
	for _, name := range environments {
		if !slices.Contains(d.Environments, name) {
			return nil, fmt.Errorf("there is no environment %q%s", name, suggest.Hint(name, d.Environments))
		}
	}
	isChosen := func(s *Definition) bool {
		return len(environments) == 0 || slices.Contains(environments, s.Environment)
	}
	candidates := slices.DeleteFunc(slices.Clone(d.Stacks), func(s *Definition) bool { return !isChosen(s) && s.Environment != "" })
	named, reached := map[string]bool{}, map[string]bool{}
	for _, pattern := range stacks {
		found, err := findStacks(candidates, strings.Trim(pattern, "+"))
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			named[s.ID] = true
		}
		if strings.HasPrefix(pattern, "+") {
			maps.Copy(reached, d.needed(found))
		}
		if strings.HasSuffix(pattern, "+") {
			maps.Copy(reached, d.dependents(found))
		}
	}
	return slices.DeleteFunc(candidates, func(s *Definition) bool {
		comesAlong := (len(stacks) == 0 || reached[s.ID]) && (isChosen(s) || !destroy)
		return !named[s.ID] && !comesAlong
	}), nil
}

func findStacks(among []*Definition, name string) (found []*Definition, err error) {
	var names []string
	for _, s := range among {
		if names = append(names, s.ID, s.Name); s.ID == name || s.Name == name {
			found = append(found, s)
		}
	}
	if found == nil {
		slices.Sort(names)
		return nil, fmt.Errorf("there is no stack %q in the chosen environments%s", name, suggest.Hint(name, slices.Compact(names)))
	}
	return found, nil
}

// One finds the stack that a name or an id means in the chosen environments.
func (d *Deployment) One(environments []string, name string) (*Definition, error) {
	found, err := d.Select(environments, []string{name}, false)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		var ids []string
		for _, s := range found {
			ids = append(ids, s.ID)
		}
		return nil, fmt.Errorf("%s means several stacks; choose from %s", name, strings.Join(ids, ", "))
	}
	return found[0], nil
}

func idsOf(stacks []*Definition) map[string]bool {
	ids := map[string]bool{}
	for _, s := range stacks {
		ids[s.ID] = true
	}
	return ids
}

// needed and dependents take one pass each, since the stacks are in order.
func (d *Deployment) needed(by []*Definition) map[string]bool {
	ids := idsOf(by)
	for _, s := range slices.Backward(d.Stacks) {
		for _, id := range s.Needs {
			if ids[s.ID] {
				ids[id] = true
			}
		}
	}
	return ids
}

func (d *Deployment) dependents(of []*Definition) map[string]bool {
	ids := idsOf(of)
	for _, s := range d.Stacks {
		if slices.ContainsFunc(s.Needs, func(id string) bool { return ids[id] }) {
			ids[s.ID] = true
		}
	}
	return ids
}
