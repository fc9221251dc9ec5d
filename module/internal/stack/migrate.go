package stack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// migration moves a project's workspaces to its changed backend. Terraform's own -force-copy would overwrite what is
// there, and leave the old states in use. The data folder points at the old backend until the end, so the next run
// finishes a migration that was interrupted.
type migration struct {
	*dataFolder
	from, to backend
	// bare reaches a backend that the configuration has no block for any more.
	bare state.Bare
}

// move is one workspace's.
type move struct {
	locate.Action
	from, to     state.Place
	copied, over terraform.State
}

func (d *dataFolder) migrate(ctx context.Context) (err error) {
	if d.module.Backend == "" && !d.mayRepoint {
		return fmt.Errorf("a dry run cannot preview moving the state of %s to this disk without a block; "+
			`add terraform { backend "local" {} }`, d.config.Dir)
	}
	m := migration{dataFolder: d, bare: d.config.Bare(&state.Folders{Secrets: d.Secrets}, d.config.Dir)}
	defer m.bare.Close()
	if err := m.findBackends(ctx); err != nil {
		return err
	}
	moves, err := m.decideAll(ctx)
	if err != nil {
		return err
	}
	d.last.migrated = len(moves) > 0
	if !d.mayRepoint {
		return m.preview(moves)
	}
	if err := m.carryOut(ctx, moves); err != nil {
		return err
	}
	// With no block, -reconfigure would leave the old record in place.
	if d.module.Backend == "" {
		if err := tree.Remove(filepath.Join(d.config.DataDir, backendRecord)); err != nil {
			return err
		}
	}
	return d.runInit(ctx, d.cli.In(d.workspace.forInit()), "-reconfigure")
}

// findBackends has Terraform work out the new one, by moving an empty state there, which copies nothing.
func (m *migration) findBackends(ctx context.Context) error {
	destination, err := m.newStandIn(m.emptyBackend())
	if err != nil {
		return err
	}
	if err := m.runInit(ctx, destination.on(m.cli.In(m.workspace.forInit())), "-force-copy"); err != nil {
		return err
	}
	m.to, err = readBackend(destination.dir)
	if err != nil {
		return err
	}
	m.from, err = readBackend(m.config.DataDir)
	m.Secrets.AddCredentials(m.from.Config)
	m.from.Hash = m.to.Hash
	return err
}

// decideAll lists the workspaces that have something to do, and refuses all if it refuses any.
func (m *migration) decideAll(ctx context.Context) (moves []move, err error) {
	workspaces, err := m.formerWorkspaces(ctx)
	if err != nil {
		return nil, fmt.Errorf("nothing was moved, since the old backend cannot be read: %w", err)
	}
	store := state.Store{Backend: m}
	for _, workspace := range workspaces {
		step := move{from: m.placeIn(m.from, workspace), to: m.placeIn(m.to, workspace)}
		if step.from.Is(step.to) {
			continue
		}
		facts := locate.Facts{Migrate: true, Former: &locate.Former{}}
		step.copied, facts.Former.Found = store.Look(ctx, step.from)
		step.over, facts.Here = store.Look(ctx, step.to)
		// The data folder has followed the state there, so this is no older checkout.
		facts.KnowsMove = facts.Here.MovedTo == facts.Former.Address
		facts.Consent.Once = facts.KnowsMove
		decision := locate.Decide(facts)
		if decision.Err != nil {
			return nil, decision.Err
		}
		step.Action = decision.Action
		if step.Action != locate.Use {
			moves = append(moves, step)
		}
	}
	return moves, nil
}

// formerWorkspaces adds the one in use, which a listing may leave out.
func (m *migration) formerWorkspaces(ctx context.Context) (names []string, err error) {
	switch from := m.placeIn(m.from, terraform.DefaultWorkspace); {
	case from.IsLocal():
		entries, _ := os.ReadDir(
			m.config.path(m.from.setting("workspace_dir", "terraform.tfstate.d")),
		) // most have none
		names = []string{terraform.DefaultWorkspace}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	default:
		names, err = m.bare.Workspaces(ctx, from)
	}
	if !slices.Contains(names, m.workspace.name) {
		names = append(names, m.workspace.name)
	}
	return names, err
}

func (m *migration) placeIn(b backend, workspace string) state.Place {
	return b.place(m.config.Dir, workspace, m.config.Env)
}

// carryOut retires none until all are copied.
func (m *migration) carryOut(ctx context.Context, moves []move) error {
	store := state.Store{Backend: m}
	for _, step := range moves {
		if step.Action != locate.Move {
			continue
		}
		m.Progress("Moving the state to " + step.to.Address.String())
		if _, err := store.Copy(ctx, step.copied, step.to, step.over); err != nil {
			return fmt.Errorf(
				"the state is safe in %s, but could not move to %s: %w",
				step.from.Address,
				step.to.Address,
				err,
			)
		}
	}
	for _, step := range moves {
		if err := store.Retire(ctx, step.from, step.copied, step.to.Address); err != nil {
			return fmt.Errorf(
				"the state is copied to %s, but %s could not be closed: %w",
				step.to.Address,
				step.from.Address,
				err,
			)
		}
	}
	return nil
}

// preview uses the state where it is now.
func (m *migration) preview(moves []move) (err error) {
	current := m.to
	for _, step := range moves {
		if step.Action == locate.Move && step.from.Workspace == m.workspace.name {
			m.Warn("a real run would first move the state to the new backend; this plan was made against the old one")
			current = m.from
		}
	}
	m.last.standIn, err = m.newStandIn(current)
	return err
}

// backendOf gives the record that leads to a place, as the configuration's block would have it.
func (m *migration) backendOf(at state.Place) backend {
	if at.Is(m.placeIn(m.to, at.Workspace)) {
		return m.to
	}
	return m.from
}

// Pull implements state.Backend. Only the configuration can decrypt a state.
func (m *migration) Pull(ctx context.Context, at state.Place) (terraform.State, error) {
	if b := m.backendOf(at); m.module.Backend != "" || b.isLocal() {
		return m.pullFrom(ctx, b, at.Workspace)
	}
	return m.bare.Pull(ctx, at)
}

// Push implements state.Backend.
func (m *migration) Push(ctx context.Context, at state.Place, pushed terraform.State) error {
	isPlainFile := at.IsLocal() && !m.config.MayEncrypt(m.module)
	if isPlainFile || m.module.Backend == "" && !at.IsLocal() {
		return m.bare.Push(ctx, at, pushed)
	}
	data, err := m.newStandIn(m.backendOf(at))
	if err != nil {
		return err
	}
	path, err := m.private.write("pushed.tfstate", pushed.Content)
	if err != nil {
		return err
	}
	cli := data.on(m.cli).In(at.Workspace)
	if at.Workspace == terraform.DefaultWorkspace {
		cli = cli.In("")
	}
	return cli.PushState(ctx, path, m.flags.lock()...)
}
