package tracking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// copies is where a deployment's ledger is kept.
type copies struct {
	// onDisk takes every entry. spare, which may be nil, is the same where `git clean` does not reach.
	onDisk, spare *ledger.Copy
	// byStack holds the backend's copy that each configured stack's entry belongs in.
	byStack    map[string]*ledger.Copy
	inBackends []*ledger.Copy
}

const ledgerEnding = ".ledger.json"

// needed lists those that a run must not do without.
func (c copies) needed() []*ledger.Copy { return append([]*ledger.Copy{c.onDisk}, c.inBackends...) }

func (c copies) unreadable() error {
	var failures []error
	for _, one := range c.needed() {
		failures = append(failures, one.Unreadable)
	}
	return errors.Join(failures...)
}

// readCopies reads the one in state_dir, and the one in each backend that a configured stack uses.
func (h *History) readCopies(ctx context.Context) {
	d := h.deployment
	h.folders.Cache = filepath.Join(d.WorkDir, "work", d.Name, ".backends")
	h.copies = copies{byStack: map[string]*ledger.Copy{}}
	if d.Ledger.Off {
		// Rounds and moves must end even so, and this file holds nothing else.
		h.copies.onDisk = &ledger.Copy{Store: ledger.InFile(filepath.Join(d.WorkDir, "work", d.Name, ".rounds.json"))}
		h.ledger = ledger.Read(ctx, h.copies.onDisk)
		return
	}
	h.copies.onDisk = &ledger.Copy{Store: ledger.InFile(filepath.Join(d.StateDir, d.Name+ledgerEnding))}
	h.findCopiesInBackends(ctx)
	all := h.copies.needed()
	if h.spare.dir != "" {
		h.copies.spare = &ledger.Copy{Store: ledger.InFile(filepath.Join(h.spare.dir, d.Name+ledgerEnding))}
		all = append(all, h.copies.spare)
	}
	h.ledger = ledger.Read(ctx, all...)
	for _, one := range h.copies.needed() {
		if one.Unreadable != nil && ctx.Err() == nil {
			h.Warn(one.Unreadable.Error())
		}
	}
}

// findCopiesInBackends gives each the entries of the environments that use it. So it learns where their other stacks
// are, when some have moved there, and nothing of another environment's backend.
func (h *History) findCopiesInBackends(ctx context.Context) {
	byAddress := map[terraform.Address]*ledger.Copy{}
	environments := map[terraform.Address][]string{}
	for _, s := range h.stacks {
		at, hasLedger := s.ledgerPlace(cmp.Or(s.Backend, s.outlined))
		if !hasLedger {
			continue
		}
		environments[at.Address] = append(environments[at.Address], s.Environment)
		if s.Backend == nil {
			continue
		}
		if byAddress[at.Address] == nil {
			byAddress[at.Address] = &ledger.Copy{Store: s.ledgerStore(ctx, at), Takes: func(id string) bool {
				environment, _ := deployment.SplitID(id)
				isLoose := !slices.Contains(h.deployment.Environments, environment)
				return isLoose || slices.Contains(environments[at.Address], environment)
			}}
			h.copies.inBackends = append(h.copies.inBackends, byAddress[at.Address])
		}
		h.copies.byStack[s.ID] = byAddress[at.Address]
	}
}

// ledgerID is no stack's, since no stack's name has a dot.
func ledgerID(deploymentName string) string { return "tfgate.ledger." + deploymentName }

// ledgerPlace is where the ledger is for a stack with this place. It has none in a backend where keys are not derived.
func (s *Stack) ledgerPlace(own *Place) (at state.Place, hasLedger bool) {
	d := s.history.deployment
	wanted := s.Definition.Backend
	beside := wanted.For(ledgerID(d.Name))
	env := s.history.base.Env.With(s.Env...)
	if kind := d.Ledger.Type; kind != "" {
		settings := maps.Clone(d.Ledger.Config)
		if key := beside.KeySetting(kind); key != "" && settings[key] == nil {
			settings[key] = beside.Derived(kind)[key]
		}
		return state.NewPlace(kind, terraform.DefaultWorkspace, settings, env), true
	}
	// A stack that has left the file has the settings of another time.
	if own == nil || own.Address.Name == "" || s.Revival != nil {
		return at, false
	}
	key := wanted.KeySetting(own.Kind)
	if key == "" || wanted.Type != own.Kind && own.Settings[key] != wanted.Derived(own.Kind)[key] {
		return at, false
	}
	settings := maps.Clone(own.Settings)
	settings[key] = beside.Derived(own.Kind)[key]
	return state.NewPlace(own.Kind, terraform.DefaultWorkspace, settings, env), true
}

func (s *Stack) ledgerStore(ctx context.Context, at state.Place) ledger.Store {
	if at.IsLocal() {
		return ledger.InFile(at.Address.Name)
	}
	bare := s.bare()
	bare.Homes = append(bare.Homes, s.history.deployment.Base)
	if at.Kind == "s3" && s.history.deployment.Ledger.Type != "" {
		s.fitLockFile(ctx, at.Settings)
	}
	return &ledger.InBackend{Place: at, Bare: bare}
}

// ownCopies lists those that must have the stack's entry.
func (s *Stack) ownCopies() []*ledger.Copy {
	c := s.history.copies
	if inBackend := c.byStack[s.ID]; inBackend != nil {
		return []*ledger.Copy{c.onDisk, inBackend}
	}
	return []*ledger.Copy{c.onDisk}
}

func (s *Stack) ledgerError() error {
	for _, one := range s.ownCopies() {
		if one.Unreadable != nil {
			return one.Unreadable
		}
	}
	return nil
}

// writeLedger comes before a step that a later run must know of.
func (s *Stack) writeLedger(ctx context.Context) error {
	s.history.writeSpare(ctx)
	err := s.history.ledger.Write(ctx, s.ownCopies()...)
	if terraform.Is(err, terraform.NoLockFile) {
		return fmt.Errorf("%w\n%s", err, terraform.NoLockFileAdvice)
	}
	return err
}

func (h *History) writeSpare(ctx context.Context) {
	if h.copies.spare != nil {
		_ = h.ledger.Write(ctx, h.copies.spare) // the repository may be another user's, or read-only
	}
}
