package deployment

import (
	"fmt"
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
