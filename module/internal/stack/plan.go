package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/secret"
)

const privatePlan = "plan.tfplan"

// Planned is a plan, with the file that can be applied.
type Planned struct {
	*plan.Plan
	// File and Digest are those of the user's copy, if there is one.
	File, Digest string
	Started      time.Time

	// path is our private copy, which nobody can swap between the check and the apply.
	path    string
	content []byte
	// archive is nil if the file is encrypted or remote.
	archive *planfile.Archive
	run     engine.Run
}

func (p *Planned) outcome() Outcome {
	return Outcome{Plan: p, Outputs: p.Outputs, Changed: p.HasChanges, Run: p.run}
}

func (s *Stack) plan(ctx context.Context) (*Planned, error) {
	path, err := s.writePrivate(privatePlan, nil)
	if err != nil {
		return nil, err
	}
	var planned *Planned
	started := time.Now()
	err = s.retryAfterInit(ctx, func() (err error) {
		if s.config.DryRun || s.config.Destroy {
			if err := s.spareWorkspace(ctx); err != nil {
				return err
			}
		}
		flags := append(slices.Clone(s.inputs.planFlags), "-out="+path)
		planned, err = s.runPlan(ctx, flags...)
		// Unlike the others, the remote backend does not create a workspace for a plan.
		if s.isRemote() && engine.Says(err, "workspace "+s.workspace+" not found") {
			if err = s.createRemoteWorkspace(ctx); err == nil {
				planned, err = s.runPlan(ctx, flags...)
			}
		}
		return err
	})
	if engine.Says(err, cannotSavePlan...) {
		return s.planOnServer(ctx)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	planned.path, planned.Started = path, started
	if planned.content, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	// Terraform does not notice when the end of the file fails to be written.
	if planfile.CutShort(planned.content) {
		return nil, fmt.Errorf("the plan could not be written whole; is the disk of %s full?", os.TempDir())
	}
	planned.archive, _ = planfile.Read(planned.content) // without it, `show` has all but the types of unknown outputs
	return planned, s.inspect(ctx, planned)
}

func (s *Stack) runPlan(ctx context.Context, more ...string) (*Planned, error) {
	ctx, cancel := engine.WithTimeout(ctx, "plan", s.config.Timeouts.Plan)
	defer cancel()
	run, hasChanges, err := s.inWorkspace().Plan(ctx, s.Progress, slices.Concat(s.planFlags(), more)...)
	return &Planned{Plan: &plan.Plan{HasChanges: hasChanges, Text: engine.PlanText(run.Stdout)}, run: run}, withoutStdout(err)
}

func (s *Stack) planFlags() []string {
	flags := slices.Concat(s.config.ExtraArgs.Plan, s.runFlags())
	if s.config.Destroy {
		flags = append(flags, "-destroy")
	}
	if s.config.SkipRefresh {
		flags = append(flags, "-refresh=false")
	}
	for _, target := range s.config.Targets {
		flags = append(flags, "-target="+target)
	}
	for _, address := range s.config.Replace {
		flags = append(flags, "-replace="+address)
	}
	return flags
}

// runFlags reach every plan and apply.
func (s *Stack) runFlags() []string {
	flags := slices.Concat(s.colorFlags(), s.lockFlags(), s.stateFlags())
	if s.config.Parallelism > 0 {
		flags = append(flags, fmt.Sprint("-parallelism=", s.config.Parallelism))
	}
	return flags
}

func (s *Stack) colorFlags() []string {
	if s.config.Color {
		return nil
	}
	return []string{"-no-color"}
}

func (s *Stack) lockFlags() (flags []string) {
	if s.config.SkipLock {
		flags = append(flags, "-lock=false")
	}
	if s.config.LockTimeout > 0 {
		flags = append(flags, fmt.Sprintf("-lock-timeout=%ds", s.config.LockTimeout))
	}
	return flags
}

func (s *Stack) stateFlags() []string {
	if s.config.StateFile == "" {
		return nil
	}
	return []string{"-state=" + s.Path(s.config.StateFile)}
}

// inspect fills in the plan's changes and outputs. For an empty plan that costs no process.
func (s *Stack) inspect(ctx context.Context, planned *Planned) (err error) {
	if planned.HasChanges || planned.archive == nil {
		shown, err := s.show(ctx, "-json", planned.path)
		if err != nil {
			return err
		}
		parsed, err := plan.Parse(shown.Stdout, s.Secrets)
		if err != nil {
			return err
		}
		if err := engine.RequireSupported(parsed.Version); err != nil {
			return err
		}
		// The exit code of our own `plan` is the better witness.
		if planned.File == "" {
			parsed.HasChanges, parsed.Text = planned.HasChanges, planned.Text
		}
		// Terraform 0.13 evaluates the outputs of an empty state, and then plans to remove them, every time.
		if s.config.Destroy && len(parsed.Changes) == 0 && strings.HasPrefix(parsed.Version, "0.13.") {
			parsed.HasChanges = false
		}
		planned.Plan = parsed
	}
	if planned.archive != nil {
		recorded := map[string]any{}
		for name, value := range planned.archive.Variables {
			recorded[name] = jsonvalue.Plain(value, nil)
		}
		s.learnSecretVariables(recorded)
		if planned.Outputs, err = plan.ArchivedOutputs(planned.archive); err != nil {
			return err
		}
	}
	s.learnSecretOutputs(planned.Outputs)
	return nil
}

func (s *Stack) show(ctx context.Context, args ...string) (engine.Run, error) {
	run, err := s.inWorkspace().Run(ctx, nil, slices.Concat([]string{"show"}, s.colorFlags(), s.inputs.earlyFlags, args)...)
	return run, withoutStdout(err)
}

// withoutStdout drops the output of a failed command, which may show secrets that we have not learnt yet.
func withoutStdout(err error) error {
	if failure := (*engine.Error)(nil); errors.As(err, &failure) {
		failure.Stdout = ""
	}
	return err
}

// Summary is the plan as a result shows it.
func (p *Planned) Summary(secrets *secret.Set) plan.Summary {
	summary := p.Plan.Summary(secrets)
	if p.File != "" {
		summary.File, summary.Digest = &p.File, &p.Digest
	}
	return summary
}
