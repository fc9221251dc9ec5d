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
)

// IsGated reports whether any rule or policy is set.
func (s Settings) IsGated() bool { return s.CheckDestroy || len(s.Forbid)+len(s.Policies) > 0 }

// gate judges one plan by the rules and the policies.
type gate struct {
	*project
	planned *Planned
}

func (g gate) judge(ctx context.Context) error {
	defer func() { g.planned.shown = "" }()
	if g.planned.Opaque {
		return g.judgeUnseen()
	}
	rules := g.config.Gate
	if g.config.RulesInModules != nil {
		more, err := g.config.RulesInModules(filepath.Join(g.config.DataDir, "modules"))
		if rules.Forbid = slices.Concat(rules.Forbid, more); err != nil {
			return err
		}
	}
	refusal := g.withMoves(rules).Refusals(g.planned.Plan)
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

// withMoves follows the configuration's moved blocks, and warns of each rule that protects nothing.
func (g gate) withMoves(rules plan.Gate) plan.Gate {
	if len(rules.Forbid) == 0 {
		return rules
	}
	declared, moves := g.module.Addresses(g.config.DataDir)
	for _, move := range moves {
		rules.Moves = append(rules.Moves, plan.Rename{From: move.From, To: move.To})
	}
	// With an encrypted state we know only the instances that change.
	if !g.planned.Stored.Sealed || g.planned.HasChanges {
		for _, complaint := range rules.Unmatched(declared, slices.Concat(g.planned.storedAddresses, g.planned.Addresses)) {
			g.Warn(complaint)
		}
	}
	return rules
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
