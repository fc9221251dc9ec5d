package rollout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// A stack's state may not be where its settings say: its address has changed, it was renamed, or it is a bootstrap stack
// that makes its own bucket. Then it is planned and applied where the state is, at its origin, and the state moves afterwards.
// Each run reads where it stands from those two places, so an interrupt at any point loses nothing.

// whereabouts is where a stack's state is.
type whereabouts struct {
	// backend is where it belongs. That is nil for a stack that is skipped.
	backend *place
	// address is that of backend, and is known for many stacks that the run has no use for.
	address terraform.Address
	located bool
	// origin is where it still is, and leftover an old copy that is still to be retired.
	origin, leftover *origin
	// accountedFor says that the data folder may be pointed at backend, whatever it pointed at before.
	accountedFor bool
	// bucketMissing is set for a bootstrap stack that has yet to make it.
	bucketMissing bool
	// stored is the outline of the state, as the run last saw it.
	stored terraform.State
	// seen says that a real run has read or changed the state, so the ledger can be told.
	seen bool
}

type origin struct {
	*place
	// id is the one that the ledger has the state under. It is empty for a state that only its file tells of.
	id string
	// pending says what a real run would do. It is empty for an origin that only serves a preview.
	pending string
	dataDir string
}

// errStateInDoubt is in every refusal that only the user's word on a state can lift.
var errStateInDoubt = errors.New("the state is in doubt")

func inDoubt(format string, args ...any) error {
	return reworded{errStateInDoubt, fmt.Sprintf(format, args...)}
}

func (w *whereabouts) current() *place {
	if w.origin != nil {
		return w.origin.place
	}
	return w.backend
}

func readLocalState(path string) terraform.State {
	content, _ := os.ReadFile(path) // a missing state is an empty one
	return terraform.ParseState(content)
}

func (u *unit) stateAt(ctx context.Context, p *place) (state terraform.State, err error) {
	if p.kind == local && p.address.Name != "" {
		if state = readLocalState(p.address.Name); !state.Sealed {
			return state, nil
		}
	}
	config, err := u.pointAt(p)
	if err != nil {
		return state, err
	}
	err = u.connect(ctx, config, func(c *stack.Connection) (err error) {
		state, err = c.State(ctx)
		return err
	})
	return state, err
}

// locate settles where the state is. For a stack that the ledger has at its address, that costs nothing.
func (r *Rollout) locate(ctx context.Context, u *unit) error {
	if u.located {
		return nil
	}
	entry, isKnown := r.history.entries[u.ID]
	u.accountedFor = isKnown && entry.Address == r.portable(u.backend.address.Name) || u.stateHasFollowed()
	former, err := r.formerOrigin(u)
	if err == nil && former != nil {
		u.accountedFor = true
		err = r.compare(ctx, u, former)
	}
	if err == nil && u.origin == nil && u.Bootstrap && u.backend.kind != local {
		err = u.locateBootstrap(ctx)
	}
	u.located = err == nil
	return err
}

// stateHasFollowed reports whether the data folder's state is the same one still: only the way to reach it has changed,
// or a local one has a new path and leaves nothing behind, as when a checkout is moved.
func (u *unit) stateHasFollowed() bool {
	kind, settings := stack.RecordedBackend(filepath.Join(u.folder.Dir, u.config.DataDir))
	if kind != local && kind == u.backend.kind && u.backend.address.Name != "" {
		return terraform.AddressOf(kind, settings, u.backend.workspace, u.config.Env) == u.backend.address
	}
	if kind != local || u.backend.kind != local || u.backend.address.Name == "" {
		return false
	}
	before, now := readLocalState(terraform.AddressOf(local, settings, u.backend.workspace, nil).Name), readLocalState(u.backend.address.Name)
	return before.Empty() || !now.Empty() && now.Continues(before)
}

// compare decides between the former place and the present one, or leaves that to the user.
func (r *Rollout) compare(ctx context.Context, u *unit, former *origin) error {
	now, err := u.stateAt(ctx, u.backend)
	if err != nil && (!u.Bootstrap || !terraform.Is(err, terraform.BucketMissing)) {
		return err
	}
	entry, renamed := r.history.entries[former.id], former.id != "" && former.id != u.ID
	moves := renamed || u.config.Migrate
	from, to := former.address.Name, u.backend.address.Name
	if !moves && u.config.Reconfigure {
		if now.Empty() {
			u.Warnf("init_reconfigure starts a new state in %s, and nothing tracks the resources in %s any more", to, from)
		}
		return nil
	}
	if !moves && entry.MovedFrom == to {
		return inDoubt("its state was moved from %s to %s, and this file still names the first; update the checkout, or move it back with init_migrate_state", to, from)
	}
	choose := fmt.Errorf("its state is in %s, and its settings now say %s; %w", from, to, stack.ErrBackendChanged)
	if !now.Empty() && entry.Lineage == now.Lineage && now.Serial > entry.Serial && !moves {
		return nil // somebody has moved it, and worked on it since
	}
	if now.Empty() && !moves {
		return choose
	}
	before, err := u.stateAt(ctx, former.place)
	switch {
	case err != nil && !moves:
		return choose
	case err != nil:
		return fmt.Errorf("reading its state in %s: %w", from, err)
	case now.Empty() && before.Empty() && entry.Resources > 0:
		return inDoubt("the ledger has its state in %s, and there is none to move; put it back, or start a new one with %s", from, wayOut(former.id, u.ID))
	case now.Empty() && !before.Empty():
		u.origin = former
	case before.Empty() || now.Continues(before):
		u.leftover = former
	// tfgate 1.0 left the old file behind when it moved a state, or was told to start anew.
	case former.id == "":
		u.Warnf("there is another state of it in %s, which is not used; move that file away once nothing in it is needed", from)
	case moves:
		return inDoubt("%s already has state, so that in %s was not moved; choose an empty destination, or use that state as it is with %s",
			to, from, wayOut(former.id, u.ID))
	default:
		return choose
	}
	return nil
}

func wayOut(formerID, id string) string {
	if formerID != id {
		return fmt.Sprintf("forget: [%s] in place of moved_from", formerID)
	}
	return "init_reconfigure"
}

func (u *unit) bootstrapState() string { return filepath.Join(u.Backend.LocalDir, "bootstrap.tfstate") }

func (u *unit) locateBootstrap(ctx context.Context) error {
	start := &origin{
		place:   localFile(u.bootstrapState()),
		pending: "starts on local state, and then moves into its backend", dataDir: filepath.Join(".terraform", "bootstrap"),
	}
	now, err := u.stateAt(ctx, u.backend)
	// Any other failure to reach the backend must stop the run: the state may well be there.
	switch u.bucketMissing = terraform.Is(err, terraform.BucketMissing); {
	case err != nil && !u.bucketMissing:
		return err
	case !u.bucketMissing && readLocalState(start.address.Name).Content == nil:
		return nil
	case now.Empty():
		u.origin = start
		return nil
	}
	before, err := u.stateAt(ctx, start.place)
	if err == nil && !now.Continues(before) {
		err = fmt.Errorf("the backend and %s hold different states of this stack; keep the right one, and move the other away", start.address.Name)
	}
	u.leftover = start
	return err
}

// finishMove copies the state from its origin, and retires the old copy once the backend is sure to have it.
func (r *Rollout) finishMove(ctx context.Context, u *unit) error {
	if from := u.origin; from != nil {
		u.result.Changed, u.result.Note = true, "its state was moved from "+from.address.Name
		if err := u.copyState(ctx, from.place); err != nil {
			return fmt.Errorf("the state is safe in %s, but could not move to %s: %w", from.address.Name, u.backend.address.Name, err)
		}
		u.origin, u.leftover = nil, from
	}
	old := u.leftover
	switch {
	case old == nil:
		return nil
	case old.kind == local:
		if err := os.Rename(old.address.Name, old.address.Name+".moved"); !errors.Is(err, os.ErrNotExist) {
			return err
		}
	// A new stack may take the old id, and must not find these resources under it.
	case old.id != u.ID:
		return u.emptyState(ctx, old.place)
	}
	return nil
}

func (u *unit) copyState(ctx context.Context, from *place) error {
	state, err := u.stateAt(ctx, from)
	if err != nil {
		return err
	}
	config, err := u.pointAt(u.backend)
	if err != nil {
		return err
	}
	s, err := stack.Open(ctx, config, u.Observer)
	if err != nil {
		return err
	}
	defer s.Close()
	now, err := s.State(ctx)
	if err == nil && now.Empty() && state.Content != nil {
		u.Progress("Moving the state to " + u.backend.address.Name)
		if err = s.PushState(ctx, state); err == nil {
			now, err = s.State(ctx)
		}
	}
	if err == nil && !now.Continues(state) {
		err = errors.New("there is another state there")
	}
	u.stored.Lineage, u.stored.Serial = now.Lineage, now.Serial
	return err
}

func (u *unit) emptyState(ctx context.Context, p *place) error {
	config, err := u.pointAt(p)
	if err != nil {
		return err
	}
	err = u.connect(ctx, config, func(c *stack.Connection) error {
		state, err := c.State(ctx)
		if err != nil || state.Empty() {
			return err
		}
		return c.PushState(ctx, state.Next(rand.Text(), nil))
	})
	_, restoreErr := u.pointAt(u.backend)
	return cmp.Or(err, restoreErr)
}
