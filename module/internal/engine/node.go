package engine

import (
	"context"
	"errors"
	"maps"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// node is a stack in a run. Only its own turn writes to it, and only later turns read it.
type node struct {
	*deployment.Definition
	stack.Observer
	run    *common
	result Result
	// isInvolved is true for a selected stack, and for one whose state the run reads.
	isSelected, isInvolved, isUnconfigured bool
	// isOutlined says that its one folder was read before the selection.
	isOutlined bool

	folder folder
	// These two are nil for a project. Otherwise site is the folder, once the stack is involved.
	site    *site
	tracked *tracking.Stack

	module  *tfconfig.Module
	config  stack.Config
	scripts scripts
	links   links
	// sourceCommits holds the commit of each git source.
	sourceCommits []string
	// saved is what an approved bundle has for it. It may be nil.
	saved *bundle.Files

	// inputs holds the values that it takes from other stacks, and consumed their digest.
	inputs   map[string]any
	consumed string
	// inputsErr says why a stack that is retired has none. They are read before any other stack can take them away.
	inputsErr error
	// isSeen says that a real run has read or changed its state, so the ledger can be told.
	isSeen bool
	// hasApplied says that an apply has changed something, whether or not it got to its end.
	hasApplied bool
	// hasRunAfterApply says that those hooks have succeeded.
	hasRunAfterApply bool
	// built holds the files that before_plan has written.
	built []string
	// evidence is what its plan was made from, and record that with the state which a real run left.
	// Each is nil if there is a doubt.
	evidence *inputs.Evidence
	record   *inputs.Record
	// workspace is a project's, once that has been opened.
	workspace string
}

// destroys gives the direction of its plans.
func (n *node) destroys() bool { return n.run.destroying() || n.Retired && !n.run.ByHand }

func (n *node) isDestroyed() bool { return n.destroys() && n.isSelected && !n.Keep }

func (n *node) reword(message string) string {
	if n.site == nil {
		return message
	}
	return n.site.sources.Reword(message, n.site.dir())
}

func (n *node) close() error {
	if n.site == nil {
		return nil
	}
	return n.site.close()
}

// usage is one use of a stack.
type usage struct {
	inputs map[string]any
	// dryRun is set for a use that changes nothing, even in a real run.
	dryRun bool
	// plans is false for one that only loads a saved plan, or serves a person.
	plans bool
}

// session is a stack that is open in its folder.
type session struct {
	*stack.Stack
	*visit
}

// use opens a stack for step, and again after a failure that the stack's retry covers.
func (n *node) use(ctx context.Context, how usage, step func(session) error) error {
	return n.config.Retry.Do(ctx, n.Observer, func() error {
		earlier := stack.Outcome{}
		if n.result.Applied {
			earlier = n.result.Outcome
			n.result.Done = nil
			n.result.Hosts = nil
		}
		err := n.open(ctx, how, step)
		n.result.Outcome = n.result.After(earlier)
		return err
	})
}

// open opens a stack where its state is, for plans.
func (n *node) open(ctx context.Context, how usage, step func(session) error) error {
	target, err := n.locate(ctx)
	if err != nil {
		return err
	}
	target.Config.DryRun = target.Config.DryRun || how.dryRun
	if target.HasDefaultLock && (target.Config.DryRun || n.run.isSaving) {
		target.Config.Lock = new(false)
	}
	target.Config.Variables = withInputs(target.Config.Variables, how.inputs)
	if n.saved != nil && !how.plans {
		target.Config.PlannedLockFile = n.saved.LockFile
	}
	return n.folder.hold(ctx, target, toPlan, func(v *visit) error {
		if how.plans {
			if err := build(ctx, n, v); err != nil {
				return err
			}
		}
		v.config.Furnishing.MaySee = func(path string) bool {
			found, err := n.folder.survey(ctx, v.config)
			return err == nil && found.set.Sees(tree.Resolved(path)) != inputs.Unseen
		}
		s, err := stack.Open(ctx, v.config, n.Observer)
		if err != nil {
			return err
		}
		defer s.Close()
		n.noteOpened(s.Connection)
		if n.site != nil {
			defer n.keepIfWanted(session{s, v})
		}
		return step(session{s, v})
	})
}

func withInputs(variables, inputs map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, variables)
	maps.Copy(all, inputs)
	return all
}

func (n *node) locate(ctx context.Context) (tracking.Target, error) {
	if n.tracked == nil {
		return tracking.Target{Config: n.config}, nil
	}
	if err := n.site.openCopy(); err != nil {
		return tracking.Target{}, err
	}
	err := n.tracked.Locate(ctx)
	return n.tracked.Current(), err
}

func (n *node) noteOpened(c *stack.Connection) {
	if n.tracked != nil {
		return
	}
	address, _ := c.Address() // the command that follows reports a record that cannot be read
	n.result.Address = address.Name
	n.workspace = c.Workspace()
}

// read connects to a stack where its state is.
func (n *node) read(ctx context.Context, step func(*stack.Connection) error) error {
	target, err := n.locate(ctx)
	if err != nil {
		return err
	}
	return opener{n}.Connect(ctx, target, func(c *stack.Connection) error {
		n.noteOpened(c)
		return step(c)
	})
}

// opener starts Terraform in a folder, for the state alone.
type opener struct{ n *node }

func (o opener) Connect(ctx context.Context, at tracking.Target, use func(*stack.Connection) error) error {
	// A backend's block may use them.
	at.Config.Variables = withInputs(at.Config.Variables, o.n.inputs)
	return o.n.folder.hold(ctx, at, toReachState, func(v *visit) error {
		c, err := stack.Connect(ctx, v.config, o.n.Observer)
		if err != nil {
			return err
		}
		defer c.Close()
		return use(c)
	})
}

// readOutputs takes a stack's outputs from its state.
func (n *node) readOutputs(ctx context.Context) error {
	defer n.guardPassedSecrets()
	if n.tracked != nil && !n.tracked.Backend.IsOnServer() {
		_, err := n.pull(ctx)
		return err
	}
	// On a server, the outputs take fewer rights than the state.
	return n.read(ctx, func(c *stack.Connection) (err error) {
		n.result.Outputs, err = c.Outputs(ctx)
		// A dry run may come before the task that makes the workspace, and a destroy may have purged it.
		mayLackIt := n.tracked != nil || n.run.dryRun() || n.run.destroying()
		if errors.Is(err, stack.ErrNoWorkspace) && mayLackIt {
			return nil
		}
		return err
	})
}

// pull reads a stack's state and takes its outputs, with no provider wherever its settings alone lead to the state.
func (n *node) pull(ctx context.Context) (terraform.State, error) {
	state, err := n.tracked.Read(ctx)
	if err != nil {
		return state, err
	}
	return state, n.takeState(ctx, state, locate.Plan{})
}

// stateReader serves a stack that is open. In its own folder, Terraform would first take each provider's checksum.
func (n *node) stateReader(c *stack.Connection) func(context.Context) (terraform.State, error) {
	if n.tracked.IsReachedBySettings() {
		return n.tracked.Read
	}
	return c.State
}

// readState is pull for a stack that is open.
func (n *node) readState(ctx context.Context, c *stack.Connection, intent locate.Plan) (terraform.State, error) {
	state, err := n.stateReader(c)(ctx)
	if err != nil {
		return state, err
	}
	return state, n.takeState(ctx, state, intent)
}

// takeState refuses one that is not the stack's.
func (n *node) takeState(ctx context.Context, state terraform.State, intent locate.Plan) (err error) {
	if err := n.tracked.Check(ctx, state, intent); err != nil {
		return err
	}
	n.tracked.See(state)
	n.result.Resources = state.Resources
	n.result.Outputs, err = n.ParseOutputs(state.OutputsJSON())
	return err
}
