package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

const keptVariables = "tfgate.auto.tfvars.json"

// usage is one use of a stack.
type usage struct {
	inputs map[string]any
	// dryRun is set for a use that changes nothing, even in a real run.
	dryRun bool
}

// use opens a stack for step, and again after a failure that the stack's retry covers.
func (r *Rollout) use(ctx context.Context, u *unit, how usage, step func(*stack.Stack) error) error {
	return u.Settings.Retry.Do(ctx, u.Observer, func() error {
		earlier := stack.Outcome{}
		if u.result.Applied {
			earlier, u.result.Done, u.result.Hosts = u.result.Outcome, nil, nil
		}
		err := r.open(ctx, u, how, step)
		u.result.Outcome = u.result.After(earlier)
		return err
	})
}

// open opens a stack where its state is, for plans.
func (r *Rollout) open(ctx context.Context, u *unit, how usage, step func(*stack.Stack) error) error {
	return r.atState(ctx, u, func(config stack.Config) error {
		config.DryRun, config.Variables = config.DryRun || how.dryRun, maps.Clone(config.Variables)
		maps.Copy(config.Variables, how.inputs)
		s, err := stack.Open(ctx, config, u.Observer)
		if err != nil {
			return err
		}
		defer s.Close()
		u.noteAddress(s.Connection)
		defer r.keepIfWanted(u, s, how.inputs)
		return step(s)
	})
}

// read connects to a stack where its state is.
func (r *Rollout) read(ctx context.Context, u *unit, step func(*stack.Connection) error) error {
	return r.atState(ctx, u, func(config stack.Config) error {
		return u.connect(ctx, config, func(c *stack.Connection) error {
			u.noteAddress(c)
			return step(c)
		})
	})
}

// noteAddress serves a backend whose address only Terraform can work out.
func (u *unit) noteAddress(c *stack.Connection) {
	if u.backend.address.Name == "" && u.origin == nil {
		address, _ := c.Address() // the command that follows reports a record that cannot be read
		u.result.Address = address.Name
	}
}

func (u *unit) connect(ctx context.Context, config stack.Config, step func(*stack.Connection) error) error {
	c, err := stack.Connect(ctx, config, u.Observer)
	if err != nil {
		return err
	}
	defer c.Close()
	return step(c)
}

func (r *Rollout) atState(ctx context.Context, u *unit, step func(stack.Config) error) error {
	attempt := func() error {
		if err := r.locate(ctx, u); err != nil {
			return err
		}
		config, err := u.pointAt(u.current())
		if err != nil {
			return err
		}
		return step(config)
	}
	return r.inFolder(ctx, u, func() error {
		err := attempt()
		// A lock file that an earlier run of ours left pins nothing that the user asked for.
		if terraform.Is(err, terraform.LockFileOutdated) && !u.folder.Placed(stack.LockFile) && os.Remove(filepath.Join(u.folder.Dir, stack.LockFile)) == nil {
			return attempt()
		}
		if terraform.Is(err, terraform.LockFileOutdated) || terraform.Is(err, terraform.LockFileIncomplete) {
			return fmt.Errorf("%w\nTo bring the lock file up to date: %s -s %s --upgrade", err, r.commandLine("lock"), u.ID)
		}
		return err
	})
}

// keepIfWanted keeps the folder if the user asks for that, or must push a stranded state from it.
func (r *Rollout) keepIfWanted(u *unit, s *stack.Stack, inputs map[string]any) {
	if (!r.request.KeepWorkdirs || !u.selected) && !u.folder.Has(stack.ErroredState) {
		return
	}
	variables := s.Variables()
	// With stubs there, a plain `terraform apply` would put them into state.
	if u.result.aside == Deferred {
		maps.DeleteFunc(variables, func(name string, _ any) bool { _, isInput := inputs[name]; return isInput })
	}
	u.result.Workdir = u.folder.Dir
	u.leaveUsable(variables)
}

// leaveUsable gives plain `terraform` in the folder what we pass it by flags and by the environment.
func (u *unit) leaveUsable(variables map[string]any) {
	err := u.folder.WriteJSON(keptVariables, variables)
	if workspace := u.current().workspace; err == nil && workspace != terraform.DefaultWorkspace {
		err = u.folder.Generate(filepath.Join(".terraform", "environment"), []byte(workspace))
	}
	if err != nil {
		u.Warn(err.Error())
	}
}

// handOver readies the folder for a person's own commands.
func (u *unit) handOver(ctx context.Context) error {
	return errors.Join(u.folder.BeforeApply(ctx), u.folder.Enter(ctx))
}

// Lend makes plain `terraform` work in each selected stack's folder until Close, and tells lent where that is.
// A stack that cannot be initialised only warns, since that may be what a person came to mend.
func (r *Rollout) Lend(ctx context.Context, lent func(id, dir string)) error {
	return r.schedule(ctx, r.order, func(u *unit) error {
		err := r.readOutputs(ctx, u)
		if err == nil && u.selected {
			inputs, _ := r.inputs(u) // Terraform asks the person for what is missing
			err = r.use(ctx, u, usage{inputs: inputs}, func(s *stack.Stack) error {
				u.leaveUsable(s.Variables())
				return nil
			})
		}
		if err != nil {
			r.Warnf("%s is not initialised: %v", u.ID, err)
		}
		if !u.selected {
			return nil
		}
		defer lent(u.ID, u.folder.Dir)
		return u.handOver(ctx)
	})
}

// runSubstitute runs what takes the place of the stack's apply.
func (r *Rollout) runSubstitute(ctx context.Context, u *unit, s *stack.Stack) error {
	name := u.substitute.Name
	if r.dryRun() {
		// With no plan to go by, all that follows the stack is deferred.
		u.result.Changed, u.result.Note = true, name+" would run, and a dry run cannot tell what it does"
		return nil
	}
	before, err := s.State(ctx)
	if err == nil && before.Empty() {
		err = r.explainEmptyState(u, before)
	}
	if err != nil {
		return err
	}
	u.leaveUsable(s.Variables())
	u.result.Note = "ran " + name
	return r.apply(ctx, u, s, func(ctx context.Context, _ *stack.Planned) (stack.Outcome, error) {
		failure := u.substitute.Run(ctx, s.Shell(), u.Progress)
		after, err := s.State(context.WithoutCancel(ctx))
		outputs, parseErr := u.ParseOutputs(after.OutputsJSON())
		return stack.Outcome{Changed: true, Outputs: outputs, Resources: after.Resources}, errors.Join(failure, err, parseErr)
	})
}
