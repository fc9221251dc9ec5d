package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/policy"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// IsGated reports whether any rule or policy is set.
func (s Settings) IsGated() bool { return s.CheckDestroy || len(s.Forbid)+len(s.Policies) > 0 }

// gate judges one plan by the rules and the policies.
type gate struct {
	*project
	planned *Planned
}

func (g gate) judge(ctx context.Context) error {
	if g.planned.Opaque {
		return g.judgeUnseen()
	}
	rules := g.config.Gate
	if g.config.RulesInModules != nil {
		more, err := g.config.RulesInModules(filepath.Join(g.config.DataDir, "modules"))
		rules.Forbid = slices.Concat(rules.Forbid, more)
		if err != nil {
			return err
		}
	}
	var refusal plan.Refusal
	if len(rules.Forbid) > 0 {
		var declared []string
		rules.Moves, declared = MovesAndResources(g.module, g.config.DataDir)
		refusal = g.deadRules(rules.Moves, declared)
	}
	refusal = append(rules.Refusals(g.planned.Plan), refusal...)
	if err := g.runPolicies(ctx); err != nil {
		return errors.Join(err, plan.Refusal{"a policy could not judge the plan"})
	}
	for _, finding := range g.planned.Findings {
		if finding.Denies {
			refusal = append(refusal, "a policy denies it: "+finding.Message)
		} else {
			g.Warn("a policy warns: " + finding.Message)
		}
	}
	if len(refusal) > 0 {
		return refusal
	}
	return nil
}

// MovesAndResources gives what rules are held against in a configuration.
func MovesAndResources(module *tfconfig.Module, dataDir string) (renames []plan.Rename, declared []string) {
	declared, moves := module.Addresses(dataDir)
	for _, move := range moves {
		renames = append(renames, plan.Rename{From: move.From, To: move.To})
	}
	return renames, declared
}

// RuleUse is what other stacks make of a rule that they share.
type RuleUse int

// The uses.
const (
	MatchesNoOther RuleUse = iota
	// MayMatchAnother is for a stack whose configuration is not all at hand.
	MayMatchAnother
	MatchesAnother
)

// deadRules refuses a plan that deletes while a rule protects nothing, since it may have been meant for just that.
// With any other plan, it warns. The rules of a downloaded module are not the user's to correct.
func (g gate) deadRules(moves []plan.Rename, declared []string) (refusal plan.Refusal) {
	planned := g.planned
	// With an encrypted state we know only the instances of a plan that has changes.
	if planned.Stored.Sealed && !planned.HasChanges {
		return nil
	}
	own := plan.Gate{Forbid: g.config.Forbid, Moves: moves}
	deleted, deletes := planned.Deleted()
	for _, dead := range own.Dead(slices.Concat(declared, planned.storedAddresses, planned.Addresses), planned.Providers) {
		use := MatchesNoOther
		if g.config.RuleElsewhere != nil {
			use = g.config.RuleElsewhere(dead.Rule)
		}
		switch {
		case use == MatchesAnother && dead.Provider == "", use != MatchesNoOther && !dead.IsSlip:
		case deletes && dead.ForbidsDeleting():
			refusal = append(refusal, fmt.Sprintf("the plan would %s %s, and %s. Correct that rule, or remove it",
				deleted.Action(), deleted.Address, dead.Complaint))
		default:
			g.Warn(dead.Complaint)
		}
	}
	return refusal
}

func (g gate) runPolicies(ctx context.Context) error {
	if len(g.config.Policies) == 0 {
		return nil
	}
	path, err := g.private.write("plan.json", []byte(g.planned.shown))
	if err != nil {
		return err
	}
	for _, folder := range g.config.Policies {
		if info, err := os.Stat(g.config.path(folder)); err != nil || !info.IsDir() {
			return fmt.Errorf("policies: there is no folder %s", g.config.path(folder))
		}
		findings, err := policy.Judge(ctx, g.config.Env, g.config.path(folder), path)
		if err != nil {
			return err
		}
		g.planned.Findings = append(g.planned.Findings, findings...)
	}
	return nil
}

func (g gate) judgeUnseen() error {
	switch {
	case !g.planned.HasChanges || !g.config.IsGated():
		return nil
	case g.module.Backend == "cloud":
		g.Warn("the gate cannot judge a speculative plan; it will judge the real run's, and may refuse it")
		return nil
	}
	return plan.Refusal{"the gate cannot judge a plan that the backend does not hand over; " +
		"use a cloud block in place of the remote backend, or a policy on the server"}
}
