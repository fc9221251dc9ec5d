package tracking

import (
	"context"
	"maps"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// History is what is known of a deployment's earlier runs. Close it after use.
type History struct {
	stack.Observer
	deployment *deployment.Deployment
	// base holds what all stacks share: the environment and the program.
	base   stack.Config
	reader *stack.StateReader
	stacks []*Stack
	byID   map[string]*Stack

	ledger *ledger.Ledger
	// entries is what the guards go by: the ledger's, and one for each state that only its file in state_dir tells of.
	entries map[string]ledger.Entry
	// stores holds the backend's copy that each stack's entry belongs in.
	stores map[string]ledger.Store
	// successors holds, for each former id, the stack that has its state now.
	successors map[string]*Stack
}

// New reads nothing yet.
func New(d *deployment.Deployment, base stack.Config, observer stack.Observer) *History {
	h := &History{Observer: observer, deployment: d, base: base, byID: map[string]*Stack{}}
	h.reader = &stack.StateReader{Observer: observer}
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
func (h *History) Close() error { return h.reader.Close() }

// Read reads the ledger's copy in state_dir, and the one in each backend that a configured stack uses.
func (h *History) Read(ctx context.Context) error {
	d := h.deployment
	stores := []ledger.Store{ledger.File(filepath.Join(d.StateDir, d.Name+".ledger.json"))}
	if d.Ledger.Off {
		// Rounds must end even so, and this file holds nothing else.
		stores[0] = ledger.File(filepath.Join(d.WorkDir, "work", d.Name, ".rounds.json"))
	}
	h.stores = map[string]ledger.Store{}
	byAddress := map[terraform.Address]ledger.Store{}
	for _, s := range h.stacks {
		p := s.ledgerPlace(ctx)
		if p == nil {
			continue
		}
		if byAddress[p.Address] == nil {
			byAddress[p.Address] = h.newStore(s, p)
			stores = append(stores, byAddress[p.Address])
		}
		h.stores[s.ID] = byAddress[p.Address]
	}
	h.ledger = ledger.Read(ctx, stores, h.Warn)
	h.entries = map[string]ledger.Entry{}
	if !d.Ledger.Off {
		maps.Copy(h.entries, h.ledger.Entries())
	}
	h.addStatesOnDisk()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := h.findSuccessors(); err != nil {
		return err
	}
	return h.checkAgainstUnread()
}

// Mark says that a sequence of rounds has applied the stack. It is nil if none has.
func (s *Stack) Mark() *ledger.Mark { return s.history.ledger.Entries()[s.ID].Mark }

// ledgerPlace is where the ledger is in the stack's backend, or nil if keys are not derived there.
func (s *Stack) ledgerPlace(ctx context.Context) *Place {
	d := s.history.deployment
	if d.Ledger.Off || s.Backend == nil {
		return nil
	}
	wanted := s.Definition.Backend
	beside := wanted.For(ledgerID(d.Name))
	kind := d.Ledger.Type
	settings := maps.Clone(d.Ledger.Config)
	if key := beside.KeySetting(kind); key != "" && settings[key] == nil {
		settings[key] = beside.Derived(kind)[key]
	}
	if kind == "" {
		kind = s.Backend.Kind
		settings = maps.Clone(s.Backend.Settings)
		key := wanted.KeySetting(kind)
		if key == "" || s.Address.Name == "" || wanted.Type != kind && settings[key] != wanted.Derived(kind)[key] {
			return nil
		}
		settings[key] = beside.Derived(kind)[key]
	}
	// Stacks that never run at once need no lock. But all runs share the ledger.
	if kind == "s3" && settings["use_lockfile"] == nil && settings[lockTable] == nil {
		if release, err := s.config.Release(ctx); err == nil && release.AtLeast("1.10.0") {
			settings["use_lockfile"] = true
		}
	}
	return newPlace(kind, terraform.DefaultWorkspace, settings, s.config.Env)
}

// ledgerLeftBehind is the copy beside a state that has moved, by which an older checkout still goes. It may be nil.
func (s *Stack) ledgerLeftBehind() *Place {
	d := s.history.deployment
	old := s.leftover
	if old == nil || old.Kind == local || old.id == "" || d.Ledger.Off || d.Ledger.Type != "" {
		return nil
	}
	settings := maps.Clone(old.Settings)
	key := stack.KeySetting(old.Kind)
	address, _ := settings[key].(string)
	at := strings.LastIndex("/"+address+"/", "/"+old.id+"/")
	if at < 0 {
		return nil
	}
	settings[key] = address[:at] + ledgerID(d.Name) + address[at+len(old.id):]
	return newPlace(old.Kind, terraform.DefaultWorkspace, settings, s.config.Env)
}

// No stack's name has a dot, so none has this id.
func ledgerID(deployment string) string { return "tfgate.ledger." + deployment }

func (h *History) newStore(s *Stack, p *Place) ledger.Store {
	if p.Kind == local {
		return ledger.File(p.Address.Name)
	}
	config := h.base
	config.Env = s.config.Env
	config.BackendConfig = p.Settings
	config.Timeouts.Init = s.config.Timeouts.Init
	config.Dir = filepath.Join(h.deployment.WorkDir, "work", h.deployment.Name, ".ledger-"+digest.OfValues(p.Address)[:12])
	config.Destroy = false
	return &ledger.InBackend{Type: p.Kind, Address: p.Address.Name, Config: config, Observer: h.Observer}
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
	for _, source := range d.Sources {
		if source.Git != nil {
			names = append(names, h.Portable(secret.WithoutCredentials(source.Git.URL))+"//"+source.Git.Path)
		} else if source.Dir != "" {
			names = append(names, tree.Relative(h.deployment.Base, source.Dir))
		}
	}
	return strings.Join(names, " + ")
}
