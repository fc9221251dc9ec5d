package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Selection says which stacks a run acts on. An empty list takes all.
type Selection struct {
	Environments []string
	// Stacks holds ids, or names that count in every chosen environment.
	// NAME+ adds its dependents, and +NAME what it needs, within those environments.
	Stacks []string
	// Destroy keeps the global stacks from coming along with the environments.
	Destroy bool
}

func (s Selection) hasEnvironmentOf(node Node) bool {
	return len(s.Environments) == 0 || slices.Contains(s.Environments, node.Environment)
}

// Select returns the ids that the selection takes, in order.
func (g Graph) Select(selection Selection) ([]string, error) {
	candidates := slices.DeleteFunc(g.Nodes(), func(node Node) bool {
		return !selection.hasEnvironmentOf(node) && node.Environment != ""
	})
	named := map[string]bool{}
	reached := map[string]bool{}
	for _, pattern := range selection.Stacks {
		found, err := find(candidates, strings.Trim(pattern, "+"))
		if err != nil {
			return nil, err
		}
		for _, id := range found {
			named[id] = true
		}
		if strings.HasPrefix(pattern, "+") {
			maps.Copy(reached, g.closure(found, func(node Node) []string { return node.Needs }))
		}
		if strings.HasSuffix(pattern, "+") {
			maps.Copy(reached, g.dependents(found))
		}
	}
	var ids []string
	for _, node := range candidates {
		isWanted := len(selection.Stacks) == 0 || reached[node.ID]
		mayComeAlong := selection.hasEnvironmentOf(node) || !selection.Destroy
		if named[node.ID] || isWanted && mayComeAlong {
			ids = append(ids, node.ID)
		}
	}
	return ids, nil
}

// UnknownStack is a word of a selection that means none.
type UnknownStack struct{ Word, hint string }

func (u UnknownStack) Error() string {
	return fmt.Sprintf("there is no stack %q in the chosen environments%s", u.Word, u.hint)
}

func find(among []Node, name string) ([]string, error) {
	var found []string
	for _, node := range among {
		if node.ID == name || node.Name == name {
			found = append(found, node.ID)
		}
	}
	if found == nil {
		var names []string
		for _, node := range among {
			names = append(names, node.ID, node.Name)
		}
		slices.Sort(names)
		return nil, UnknownStack{name, suggest.Hint(name, slices.Compact(names))}
	}
	return found, nil
}

// dependents takes one pass, since the nodes are in order.
func (g Graph) dependents(of []string) map[string]bool {
	reached := map[string]bool{}
	for _, id := range of {
		reached[id] = true
	}
	for _, node := range g.nodes {
		if slices.ContainsFunc(node.Needs, func(id string) bool { return reached[id] }) {
			reached[node.ID] = true
		}
	}
	return reached
}
