// Package tracking knows where each stack's state is. It gathers the facts, has locate decide, and acts through state.
//
// A state may not be where its settings say: its address has changed, it was renamed, or it is that of a bootstrap
// stack, which makes its own bucket. Then the stack is planned and applied where the state is, and the state moves
// afterwards.
//
// Most runs read no state of their own: Locate reads only if something speaks of another place, and the plan then
// brings the rest of the facts to CheckPlan.
package tracking

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Target is a stack's configuration, pointed at one place.
type Target struct {
	Config stack.Config
	// Backend is the place's type. NeedsBlock says that the folder must be given a block of that type.
	Backend    string
	NeedsBlock bool
	// HasDefaultLock says that nobody asked for its lock, so the credentials of a plan may not be able to take it.
	HasDefaultLock bool
}

// Opener starts Terraform in a stack's folder, to read or to write its state.
type Opener interface {
	Connect(ctx context.Context, at Target, use func(*stack.Connection) error) error
}

// Stack is the whereabouts of one stack's state.
type Stack struct {
	*deployment.Definition
	stack.Observer
	Opener   Opener
	Selected bool
	// Source names its sources, whatever their refs are.
	Source string
	// Address is where its state belongs. That is known for many stacks that the run has no use for.
	Address terraform.Address
	// Backend is the place of that address. It is nil until Configure.
	Backend *Place
	// Stored is the outline of the state, as the run last saw it.
	Stored terraform.State

	history *History
	module  *tfconfig.Module
	config  stack.Config
	// home is its first source's folder.
	home string
	// outlined is Backend, as far as it was known before the selection.
	outlined *Place
	// seen is when the state was as Stored has it.
	seen time.Time

	whereabouts
}

// whereabouts is what Locate has found.
type whereabouts struct {
	isLocated bool
	facts     locate.Facts
	decision  locate.Decision
	// former is the place of facts.Former, until that is retired.
	former *former
	// here is what was read at Backend, if anything was.
	here terraform.State
	// preview is an empty state that stands in for one whose bucket is yet to be made.
	preview *Place
	// isSettled says that an apply has begun, so the facts are out of date and the decision stands.
	isSettled bool
	// moved says what FinishMove has done.
	moved string
}

// Outline works out the address of a stack that the run may have no use for.
func (s *Stack) Outline(module *tfconfig.Module, env process.Env) {
	// The run that selects it reports a failure.
	if p, err := choosePlace(s.Definition, s.Definition.Backend, module, env); err == nil {
		s.outlined = p
		s.Address = p.Address
	}
}

// Configure chooses the place. home is the folder in which a person may have run the stack by hand.
func (s *Stack) Configure(ctx context.Context, module *tfconfig.Module, config stack.Config, home string) (err error) {
	s.module = module
	s.config = config
	s.home = home
	s.whereabouts = whereabouts{}
	s.Backend, err = s.placeWithState(ctx, s.Definition.Backend)
	if err != nil {
		return err
	}
	s.Secrets.AddCredentials(s.Backend.Settings)
	if err := s.checkAgreement(); err != nil {
		return err
	}
	s.Address = s.Backend.Address
	return s.fitToS3(ctx)
}

// Entry is what the ledger knows of the stack.
func (s *Stack) Entry() ledger.Entry { return s.history.entries[s.ID] }

// See notes the state as it is now.
func (s *Stack) See(found terraform.State) {
	s.Stored = found.Outline()
	s.seen = time.Now()
}

// origin is where the state still is. It is nil if that is where it belongs.
func (s *Stack) origin() *former {
	if s.decision.Action != locate.Move {
		return nil
	}
	return s.former
}

func (s *Stack) currentPlace() *Place {
	if origin := s.origin(); origin != nil {
		return origin.Place
	}
	return cmp.Or(s.preview, s.Backend)
}

// Current is where the state is, once it has been located.
func (s *Stack) Current() Target { return s.at(s.currentPlace()) }

func (s *Stack) at(p *Place) Target {
	target := Target{
		Config:         s.config,
		Backend:        p.Kind,
		NeedsBlock:     !p.isOwn || s.module.Backend == "",
		HasDefaultLock: p.hasDefaultLock,
	}
	config := &target.Config
	config.BackendConfig = p.added
	if target.NeedsBlock {
		config.BackendConfig = p.Settings
	}
	// The data folder only follows: Locate has weighed where it pointed before.
	config.Reconfigure = true
	config.Migrate = false
	if p.isOwn {
		return target
	}
	config.Workspace = p.Workspace
	config.Env = config.Env.Without("TF_CLI_ARGS_init")
	if s.Bootstrap && p.Address.Name == s.bootstrapState() {
		config.DataDir = filepath.Join(config.DataDir, "bootstrap")
	}
	return target
}
