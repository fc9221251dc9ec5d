package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// scripts is what other tools run in a stack's folder, around Terraform or in its place.
type scripts struct {
	substitute *Substitute
	hooks      map[string]Hook
}

// These can change what is planned.
var planningHooks = []string{"post_init", "pre_plan"}

func findScripts(n *node, dir string) (found scripts, err error) {
	c := n.run
	found.substitute = c.FindSubstitute(n.Definition, dir, n.destroys(), n.Warn)
	if found.substitute != nil && n.config.IsGated() && (!n.destroys() || !n.Keep) {
		return found, fmt.Errorf("%s would run in Terraform's place, and the gate cannot judge a script; "+
			"remove the script, or the stack's rules", found.substitute.Name)
	}
	found.hooks, err = c.FindHooks(n.Definition, dir, n.Warn)
	if len(found.hooks) > 0 && c.dryRun() && !c.OnlyReads {
		names := slices.Sorted(maps.Keys(found.hooks))
		n.Warnf("a dry run runs no hook, and a real run would run %s", strings.Join(names, ", "))
	}
	return found, err
}

func (p scripts) exist() bool { return p.substitute != nil || len(p.hooks) > 0 }

func (p scripts) checkCanBeSaved(n *node) error {
	if p.substitute != nil {
		return fmt.Errorf("%s runs %s, which no plan can show, so it cannot be approved; run it without plan_dir",
			n.ID, p.substitute.Name)
	}
	for _, name := range planningHooks {
		if p.hooks[name] != nil && n.run.dryRun() {
			return fmt.Errorf(
				"%s: its hook %s may change the plan, and a dry run runs no hook, so the plan cannot be saved; "+
					"plan with state: planned, outside check mode",
				n.ID,
				name,
			)
		}
	}
	return nil
}

// openToScripts gives plain `terraform` in the folder the variables that we pass it by flags.
func openToScripts(ctx context.Context, s session) error {
	if err := s.beforeApply(ctx); err != nil {
		return err
	}
	file, err := s.VariablesFile()
	if err != nil {
		return err
	}
	return s.turn.Link(tfconfig.VariablesFile, file)
}

func (p scripts) runHooks(ctx context.Context, n *node, s session, names ...string) error {
	for _, name := range names {
		if p.hooks[name] == nil || n.run.dryRun() {
			continue
		}
		if err := openToScripts(ctx, s); err != nil {
			return err
		}
		n.Progress("Running the hook " + name)
		if err := p.hooks[name](ctx, s.Shell(), n.inputs, n.Progress); err != nil {
			return fmt.Errorf("the hook %w", err)
		}
	}
	return nil
}

// runSubstitute runs what takes the place of the stack's apply.
func (p scripts) runSubstitute(ctx context.Context, n *node, s session) error {
	if n.run.dryRun() {
		// With no plan to go by, all that follows the stack is deferred.
		n.result.Changed = true
		n.result.Note = p.substitute.Name + " would run, and a dry run cannot tell what it does"
		return nil
	}
	before, err := s.State(ctx)
	if err == nil {
		n.tracked.See(before)
		err = n.tracked.Check(ctx, before, n.intent())
	}
	if err != nil {
		return err
	}
	if err := openToScripts(ctx, s); err != nil {
		return err
	}
	n.result.Note = "ran " + p.substitute.Name
	return applyPlan(ctx, n, s, func(ctx context.Context, _ *stack.Planned) (stack.Outcome, error) {
		failure := p.substitute.Run(ctx, s.Shell(), n.Progress)
		after, err := s.State(context.WithoutCancel(ctx))
		outputs, parseErr := n.ParseOutputs(after.OutputsJSON())
		return stack.Outcome{
			Changed:   true,
			Outputs:   outputs,
			Resources: after.Resources,
		}, errors.Join(failure, err, parseErr)
	})
}
