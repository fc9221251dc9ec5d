package engine

import (
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// ruleHolder is a stack's configuration as it was before any turn, so that other stacks' turns may read it.
type ruleHolder struct {
	id     string
	forbid []plan.Rule
	// module is nil if it is not at hand.
	module  *tfconfig.Module
	dataDir string
}

// noteRuleHolders comes once the involved stacks are configured.
func noteRuleHolders(c *common) {
	for _, n := range c.nodes {
		holder := ruleHolder{id: n.ID, forbid: n.Settings.Forbid}
		if n.site != nil {
			holder.dataDir = n.site.dataDir()
		}
		if n.hasWholeModule() {
			holder.module = n.module
		}
		if len(holder.forbid) > 0 {
			c.ruleHolders = append(c.ruleHolders, holder)
		}
	}
}

// hasWholeModule is false for a stack that the run has no use for, unless its one folder is at hand.
func (n *node) hasWholeModule() bool { return n.module != nil && (n.site != nil || n.isOutlined) }

// ruleElsewhere serves a rule in defaults or on an environment, which need only match in one of its stacks.
func (n *node) ruleElsewhere(rule plan.Rule) stack.RuleUse {
	use := stack.MatchesNoOther
	isSame := func(other plan.Rule) bool { return other.Address == rule.Address }
	mayBeInModule := strings.HasPrefix(rule.Address, "module.") || strings.HasPrefix(rule.Address, "*")
	for _, holder := range n.run.ruleHolders {
		if holder.id == n.ID || !slices.ContainsFunc(holder.forbid, isSame) {
			continue
		}
		if holder.module == nil {
			use = stack.MayMatchAnother
			continue
		}
		moves, declared := stack.MovesAndResources(holder.module, holder.dataDir)
		// A configuration names no instance.
		if (plan.Gate{Moves: moves}).Matches(plan.Rule{Address: plan.WithoutKeys(rule.Address)}, declared) {
			if plan.WithoutKeys(rule.Address) == rule.Address {
				return stack.MatchesAnother
			}
			use = stack.MayMatchAnother
		}
		if mayBeInModule && holder.module.CallsRemoteModules() {
			use = stack.MayMatchAnother
		}
	}
	return use
}
