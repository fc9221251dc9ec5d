package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Connection is an initialised root module, through which its state is read or moved. Close it after use.
type Connection struct {
	*project
	data *dataFolder
	// spared is set once the workspace is known not to exist, and must stay so.
	spared *sparedWorkspace
}

// sparedWorkspace has a stand-in with no state, unless the backend is the local one.
type sparedWorkspace struct{ standIn *standIn }

// Connect initialises the module if it needs that. It never points the data folder at another backend, nor moves a state.
// With no workspace named, it takes the one that is selected in the project.
func Connect(ctx context.Context, config Config, observer Observer) (*Connection, error) {
	c, err := newConnection(ctx, config, observer)
	if err == nil {
		err = c.data.ensure(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func newConnection(ctx context.Context, config Config, observer Observer) (*Connection, error) {
	p := &project{config: config, Observer: observer}
	c := &Connection{project: p, data: &dataFolder{project: p}}
	err := p.load(ctx)
	if err == nil {
		p.workspace, err = chooseWorkspace(p.config, p.module, p.backend.settings)
	}
	return c, err
}

// Close removes every temporary file, and lets other runs use the project.
func (c *Connection) Close() {
	c.private.close()
	if c.data.lock != nil {
		_ = c.data.lock.Close()
	}
}

// Workspace is the name of the workspace in use.
func (c *Connection) Workspace() string { return c.workspace.name }

// DeclaredOutputs names the outputs in the configuration.
func (c *Connection) DeclaredOutputs() []string { return c.module.Outputs }

// inBackend is the CLI for the real backend, and inWorkspace that for commands that use the state.
func (c *Connection) inBackend() terraform.CLI { return c.data.last.standIn.on(c.cli) }

func (c *Connection) inWorkspace() terraform.CLI {
	cli := c.inBackend().In(c.workspace.variable())
	if c.spared != nil {
		return c.spared.standIn.on(cli)
	}
	return cli
}

// recordedBackend is the backend that the commands use.
func (c *Connection) recordedBackend() (backend, error) {
	if standIn := c.data.last.standIn; standIn != nil {
		return standIn.backend, nil
	}
	recorded, err := readBackend(c.config.DataDir)
	c.Secrets.AddCredentials(recorded.Config)
	return recorded, err
}

// Place is where the state is.
func (c *Connection) Place() (state.Place, error) {
	b, err := c.recordedBackend()
	if b.isLocal() && c.config.StateFile != "" {
		return state.InFile(c.config.path(c.config.StateFile)), err
	}
	return b.place(c.config.Dir, c.workspace.name, c.config.Env), err
}

// Address is that of Place.
func (c *Connection) Address() (terraform.Address, error) {
	at, err := c.Place()
	return at.Address, err
}

// localState is the path of the state file, or nothing if the backend is not the local one.
func (c *Connection) localState() (string, error) {
	address, err := c.Address()
	if !filepath.IsAbs(address.Name) {
		return "", err
	}
	return address.Name, err
}

// withInit runs step, and again after an init if Terraform asks for one.
// An init installs the providers in its workspace's state, so ours may need an init of its own.
func (c *Connection) withInit(ctx context.Context, step func() error) error {
	err := step()
	for terraform.Is(err, terraform.InitNeeded) {
		workspace := c.workspace.forInit()
		if last := c.data.last; last.in != "" {
			if exists, _ := c.workspaceExists(ctx); exists && last.in != c.workspace.name {
				workspace = c.workspace.name
			} else if last.wasWhole() {
				return err
			}
		}
		if err := c.data.own(ctx); err != nil {
			return err
		}
		c.spared = nil
		if err := c.data.initialise(ctx, workspace); err != nil {
			return err
		}
		err = step()
	}
	return err
}

func (c *Connection) workspaceExists(ctx context.Context) (bool, error) {
	if c.workspace.isDefault() || c.spared != nil {
		return c.spared == nil, nil
	}
	b, err := c.recordedBackend()
	if err != nil {
		return false, err
	}
	if b.isLocal() {
		return pathExists(c.localWorkspaceDir(b)), nil
	}
	// Without the right to list them, these backends name only the default one, and say nothing.
	names, err := c.inBackend().In(c.workspace.forInit()).Workspaces(ctx)
	_, canBeAsked := terraform.InDefaultWorkspace(b.Type, b.Config, c.workspace.name)
	if isListed := slices.Contains(names, c.workspace.name); isListed || err != nil || !canBeAsked {
		return isListed, err
	}
	found, err := c.pullFrom(ctx, b, c.workspace.name)
	return found.Lineage != "", err
}

func (c *Connection) localWorkspaceDir(b backend) string {
	return c.config.path(filepath.Join(b.setting("workspace_dir", "terraform.tfstate.d"), c.workspace.name))
}

// spareWorkspace keeps the commands that follow from creating the workspace, as even `plan` and `output` would.
func (c *Connection) spareWorkspace(ctx context.Context) error {
	exists, err := c.workspaceExists(ctx)
	if exists || err != nil || c.spared != nil {
		return err
	}
	c.spared = &sparedWorkspace{}
	b, err := c.recordedBackend()
	if err != nil {
		return err
	}
	if b.isLocal() {
		for dir := c.localWorkspaceDir(b); !pathExists(dir); dir = filepath.Dir(dir) {
			c.private.removeLater(dir)
		}
		return nil
	}
	empty := c.emptyBackend()
	empty.Hash = b.Hash
	c.spared.standIn, err = c.newStandIn(empty)
	return err
}

// State reads the state, without creating its workspace. A local one costs no process.
func (c *Connection) State(ctx context.Context) (found terraform.State, err error) {
	err = c.withInit(ctx, func() (err error) {
		found, err = c.stateAsInitialised(ctx)
		return err
	})
	return found, err
}

func (c *Connection) stateAsInitialised(ctx context.Context) (terraform.State, error) {
	local, err := c.localState()
	if err != nil {
		return terraform.State{}, err
	}
	if local != "" {
		// Only Terraform can tell an encrypted one from a damaged one.
		if found, err := state.ReadFile(local); err != nil || !found.Sealed {
			return found, err
		}
	}
	if exists, err := c.workspaceExists(ctx); !exists || err != nil {
		return terraform.State{}, err
	}
	return c.inWorkspace().PullState(ctx)
}

// PushState writes a state to the backend. Terraform refuses to overwrite another state, or a newer one.
func (c *Connection) PushState(ctx context.Context, pushed terraform.State) error {
	path, err := c.private.write("pushed.tfstate", pushed.Content)
	if err != nil {
		return err
	}
	release, err := c.reserveLocalState(ctx)
	if err != nil {
		return err
	}
	defer release()
	return c.withInit(ctx, func() error { return c.inWorkspace().PushState(ctx, path, c.flags.lock()...) })
}

// reserveLocalState gives a new local state the mode 0600, and keeps it out of git.
func (c *Connection) reserveLocalState(ctx context.Context) (release func(), err error) {
	local, err := c.localState()
	if err != nil || local == "" {
		return func() {}, err
	}
	_ = os.MkdirAll(filepath.Dir(local), 0o755) // Terraform reports what stands in the way
	checkout.KeepStatesOut(ctx, c.config.Env, local, "*")
	releaseState := reserve(local, "")
	releaseBackup := c.reserveBackup(local + ".backup")
	return func() {
		releaseState()
		releaseBackup()
	}, nil
}

// ErrNoWorkspace is the answer to reading the outputs of a workspace that does not exist.
var ErrNoWorkspace = errors.New("there is no such workspace")

// Outputs reads the outputs that are in the state now. On a server that takes fewer rights than reading the state.
func (c *Connection) Outputs(ctx context.Context) (outputs plan.Outputs, err error) {
	err = c.withInit(ctx, func() error {
		exists, err := c.workspaceExists(ctx)
		if err != nil {
			return err
		}
		if !exists {
			return fmt.Errorf("reading the outputs of workspace %q: %w", c.workspace.name, ErrNoWorkspace)
		}
		outputs, err = c.readOutputs(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	movedTo, _ := outputs[terraform.MovedOutput].Value.(string)
	if movedTo == "" && len(outputs) > 0 {
		return outputs, nil
	}
	return outputs, c.checkState(terraform.State{MovedTo: movedTo}, locate.Plan{})
}

func (c *Connection) readOutputs(ctx context.Context) (plan.Outputs, error) {
	encoded, err := c.inWorkspace().Output(ctx, c.flags.state()...)
	if err != nil {
		return nil, err
	}
	return c.ParseOutputs(encoded)
}

// ParseOutputs reads outputs, and learns the sensitive ones.
func (o Observer) ParseOutputs(encoded string) (plan.Outputs, error) {
	outputs, err := plan.ParseOutputs(encoded)
	o.learnOutputs(outputs)
	return outputs, err
}

func (o Observer) learnOutputs(outputs plan.Outputs) {
	for _, name := range outputs.Sensitive() {
		if !outputs[name].Stub {
			o.Secrets.Add(outputs[name].Value)
		}
	}
}

// PurgeWorkspace deletes the workspace, unless it is the default one, and reports whether there was one to delete.
func (c *Connection) PurgeWorkspace(ctx context.Context) (bool, error) {
	if c.workspace.isDefault() {
		return false, nil
	}
	exists, err := c.workspaceExists(ctx)
	if !exists || err != nil || c.config.DryRun {
		return exists, err
	}
	if err := c.inBackend().DeleteWorkspace(ctx, c.workspace.name, c.flags.lock()...); err != nil {
		return false, err
	}
	if SelectedWorkspace(c.config.DataDir) == c.workspace.name {
		return true, os.Remove(c.config.selectionFile())
	}
	return true, nil
}

// reserveBackup sets the mode afterwards where a fileset would find the file, since the plan has not seen it.
func (c *Connection) reserveBackup(path string) (release func()) {
	if maySee := c.config.Furnishing.MaySee; maySee != nil && !pathExists(path) && maySee(path) {
		return func() { _ = os.Chmod(path, 0o600) } // a first apply writes none
	}
	return reserve(path, "")
}
