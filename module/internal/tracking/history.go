package tracking

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Occasion is who runs a deployment, and from what.
type Occasion struct {
	Checkout checkout.Checkout
	// Approver and Digest are empty for a run that nobody was asked about.
	Who, Approver, Digest string
	OnlyReads             bool
}

// History is what is known of a deployment's earlier runs. Close it after use.
type History struct {
	stack.Observer
	Occasion
	deployment *deployment.Deployment
	// base holds what all stacks share: the environment and the program.
	base    stack.Config
	folders state.Folders
	stacks  []*Stack
	byID    map[string]*Stack
	// owners holds the id of the stack that has each address.
	owners map[terraform.Address]string

	ledger *ledger.Ledger
	copies copies
	spare  spare
	claims claims
	self   self
	// entries is what the guards go by: the ledger's, as the states have corrected them, and one for each state that
	// only its file in state_dir tells of. Turns only read it.
	entries map[string]ledger.Entry
	// takenBy names, by address, the file of another name that has a state there.
	takenBy map[string]string
	// leftWithResources holds those that may have resources, and that the file does not have. foreign names, for some of them,
	// the other file that has. successors holds the stack that has an id's state now.
	leftWithResources []string
	foreign           map[string]string
	successors        map[string]*Stack
	// moving holds the ids whose entries have an open move.
	moving []string
	// emptied holds the absent ids whose states this run has found empty.
	emptied []string
}

// New reads nothing yet.
func New(d *deployment.Deployment, base stack.Config, occasion Occasion, observer stack.Observer) *History {
	h := &History{Observer: observer, Occasion: occasion, deployment: d, base: base, byID: map[string]*Stack{}}
	h.folders.Secrets = observer.Secrets
	h.spare = spareOf(occasion.Checkout, d.StateDir)
	for _, definition := range d.Stacks {
		s := &Stack{Definition: definition, Observer: observer, history: h, Source: h.sourceOf(definition)}
		h.stacks = append(h.stacks, s)
		h.byID[s.ID] = s
	}
	return h
}

// Stack gives the one with this id.
func (h *History) Stack(id string) *Stack { return h.byID[id] }

// Close removes every temporary file.
func (h *History) Close() error { return h.folders.Close() }

// Read reads the ledger, and works out what has become of the stacks that have left the file.
func (h *History) Read(ctx context.Context) error {
	if err := h.checkStateLasts(); err != nil {
		return err
	}
	h.readCopies(ctx)
	if !h.deployment.Ledger.Off {
		h.addOtherNames(ctx)
		h.addEarlierLedgers(ctx)
	}
	h.entries = h.ledger.Entries()
	h.followAbandonedMoves(ctx)
	h.addStatesOnDisk()
	h.findAbsent(ctx)
	if err := cmp.Or(context.Cause(ctx), h.findSuccessors()); err != nil {
		return err
	}
	h.prepareClaims(ctx)
	return h.checkAgainstUnread()
}

// Entry gives that of any id, and the zero one if there is none.
func (h *History) Entry(id string) ledger.Entry { return h.entries[id] }

// AbsentIDs lists all that the ledger has, and the file has not.
func (h *History) AbsentIDs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.entries)), func(id string) bool {
		return h.byID[id] != nil || h.entries[id].Address == ""
	})
}

// Applies gives the history of applies, newest first. It fails if that may not be whole.
func (h *History) Applies() ([]ledger.Apply, error) {
	if h.deployment.Ledger.Off {
		return nil, errors.New("the history lives with the ledger, and the file turns that off")
	}
	return h.ledger.Applies(), h.copies.unreadable()
}

// Mark says that a sequence of rounds has applied the stack. It is nil if none has.
func (s *Stack) Mark() *ledger.Mark { return s.history.ledger.Entry(s.ID).Mark }

func (h *History) knowsAny() bool {
	for entry := range maps.Values(h.entries) {
		if entry.IsKnown() {
			return true
		}
	}
	return false
}

// wouldKnowOf reports whether the ledger would have an earlier state of the stack. It must lie with the states for that:
// one that only this agent has may have been started after them.
func (h *History) wouldKnowOf(s *Stack) bool {
	if inBackend := h.copies.byStack[s.ID]; inBackend != nil {
		return !inBackend.IsNew()
	}
	return s.Entry().IsKnown() || s.Backend.IsLocal() && !h.copies.onDisk.IsNew()
}

// NoteIfFirstRun serves a word of retire that nothing is known of. If every state would be in the ledger, and that is
// new, there is nothing to retire. The ledger then keeps that, for the runs in which it is no longer new.
func (h *History) NoteIfFirstRun(word string) (isFirstRun bool) {
	for _, s := range h.stacks {
		if s.Backend != nil &&
			(h.wouldKnowOf(s) || h.copies.byStack[s.ID] == nil && !tree.Contains(h.deployment.StateDir, s.Address.Name)) {
			return false
		}
	}
	if h.deployment.Ledger.Off || h.copies.unreadable() != nil {
		return false
	}
	h.ledger.Set(word, ledger.Entry{Address: "none", Gone: true})
	return true
}

// checkStateLasts refuses the default state_dir in a build, whose folder the next build may lack.
func (h *History) checkStateLasts() error {
	d := h.deployment
	isBuild := !slices.Contains([]string{"", "0", "false"}, strings.ToLower(h.base.Env["CI"]))
	if !isBuild || d.NamesStateDir || h.OnlyReads {
		return nil
	}
	for _, s := range h.stacks {
		if s.Selected && s.Backend != nil && s.Backend.IsLocal() && tree.Contains(d.StateDir, s.Address.Name) {
			return s.Node.Errorf("%s would keep its state in %s, and CI is set, so the next build may lack that; "+
				"give it a backend, or set state_dir to a folder that lasts", s.ID, d.StateDir)
		}
	}
	return nil
}

// A path in the ledger starts with one of these where it can, so that it is the same in a checkout that has moved.
func (h *History) roots() [][2]string {
	return [][2]string{{"STATE_DIR/", h.deployment.StateDir + "/"}, {"BASE_PATH/", h.deployment.Base + "/"}}
}

// Portable gives an address as the ledger has it.
func (h *History) Portable(path string) string {
	for _, root := range h.roots() {
		if rest, isWithin := strings.CutPrefix(path, root[1]); isWithin {
			return root[0] + rest
		}
	}
	return path
}

func (h *History) absolute(path string) string {
	for _, root := range h.roots() {
		if rest, isWithin := strings.CutPrefix(path, root[0]); isWithin {
			return root[1] + rest
		}
	}
	return path
}

func (h *History) sourceOf(d *deployment.Definition) string {
	var names []string
	for _, source := range d.DeclaredSources() {
		if source.Git != nil {
			names = append(names, h.Portable(secret.WithoutCredentials(source.Git.URL))+"//"+source.Git.Path)
		} else if source.Module != nil {
			address, _, _ := strings.Cut(source.Module.Source, "?")
			names = append(names, "module "+secret.WithoutCredentials(address))
		} else if source.Dir != "" {
			names = append(names, tree.Relative(h.deployment.Base, source.Dir))
		}
	}
	return strings.Join(names, " + ")
}
