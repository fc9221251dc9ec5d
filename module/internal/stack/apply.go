package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// NeedsApply is true for an empty plan too while OpenTofu changes the state's encryption, which only a write does.
func (s *Stack) NeedsApply(planned *Planned) bool {
	reencrypts := s.module.HasEncryptionFallback || strings.Contains(s.config.Env["TF_ENCRYPTION"], "fallback")
	return planned.HasChanges || reencrypts && !s.config.Destroy && !planned.OnEmptyState()
}

// Apply applies exactly this plan.
func (s *Stack) Apply(ctx context.Context, planned *Planned) (Outcome, error) {
	if s.config.DryRun {
		return Outcome{Plan: planned}, errors.New("a fault in tfgate: a dry run came to an apply")
	}
	if err := s.createWorkspaceFor(ctx, planned); err != nil {
		return Outcome{Plan: planned}, err
	}
	before := s.erroredStamp()
	applied, err := s.runApply(ctx, planned)
	outcome := Outcome{Plan: planned, Changed: planned.HasChanges, Run: applied.Run, Done: applied.Done}
	outcome.Hosts = s.appliedHosts(ctx, planned, applied.Done)
	if err != nil {
		err = s.rescue(ctx, applied.Dump, before, s.explain(err))
		outcome.Unsaved = s.unsaved(ctx, planned)
		outcome.Changed = applied.Started
		outcome.Resources = s.countAfterFailure(ctx, planned, applied)
		return outcome, err
	}
	outcome.Resources = planned.Existing + planned.Growth()
	// Terraform sends no outputs when none are left.
	if applied.Outputs != "" || len(planned.Outputs) == 0 && !planned.Opaque {
		outcome.Outputs, err = plan.ParseOutputs(cmp.Or(applied.Outputs, "{}"))
		if err != nil || outcome.Outputs.FillSecrets(planned.Outputs) {
			return outcome, err
		}
	}
	outcome.Outputs, err = s.readOutputs(ctx)
	return outcome, err
}

func (s *Stack) runApply(ctx context.Context, planned *Planned) (terraform.Applied, error) {
	phase, limit := s.config.Timeouts.ForApply(s.config.Destroy)
	ctx, cancel := process.WithTimeout(ctx, phase, limit)
	defer cancel()
	// Its flags are among ours, but for those that went to the plan.
	cli := s.inWorkspace().With("TF_CLI_ARGS_apply=")
	if planned.Opaque {
		return cli.Apply(
			ctx,
			terraform.Release{},
			slices.Concat(s.inPrivate(s.flags.plan()), terraform.Arguments(s.flags.apply))...)
	}
	unreserve, err := s.reserveLocalState(ctx)
	if err != nil {
		return terraform.Applied{}, err
	}
	defer unreserve()
	// The private copy is one that nobody can swap between the check and the apply.
	path, err := s.private.write(privatePlan, planned.content)
	if err != nil {
		return terraform.Applied{}, err
	}
	last, _ := readMarker(s.config.DataDir)
	release := terraform.Release{OpenTofu: last.Release.OpenTofu, Version: planned.Version}
	env, variableFlags, err := s.variables.forApply(planned.archive, release)
	if err != nil {
		return terraform.Applied{}, err
	}
	var applied terraform.Applied
	run := func() (err error) {
		flags := slices.Concat(s.inPrivate(s.flags.applySaved(release)), variableFlags, []string{path})
		applied, err = cli.With(env...).Apply(ctx, release, flags...)
		return err
	}
	if around := s.config.Furnishing.AroundApply; around != nil {
		err = around(run)
	} else {
		err = run()
	}
	return applied, err
}

// countAfterFailure also learns what the apply generated, such as a password that its error quotes.
func (s *Stack) countAfterFailure(ctx context.Context, planned *Planned, applied terraform.Applied) int {
	// The state may not have been saved, or may not be readable now.
	known := planned.Existing
	for _, operation := range applied.Done {
		known += map[string]int{plan.Create: 1, plan.Delete: -1}[operation.Action]
	}
	var file []string
	if s.config.StateFile != "" {
		file = []string{s.config.path(s.config.StateFile)}
	}
	shown, err := s.inWorkspace().ShowJSON(ctx, file...)
	// After an interrupt nothing more is started, and a resource that was under way may well exist.
	if err != nil && applied.Started && !s.config.Destroy {
		known = max(known, 1)
	}
	return max(known, plan.LearnStateSecrets(shown, s.Secrets), readStranded(s.strandedPath()).Resources)
}

// explain adds what to do about a failure that Terraform's words leave open.
func (s *Stack) explain(err error) error {
	switch {
	case terraform.Is(err, terraform.StalePlan):
		return fmt.Errorf("%w\nThe state changed after the plan was made, so nothing was applied; %s", err, planAgain)
	case terraform.Is(err, terraform.NoLockFile):
		return fmt.Errorf("%w\n%s", err, terraform.NoLockFileAdvice)
	case terraform.Is(err, terraform.Locked):
		err = fmt.Errorf(
			"%w\ntfgate never forces a lock. Set lock_timeout to wait for it or, if its holder is dead, run `force-unlock` with its ID",
			err,
		)
	}
	return s.adviseCommand(err)
}
