package rollout

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// history is what is known of earlier runs.
type history struct {
	ledger *ledger.Ledger
	// entries is what the guards go by: the ledger's, and one for each state that only its file in state_dir tells of.
	entries map[string]ledger.Entry
	// stores holds the backend's copy that each stack's entry belongs in.
	stores map[string]ledger.Store
	// successors holds, for each former id, the stack that has its state now.
	successors map[string]*unit
}

// readHistory reads the copy in state_dir, and the one in each backend that the run uses.
func (r *Rollout) readHistory(ctx context.Context, involved []*unit) error {
	d, h := r.deployment, &r.history
	stores := []ledger.Store{ledger.File(filepath.Join(d.StateDir, d.Name+".ledger.json"))}
	h.stores, h.entries = map[string]ledger.Store{}, map[string]ledger.Entry{}
	if d.Ledger.Off {
		// Rounds must end even so, and this file holds nothing else.
		stores[0] = ledger.File(filepath.Join(d.WorkDir, "work", d.Name, ".rounds.json"))
	}
	byAddress := map[terraform.Address]ledger.Store{}
	for _, u := range involved {
		p := r.ledgerPlace(ctx, u)
		if p == nil {
			continue
		}
		if byAddress[p.address] == nil {
			byAddress[p.address] = r.newStore(u, p)
			stores = append(stores, byAddress[p.address])
		}
		h.stores[u.ID] = byAddress[p.address]
	}
	if h.ledger = ledger.Read(ctx, stores, r.Warn); !d.Ledger.Off {
		h.entries = maps.Clone(h.ledger.Entries())
	}
	r.addStatesOnDisk()
	return cmp.Or(context.Cause(ctx), r.findSuccessors())
}

// ledgerPlace is where the ledger is in the stack's backend, or nil if keys are not derived there.
func (r *Rollout) ledgerPlace(ctx context.Context, u *unit) *place {
	d := r.deployment
	beside := u.Backend.For(ledgerID(d.Name))
	if d.Ledger.Off || u.backend == nil {
		return nil
	}
	kind, settings := d.Ledger.Type, maps.Clone(d.Ledger.Config)
	if key := beside.KeySetting(kind); key != "" && settings[key] == nil {
		settings[key] = beside.Derived(kind)[key]
	}
	if kind == "" {
		kind, settings = u.backend.kind, maps.Clone(u.backend.all)
		key := u.Backend.KeySetting(kind)
		if key == "" || u.backend.address.Name == "" || u.Backend.Type != kind && settings[key] != u.Backend.Derived(kind)[key] {
			return nil
		}
		settings[key] = beside.Derived(kind)[key]
	}
	// Stacks that never run at once need no lock. But all runs share the ledger.
	if kind == "s3" && settings["use_lockfile"] == nil && settings["dynamodb_table"] == nil {
		if release, err := u.config.Release(ctx); err == nil && release.AtLeast("1.10.0") {
			settings["use_lockfile"] = true
		}
	}
	return newPlace(kind, terraform.DefaultWorkspace, settings, u.config.Env)
}

// ledgerLeftBehind is the copy beside a state that has moved, by which an older checkout still goes. It may be nil.
func (r *Rollout) ledgerLeftBehind(u *unit) *place {
	old := u.leftover
	if old == nil || old.kind == local || old.id == "" || r.deployment.Ledger.Off || r.deployment.Ledger.Type != "" {
		return nil
	}
	settings, key := maps.Clone(old.all), stack.KeySetting(old.kind)
	address, _ := settings[key].(string)
	at := strings.LastIndex("/"+address+"/", "/"+old.id+"/")
	if at < 0 {
		return nil
	}
	settings[key] = address[:at] + ledgerID(r.deployment.Name) + address[at+len(old.id):]
	return newPlace(old.kind, terraform.DefaultWorkspace, settings, u.config.Env)
}

// No stack's name has a dot, so none has this id.
func ledgerID(deployment string) string { return "tfgate.ledger." + deployment }

func (r *Rollout) newStore(u *unit, p *place) ledger.Store {
	if p.kind == local {
		return ledger.File(p.address.Name)
	}
	config := r.request.Base
	config.Env, config.BackendConfig, config.Timeouts.Init = u.config.Env, p.all, u.config.Timeouts.Init
	config.Dir = filepath.Join(r.deployment.WorkDir, "work", r.deployment.Name, ".ledger-"+digest.OfValues(p.address)[:12])
	config.Destroy = false
	return &ledger.InBackend{Type: p.kind, Address: p.address.Name, Config: config, Observer: r.Observer}
}

// A path in the ledger starts with one of these where it can, so that it is the same in a checkout that has moved.
func (r *Rollout) roots() [][2]string {
	return [][2]string{{"STATE_DIR/", r.deployment.StateDir + "/"}, {"BASE_PATH/", r.deployment.Base + "/"}}
}

func (r *Rollout) portable(path string) string {
	for _, root := range r.roots() {
		if rest, isWithin := strings.CutPrefix(path, root[1]); isWithin {
			return root[0] + rest
		}
	}
	return path
}

func (r *Rollout) absolute(path string) string {
	for _, root := range r.roots() {
		if rest, isWithin := strings.CutPrefix(path, root[0]); isWithin {
			return root[1] + rest
		}
	}
	return path
}

// sourceOf names a stack's sources, whatever their refs are.
func (r *Rollout) sourceOf(u *unit) string {
	var names []string
	for _, source := range u.Sources {
		if source.Git != nil {
			names = append(names, r.portable(secret.WithoutCredentials(source.Git.URL))+"//"+source.Git.Path)
		} else if source.Dir != "" {
			relative, _ := filepath.Rel(r.deployment.Base, source.Dir) // both are absolute
			names = append(names, relative)
		}
	}
	return strings.Join(names, " + ")
}

// placeOf reaches an entry's state, with the credentials that the stack has now.
func (r *Rollout) placeOf(entry ledger.Entry, u *unit) *place {
	if entry.Backend.Type == local {
		return localFile(r.absolute(entry.Address))
	}
	settings := map[string]any{}
	maps.Copy(settings, entry.Backend.Config)
	if entry.Backend.Type == u.backend.kind {
		public := secret.Public(u.backend.all)
		for key, value := range u.backend.all {
			if _, isPublic := public[key]; !isPublic || digest.OfValues(public[key]) == digest.OfValues(settings[key]) {
				settings[key] = value
			}
		}
	}
	p := newPlace(entry.Backend.Type, entry.Backend.Workspace, settings, u.config.Env)
	if p.address.Name != entry.Address {
		// The environment gave that address, and gives another now.
		if p.kind != "http" {
			return &place{kind: p.kind, address: terraform.Address{Name: entry.Address}}
		}
		p.all["address"], p.address.Name = entry.Address, entry.Address
	}
	return p
}

// formerOrigin is where else the stack's state may be: under its former id, at its former address, or in state_dir.
func (r *Rollout) formerOrigin(u *unit) (*origin, error) {
	entry, isKnown := r.history.entries[u.ID]
	at := func(id string, p *place) *origin {
		if p.address.Name == u.backend.address.Name || u.backend.address.Name == "" {
			return nil
		}
		return &origin{place: p, id: id, pending: "its state would move from " + p.address.Name}
	}
	if entry.Resources > 0 {
		if entry.Address == r.portable(u.backend.address.Name) {
			r.warnOfStateOnDisk(u)
			return nil, nil
		}
		return at(u.ID, r.placeOf(entry, u)), nil
	}
	if id := r.formerID(u); id != "" {
		if former, isKnown := r.history.entries[id]; isKnown {
			return at(id, r.placeOf(former, u)), nil
		}
		p, err := r.derivedPlace(u, id)
		if err != nil {
			return nil, err
		}
		return at(id, p), nil
	}
	for _, path := range r.statesOnDisk(u) {
		if state := readLocalState(path); !isKnown && (state.Resources > 0 || state.Sealed) {
			return at("", localFile(path)), nil
		}
	}
	return nil, nil
}

// derivedPlace is where the stack's settings would put the state of another id.
func (r *Rollout) derivedPlace(u *unit, id string) (*place, error) {
	return choosePlace(u.Definition, u.Backend.For(id), u.module, u.config.Dir, u.config.Env)
}

// checkEmptyState refuses a plan against an empty state that should not be empty.
func (r *Rollout) checkEmptyState(u *unit) error {
	if !u.result.Plan.OnEmptyState() || u.origin != nil && u.origin.pending == "" {
		return nil
	}
	return cmp.Or(r.explainEmptyState(u, u.result.Plan.Stored), r.checkNoWorkspaceByHand(u))
}

func (r *Rollout) explainEmptyState(u *unit, state terraform.State) error {
	entry := r.history.entries[u.ID]
	// A state that was emptied by hand keeps its lineage.
	isAnother := !state.Sealed && (state.Lineage == "" || entry.Lineage != "" && entry.Lineage != state.Lineage)
	switch {
	case entry.Resources == 0:
		if u.config.Migrate && entry.Address == "" && u.origin == nil {
			u.Warnf("init_migrate_state knows of no earlier state, so this plan starts a new one in %s; "+
				"if there is one, run once with the old backend settings on this agent first", u.result.Address)
		}
		return r.checkNoOrphanTwin(u)
	case !isAnother || u.folder != nil && u.folder.Has(stack.ErroredState):
		return nil
	case u.Settings.Reconfigure:
		if entry.Address == r.portable(u.result.Address) {
			u.Warnf("its state in %s is gone, and init_reconfigure starts a new one; nothing tracks its %d resources any more", u.result.Address, entry.Resources)
		}
		return nil
	}
	return inDoubt("there is no state in %s, and the ledger says that the stack had %d resources in %s on %s; "+
		"put the state back, or set init_reconfigure to start a new one", u.result.Address, entry.Resources, r.absolute(entry.Address), entry.Time.Format(time.DateOnly))
}

// Writing the ledger goes on after an interrupt, for this long.
const recordPatience = 2 * time.Minute

// record tells the ledger what a real run has seen. settle says, for a stack, whether later rounds leave it alone.
func (r *Rollout) record(ctx context.Context, settle func(*unit) *ledger.Settled) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
	defer cancel()
	book := r.history.ledger
	for _, u := range r.units {
		if p := r.ledgerLeftBehind(u); p != nil {
			book.Include(ctx, r.newStore(u, p))
		}
	}
	for _, u := range r.units {
		if !u.selected {
			continue
		}
		entry, isKnown := book.Entries()[u.ID]
		if r.deployment.Ledger.Off {
			entry = ledger.Entry{}
		} else if u.seen {
			entry, isKnown = r.recordState(u, entry, isKnown)
		}
		if u.result.Status() == Failed {
			entry.Evidence = nil
		}
		if entry.Settled = nil; settle != nil {
			entry.Settled = settle(u)
		}
		if isKnown || entry.Settled != nil && r.deployment.Ledger.Off {
			book.Set(u.ID, entry)
		}
	}
	for _, id := range r.deployment.Forget {
		r.bury(id)
	}
	book.Write(ctx, func(id string, store ledger.Store) bool {
		_, isFile := store.(ledger.File)
		return isFile || r.history.stores[id] == store
	})
}

func (r *Rollout) recordState(u *unit, last ledger.Entry, isKnown bool) (ledger.Entry, bool) {
	// The move has failed, so the state is where the ledger had it.
	if u.origin != nil {
		if u.origin.id == u.ID {
			last.Resources = u.result.Resources
		}
		return last, isKnown
	}
	entry := ledger.Entry{
		Address: r.portable(u.result.Address), Source: r.sourceOf(u), Needs: u.Needs, FormerIDs: slices.Clone(last.FormerIDs), Resources: u.result.Resources,
		Backend: ledger.Backend{Type: u.backend.kind, Workspace: u.backend.workspace}, Evidence: r.recordToKeep(u, last.Evidence),
	}
	if u.leftover != nil && u.leftover.kind != local {
		entry.MovedFrom = u.leftover.address.Name
	} else if entry.Address == last.Address {
		entry.MovedFrom = last.MovedFrom
	}
	if u.backend.kind != local {
		entry.Backend.Config = r.withoutSecrets(secret.Public(u.backend.all))
	}
	if u.backend.kind == local {
		u.stored = readLocalState(u.result.Address)
		u.stored.Content = nil
	}
	entry.Lineage, entry.Serial = u.stored.Lineage, u.stored.Serial
	if planned := u.result.Plan; planned != nil && planned.Opaque && !r.destroying() {
		entry.Resources = 1 // the backend does not say how many
	}
	for _, name := range u.module.Outputs {
		if _, exists := u.result.Outputs[name]; !exists && u.result.Err == nil && !r.destroying() {
			entry.NullOutputs = append(entry.NullOutputs, name)
		}
	}
	for id, successor := range r.history.successors {
		if successor == u {
			r.bury(id)
			entry.FormerIDs = slices.Concat(entry.FormerIDs, r.history.entries[id].FormerIDs, []string{id})
		}
	}
	slices.Sort(entry.FormerIDs)
	entry.FormerIDs = slices.Compact(entry.FormerIDs)
	return entry, true
}

// withoutSecrets drops the settings that hold a secret which their names do not give away.
func (r *Rollout) withoutSecrets(settings map[string]any) map[string]any {
	var plain map[string]any
	_ = jsonvalue.Convert(settings, &plain) // they came from JSON or HCL
	for _, key := range slices.Collect(maps.Keys(plain)) {
		if r.Secrets.Holds(plain[key]) {
			delete(plain, key)
		}
	}
	return plain
}

// bury records that an id has nothing left to report.
func (r *Rollout) bury(id string) {
	if entry, isKnown := r.history.entries[id]; isKnown && !r.deployment.Ledger.Off {
		entry.Resources, entry.Needs = 0, nil
		r.history.ledger.Set(id, entry)
	}
}
