package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// StatePlace is a backend with all its settings, and a workspace in it.
type StatePlace struct {
	Kind, Workspace string
	Settings        map[string]any
}

// keySettings names the setting that tells apart the states in one backend.
var keySettings = map[string]string{"s3": "key", "azurerm": "key", "gcs": "prefix", "consul": "path"}

// KeySetting is empty for a type of backend that has none.
func KeySetting(kind string) string { return keySettings[kind] }

// StateReader reads states apart from their projects, so it installs and starts no provider.
// States that differ only in their key share one init. It is safe for concurrent use. Close it after use.
type StateReader struct {
	Observer
	mutex    sync.Mutex
	backends map[string]*bareBackend
}

// bareBackend is a project that holds a backend block and nothing else.
type bareBackend struct {
	once    sync.Once
	project *project
	folder  *private
	record  backend
	err     error

	tableOnce sync.Once
	tableErr  error
}

// Close removes every temporary file.
func (r *StateReader) Close() error {
	for _, bare := range r.backends {
		bare.project.private.close()
		bare.folder.close()
	}
	return nil
}

// Read takes the program and the environment from config. A state that was never written is the zero one.
func (r *StateReader) Read(ctx context.Context, config Config, place StatePlace) (terraform.State, error) {
	if place.Kind == terraform.LocalBackend {
		content, err := os.ReadFile(terraform.AddressOf(place.Kind, place.Settings, place.Workspace, nil).Name)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return terraform.ParseState(content), err
	}
	bare := r.backendFor(config, place)
	if bare.once.Do(func() { bare.err = bare.initialise(ctx, config, place) }); bare.err != nil {
		return terraform.State{}, bare.err
	}
	record := bare.record
	if key := KeySetting(place.Kind); place.Settings[key] != nil {
		record.Config = maps.Clone(record.Config)
		record.Config[key] = place.Settings[key]
	}
	data, err := bare.project.newStandIn(record)
	if err != nil {
		return terraform.State{}, err
	}
	return pullWithoutCreating(ctx, data.on(bare.project.cli), place.Workspace)
}

// TryLockTable reaches for the lock table of an s3 backend, and changes nothing: it asks to remove a lock that nobody has.
// So it always fails, and the kind of the failure is the answer.
func (r *StateReader) TryLockTable(ctx context.Context, config Config, place StatePlace) error {
	place.Settings = maps.Clone(place.Settings)
	delete(place.Settings, "use_lockfile")
	bare := r.backendFor(config, place)
	if bare.once.Do(func() { bare.err = bare.initialise(ctx, config, place) }); bare.err != nil {
		return bare.err
	}
	bare.tableOnce.Do(func() { bare.tableErr = bare.project.cli.ForceUnlock(ctx, rand.Text()) })
	return bare.tableErr
}

func pullWithoutCreating(ctx context.Context, cli terraform.CLI, workspace string) (terraform.State, error) {
	if workspace == terraform.DefaultWorkspace {
		return cli.In("").PullState(ctx)
	}
	names, err := cli.In(terraform.DefaultWorkspace).Workspaces(ctx)
	if err != nil || !slices.Contains(names, workspace) {
		return terraform.State{}, err
	}
	return cli.In(workspace).PullState(ctx)
}

func (r *StateReader) backendFor(config Config, place StatePlace) *bareBackend {
	shared := maps.Clone(place.Settings)
	delete(shared, KeySetting(place.Kind))
	key := digest.OfValues(place.Kind, shared, len(place.Settings), config.Binary, config.Env.Without("TF_VAR_", "TF_PLUGIN_CACHE_DIR"))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.backends == nil {
		r.backends = map[string]*bareBackend{}
	}
	if r.backends[key] == nil {
		r.backends[key] = &bareBackend{project: &project{Observer: r.Observer}}
	}
	return r.backends[key]
}

func (b *bareBackend) initialise(ctx context.Context, config Config, place StatePlace) (err error) {
	if b.folder, err = newPrivate(); err != nil {
		return err
	}
	p, inBlock := b.project, map[string]any{}
	p.config = Config{
		Dir: b.folder.dir, Binary: config.Binary, Releases: config.Releases, BackendConfig: place.Settings,
		Env: config.Env.Without("TF_CLI_ARGS", "TF_VAR_", "TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE_DIR"),
	}
	// On S3, init would read the first state for nothing, and fail with it for all the others.
	if place.Kind == "s3" && place.Settings["key"] != nil {
		p.config.BackendConfig = maps.Clone(place.Settings)
		p.config.BackendConfig["key"] = "tfgate.no-state"
	}
	// A cloud block takes no settings from outside.
	if place.Kind == "cloud" {
		inBlock, p.config.BackendConfig = place.Settings, nil
	}
	block, err := tfconfig.BackendBlock(place.Kind, inBlock)
	if err == nil {
		_, err = b.folder.write("main.tf", block)
	}
	if err == nil {
		err = p.load(ctx)
	}
	if err != nil {
		return err
	}
	// Once it has the backend, init looks for the state's providers. In an empty folder that fails at once.
	failure := p.cli.Init(ctx, append(p.backend.flags, "-plugin-dir="+p.private.dir)...)
	if b.record, err = readBackend(p.config.DataDir); err != nil || b.record.Type != place.Kind {
		return errors.Join(failure, err)
	}
	return nil
}

// ReadProject reads the state that plain Terraform would find in a project, and changes nothing there. It says where that is.
func (r *StateReader) ReadProject(ctx context.Context, config Config) (state terraform.State, place string, err error) {
	c, err := newConnection(ctx, config, r.Observer)
	if err != nil {
		c.Close()
		return state, "", err
	}
	defer c.Close()
	isInitialised := pathExists(filepath.Join(c.config.DataDir, backendRecord))
	if c.module.Backend != "" && !isInitialised {
		return state, "", fmt.Errorf("%s has a backend, and is not initialised; run it once, or run init there", c.config.Dir)
	}
	address, err := c.Address()
	if err != nil {
		return state, "", err
	}
	if filepath.IsAbs(address.Name) {
		file := StatePlace{terraform.LocalBackend, terraform.DefaultWorkspace, map[string]any{"path": address.Name}}
		if state, err = r.Read(ctx, config, file); !state.Sealed {
			return state, address.Name, err
		}
	}
	state, err = pullWithoutCreating(ctx, c.cli, c.workspace.name)
	return state, address.Name, err
}

// NeverRan reports whether the project has neither a backend nor a state beside it, and then names its outputs.
func NeverRan(ctx context.Context, config Config) (declared []string, never bool) {
	config, err := config.Located()
	if err != nil || HasDefaultState(config.Dir) {
		return nil, false
	}
	if pathExists(config.DataDir) || config.StateFile != "" || config.namedWorkspace() != "" {
		return nil, false
	}
	module, err := config.LoadModule(ctx)
	if err != nil || module.Files == 0 || module.Backend != "" {
		return nil, false
	}
	return module.Outputs, true
}
