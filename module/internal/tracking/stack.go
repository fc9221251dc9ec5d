// Package tracking knows where each stack's state is, and guards it with the ledger.
//
// A state may not be where its settings say: its address has changed, it was renamed, or it is that of a bootstrap
// stack, which makes its own bucket. Then the stack is planned and applied where the state is, at its origin, and the
// state moves afterwards. Each run reads where it stands from those two places, so an interrupt loses nothing.
package tracking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Target is a stack's configuration, pointed at one place.
type Target struct {
	Config stack.Config
	// Backend is the place's type. NeedsBlock says that the folder must be given a block of that type.
	Backend    string
	NeedsBlock bool
}

// Opener starts Terraform in a stack's folder, to read or to write its state.
type Opener interface {
	Connect(ctx context.Context, at Target, use func(*stack.Connection) error) error
	Open(ctx context.Context, at Target, use func(*stack.Stack) error) error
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

	isLocated bool
	// origin is where the state still is, and leftover an old copy that is still to be retired.
	origin, leftover *origin
	// isAccountedFor says that the data folder may be pointed at Backend, whatever it pointed at before.
	isAccountedFor bool
	// lacksBucket is set for a bootstrap stack that has yet to make it.
	lacksBucket bool
	// reported is the address that Terraform has worked out, where nobody else can.
	reported string
}

type origin struct {
	*Place
	// id is the one that the ledger has the state under. It is empty for a state that only its file tells of.
	id string
	// pending says what a real run would do. It is empty for an origin that only serves a preview.
	pending string
	// dataDir is a folder of its own, within the stack's data folder.
	dataDir string
}

// ErrInDoubt is in every refusal that only the user's word on a state can lift.
var ErrInDoubt = errors.New("the state is in doubt")

type doubt string

func (d doubt) Error() string { return string(d) }
func (doubt) Unwrap() error   { return ErrInDoubt }

func inDoubt(format string, args ...any) error { return doubt(fmt.Sprintf(format, args...)) }

// Outline works out the address of a stack that the run may have no use for.
func (s *Stack) Outline(module *tfconfig.Module, env process.Env) {
	// The run that selects it reports a failure.
	if p, err := choosePlace(s.Definition, s.Definition.Backend, module, env); err == nil {
		s.Address = p.Address
	}
}

// Configure chooses the place. home is the folder in which a person may have run the stack by hand.
func (s *Stack) Configure(ctx context.Context, module *tfconfig.Module, config stack.Config, home string) (err error) {
	s.module = module
	s.config = config
	s.home = home
	s.Backend, err = s.placeWithState(ctx, s.Definition.Backend)
	if err != nil {
		return err
	}
	s.Address = s.Backend.Address
	for _, dispute := range s.Backend.disputes {
		s.Warn(dispute)
	}
	s.Secrets.AddCredentials(s.Backend.Settings)
	if wanted := cmp.Or(s.Definition.Backend.Type, local); wanted != s.Backend.Kind && wanted != local {
		s.history.Warnf("%s has a %s backend of its own, so the deployment's %s backend is not used for it",
			s.ID, s.Backend.Kind, wanted)
	}
	if err := s.checkNoStateByHand(); err != nil {
		return err
	}
	return s.fitToS3(ctx)
}

// Entry is what the ledger knows of the stack.
func (s *Stack) Entry() ledger.Entry { return s.history.entries[s.ID] }

// Where says where the state belongs, for people.
func (s *Stack) Where() string { return cmp.Or(s.Address.Name, s.reported) }

// NoteAddress serves a backend whose address only Terraform can work out.
func (s *Stack) NoteAddress(c *stack.Connection) {
	if s.Address.Name == "" && s.origin == nil {
		address, _ := c.Address() // the command that follows reports a record that cannot be read
		s.reported = address.Name
	}
}

// PendingMove says what a real run would do to the state. It is empty if that is where it belongs.
func (s *Stack) PendingMove() string {
	if s.origin == nil {
		return ""
	}
	return s.origin.pending
}

// Current is where the state is, once it has been located.
func (s *Stack) Current() Target {
	if s.origin != nil {
		return s.at(s.origin.Place)
	}
	return s.at(s.Backend)
}

func (s *Stack) at(p *Place) Target {
	target := Target{Config: s.config, Backend: p.Kind, NeedsBlock: p != s.Backend || s.module.Backend == ""}
	config := &target.Config
	config.BackendConfig = p.added
	if target.NeedsBlock {
		config.BackendConfig = p.Settings
	}
	if p != s.Backend || s.isAccountedFor {
		config.Reconfigure = true
		config.Migrate = false
	}
	if p == s.Backend {
		return target
	}
	config.Workspace = p.Workspace
	config.Env = config.Env.Without("TF_CLI_ARGS_init")
	if s.origin != nil {
		config.DataDir = filepath.Join(config.DataDir, s.origin.dataDir)
	}
	return target
}
