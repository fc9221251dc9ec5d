package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
)

// erroredState is where Terraform writes a state that the backend would not take.
const erroredState = "errored.tfstate"

// Apply applies exactly this plan. In a dry run it reports on the plan instead.
func (s *Stack) Apply(ctx context.Context, planned *Planned) (Outcome, error) {
	if err := s.checkNoStrandedState(planned); err != nil {
		return Outcome{Plan: planned}, err
	}
	if s.config.DryRun {
		return planned.outcome(), nil
	}
	applied, err := s.runApply(ctx, planned)
	outcome := Outcome{Plan: planned, Changed: planned.HasChanges, Run: applied.Run, Done: applied.Done}
	if err != nil {
		outcome.Changed = applied.Started
		s.learnStateSecrets(ctx)
		return outcome, s.explain(err)
	}
	// Terraform sends no outputs when none are left.
	if applied.Outputs != "" || len(planned.Outputs) == 0 && !planned.Opaque {
		outcome.Outputs, err = plan.ParseOutputs(cmp.Or(applied.Outputs, "{}"))
		if err != nil || len(outcome.Outputs.Sensitive()) == 0 {
			return outcome, err
		}
	}
	outcome.Outputs, err = s.readOutputs(ctx)
	return outcome, err
}

func (s *Stack) runApply(ctx context.Context, planned *Planned) (engine.Applied, error) {
	phase, limit := "apply", s.config.Timeouts.Apply
	if s.config.Destroy && s.config.Timeouts.Destroy > 0 {
		phase, limit = "destroy", s.config.Timeouts.Destroy
	}
	ctx, cancel := engine.WithTimeout(ctx, phase, limit)
	defer cancel()

	if planned.Opaque {
		return s.inWorkspace().Apply(ctx, "", s.Progress, slices.Concat(s.planFlags(), s.config.ExtraArgs.Apply)...)
	}
	local, err := s.LocalState()
	if err != nil {
		return engine.Applied{}, err
	}
	if local != "" {
		_ = os.MkdirAll(filepath.Dir(local), 0o755) // Terraform reports what stands in the way
		for _, path := range []string{local, local + ".backup"} {
			defer reserve(path, "")()
		}
	}
	// It is not reserved like the others: runs in other workspaces share its name.
	defer func() { _ = os.Chmod(s.Path(erroredState), 0o600) }()
	variableFlags, err := s.applyVariableFlags(planned)
	if err != nil {
		return engine.Applied{}, err
	}
	args := slices.Concat(s.config.ExtraArgs.Apply, s.runFlags(), variableFlags, []string{planned.path})
	return s.inWorkspace().Apply(ctx, planned.Version, s.Progress, args...)
}

// learnStateSecrets learns what a failed apply generated, such as a password that its error quotes.
func (s *Stack) learnStateSecrets(ctx context.Context) {
	args := []string{"-json"}
	if s.config.StateFile != "" {
		args = append(args, s.Path(s.config.StateFile))
	}
	if shown, err := s.show(ctx, args...); err == nil {
		plan.LearnStateSecrets(shown.Stdout, s.Secrets)
	}
}

// checkNoStrandedState refuses to go on while errored.tfstate knows of resources that the backend does not:
// the plan would create them again.
func (s *Stack) checkNoStrandedState(planned *Planned) error {
	content, _ := os.ReadFile(s.Path(erroredState)) // it is rarely there
	if len(content) == 0 || planned.archive == nil {
		return nil
	}
	stranded, prior := ParseState(content), ParseState(planned.archive.State)
	if prior.Lineage == "" && !stranded.Empty() || stranded.Lineage == prior.Lineage && stranded.Serial > prior.Serial {
		return fmt.Errorf("nothing was applied, because an earlier apply could not save its state. %s", s.pushAdvice())
	}
	return nil
}

func (s *Stack) pushAdvice() string {
	command := fmt.Sprintf("%s state push %s", filepath.Base(s.terraform.Path), erroredState)
	if s.workspace != defaultWorkspace {
		command = "TF_WORKSPACE=" + s.workspace + " " + command
	}
	if s.hasPrivateDataDir() {
		command = "TF_DATA_DIR=" + s.config.DataDir + " " + command
	}
	return fmt.Sprintf("The newest state is in %s. When the backend is back, run `%s` in that folder, then delete the file.",
		s.Path(erroredState), command)
}

// explain adds what to do about a failure that Terraform's words leave open.
func (s *Stack) explain(err error) error {
	var failure *engine.Error
	switch {
	case !errors.As(err, &failure):
	case failure.Activity == filepath.Base(s.terraform.Path)+" apply" && pathExists(s.Path(erroredState)):
		return fmt.Errorf("%w\n%s", err, s.pushAdvice())
	case engine.Says(err, "Saved plan is stale", "Saved plan does not match the given state"):
		return fmt.Errorf("%w\nThe state changed after the plan was made, so nothing was applied; %s", err, planAgain)
	case engine.Says(err, "Error acquiring the state lock", "Error locking state"):
		return fmt.Errorf("%w\ntfgate never forces a lock. Set lock_timeout to wait for it or, if its holder is dead, run `force-unlock` with its ID", err)
	}
	return err
}
