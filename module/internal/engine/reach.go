package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// A run changes only what was named.

// checkRun comes before any stack is planned or applied.
func checkRun(c *common) error {
	for _, n := range c.selected() {
		err := cmp.Or(n.config.CheckInherited(), n.config.CheckFlagsAreUsed(n.module), checkTargets(n))
		if err != nil && n.site != nil {
			return n.Node.Errorf("%s: %w", n.ID, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkTargets(n *node) error {
	if targets := n.config.Targets; n.isDestroyed() && targets != nil && len(targets) == 0 {
		return errors.New(
			"targets is empty, as a filter that matches nothing gives, and an empty selection destroys nothing; " +
				"leave it out to destroy everything",
		)
	}
	return nil
}

// checkDestroyIsNamed refuses an unattended destroy that would take an environment which nobody has named.
func checkDestroyIsNamed(c *common) error {
	if c.deployment == nil || len(c.deployment.Environments) < 2 || len(c.Environments) > 0 {
		return nil
	}
	var named, unnamed []string
	for _, word := range c.Stacks {
		environment, _ := deployment.SplitID(strings.Trim(word, "+"))
		named = append(named, environment)
	}
	for _, n := range c.selected() {
		isNoted := slices.Contains(named, n.Environment) || slices.Contains(unnamed, n.Environment)
		if n.isDestroyed() && n.Environment != "" && !isNoted {
			unnamed = append(unnamed, n.Environment)
		}
	}
	if len(unnamed) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was destroyed: nobody would be asked, and this run names no environment; "+
		"give environments (tf_environments, or -e) those that are to go, of %s. A global stack goes when stacks names it",
		strings.Join(unnamed, ", "))
}

// checkNamed keeps a run for some environments from taking away what the others use.
func checkNamed(n *node, planned *stack.Planned) error {
	c := n.run
	if n.Environment != "" || c.deployment == nil || len(c.Environments)+len(c.Stacks) == 0 {
		return nil
	}
	if slices.ContainsFunc(c.Stacks, func(word string) bool { return strings.Trim(word, "+") == n.ID }) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(c.deployment.Environments), func(environment string) bool {
		isSelectedThere := func(other *node) bool { return other.Environment == environment && other.isSelected }
		isRun := slices.ContainsFunc(c.nodes, isSelectedThere)
		return isRun || slices.Contains(c.Consulted, environment)
	})
	loss := "delete a resource"
	deleted, deletes := planned.Deleted()
	if deletes {
		loss = deleted.Action() + " " + deleted.Address
	}
	if len(others) == 0 || !deletes && (planned.Told == nil || planned.Told.Destroy == 0) {
		return nil
	}
	return plan.Refusal{fmt.Sprintf("it would %s, and it serves %s too, which this run leaves out; "+
		"name it in stacks (tf_stacks, or -s %s), or run all environments", loss, strings.Join(others, ", "), n.ID)}
}
