package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Folders holds one for each backend, with its block and nothing else, so no provider is installed or started.
// States that differ only in their key share one init. It is safe for concurrent use. Close it after use.
type Folders struct {
	Secrets *secret.Set
	// Cache, if it is set, is a folder in which the result of each init is kept for later runs.
	Cache string

	mutex sync.Mutex
	byKey map[string]*folder
	all   []*folder
}

// Close removes every temporary file.
func (f *Folders) Close() error {
	for _, made := range f.all {
		_ = os.RemoveAll(made.dir)
	}
	return nil
}

// Bare is a Backend that reaches states by their settings alone, with one stack's program and credentials.
type Bare struct {
	*Folders
	Binary string
	Env    process.Env
	// Homes holds the folders in which the stack's own relative paths may start.
	Homes                    []string
	LockTimeout, InitTimeout time.Duration
}

type folder struct {
	once    sync.Once
	dir     string
	program process.Program
	record  initRecord
	err     error

	tableOnce sync.Once
	tableErr  error
}

// recordFile is where Terraform records the backend of a data folder.
const recordFile = "terraform.tfstate"

// initRecord is that file. Inputs is ours, and covers what the init was given.
type initRecord struct {
	Version int `json:"version"`
	Backend struct {
		Type   string         `json:"type"`
		Config map[string]any `json:"config"`
		Hash   json.Number    `json:"hash"`
	} `json:"backend"`
	Inputs string `json:"tfgate_inputs,omitempty"`
}

func readInitRecord(path string) (record initRecord) {
	content, _ := os.ReadFile(path) // a record that is missing or damaged has no type
	_ = jsonvalue.Decode(content, &record)
	return record
}

func (r initRecord) write(path string) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600)
}

// Pull implements Backend.
func (b Bare) Pull(ctx context.Context, at Place) (terraform.State, error) {
	if at.IsLocal() {
		return ReadFile(at.Address.Name)
	}
	if _, needsNoListing := terraform.InDefaultWorkspace(at.Kind, at.Settings, at.Workspace); !needsNoListing {
		names, err := b.Workspaces(ctx, at)
		if err != nil || !slices.Contains(names, at.Workspace) {
			return terraform.State{}, err
		}
	}
	tool, _, err := b.open(ctx, at)
	if err != nil {
		return terraform.State{}, err
	}
	return tool.PullState(ctx)
}

// Push implements Backend.
func (b Bare) Push(ctx context.Context, at Place, state terraform.State) error {
	if at.IsLocal() {
		return pushFile(at.Address.Name, state)
	}
	tool, dataDir, err := b.open(ctx, at)
	if err != nil {
		return err
	}
	path := filepath.Join(dataDir, "pushed.tfstate")
	if err := os.WriteFile(path, state.Content, 0o600); err != nil {
		return err
	}
	return tool.PushState(ctx, path, b.LockTimeout)
}

// Workspaces lists those of a place's backend, as far as the credentials may.
func (b Bare) Workspaces(ctx context.Context, at Place) ([]string, error) {
	at.Workspace = terraform.DefaultWorkspace
	tool, _, err := b.open(ctx, at)
	if err != nil {
		return nil, err
	}
	return tool.Workspaces(ctx)
}

// ForceUnlock removes the lock that has this id.
func (b Bare) ForceUnlock(ctx context.Context, at Place, id string) error {
	tool, _, err := b.open(ctx, at)
	if err != nil {
		return err
	}
	return tool.ForceUnlock(ctx, id)
}

// TryLockTable reaches for the lock table of an s3 backend, and changes nothing: it asks to remove a lock that nobody
// has. So it always fails, and the kind of the failure is the answer.
func (b Bare) TryLockTable(ctx context.Context, at Place) error {
	at.Settings = maps.Clone(at.Settings)
	delete(at.Settings, terraform.LockFileSetting)
	shared := b.folderFor(ctx, at)
	shared.tableOnce.Do(func() { shared.tableErr = b.ForceUnlock(ctx, at, rand.Text()) })
	return shared.tableErr
}

// open gives the program with a data folder of its own, which points at the place.
func (b Bare) open(ctx context.Context, at Place) (tool terraform.Bare, dataDir string, err error) {
	shared := b.folderFor(ctx, at)
	if shared.err != nil {
		return tool, "", shared.err
	}
	dataDir, err = os.MkdirTemp(shared.dir, "data-")
	if err != nil {
		return tool, "", err
	}
	settings, isInDefault := terraform.InDefaultWorkspace(at.Kind, at.Settings, at.Workspace)
	record := shared.record
	if key := terraform.KeySetting(at.Kind); settings[key] != nil {
		record.Backend.Config = maps.Clone(record.Backend.Config)
		record.Backend.Config[key] = settings[key]
	}
	err = record.write(filepath.Join(dataDir, recordFile))
	if err == nil && !isInDefault {
		err = os.WriteFile(filepath.Join(dataDir, "environment"), []byte(at.Workspace), 0o600)
	}
	return terraform.Bare(shared.program.With("TF_DATA_DIR=" + dataDir)), dataDir, err
}

func (b Bare) folderFor(ctx context.Context, at Place) *folder {
	settings := withAbsoluteFiles(tfconfig.ParseBackendSettings(at.Settings), b.Homes)
	// A stack's own flags could point the folder at another state.
	env := b.Env.Without("TF_CLI_ARGS", "TF_VAR_", "TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE_DIR")
	env = envWithAbsoluteFiles(env, b.Homes)
	common := maps.Clone(settings)
	delete(common, terraform.KeySetting(at.Kind))
	versions := versionFiles(b.Homes)
	inputs := digest.OfValues(at.Kind, common, len(settings), b.Binary, versions)

	b.mutex.Lock()
	if b.byKey == nil {
		b.byKey = map[string]*folder{}
	}
	key := digest.OfValues(inputs, env)
	if b.byKey[key] == nil {
		b.byKey[key] = &folder{}
		b.all = append(b.all, b.byKey[key])
	}
	shared := b.byKey[key]
	b.mutex.Unlock()

	shared.once.Do(func() {
		b.Secrets.AddCredentials(settings)
		b.Secrets.AddEnvironment(env)
		at.Settings = settings
		shared.err = shared.create(b.Binary, env, at, versions)
		if shared.err == nil {
			shared.err = b.initialise(ctx, shared, at, inputs)
		}
		// A bootstrap stack may make the bucket later in the run.
		if terraform.Is(shared.err, terraform.BucketMissing) {
			b.mutex.Lock()
			defer b.mutex.Unlock()
			delete(b.byKey, key)
		}
	})
	return shared
}

func (f *folder) create(binary string, env process.Env, at Place, files map[string][]byte) error {
	path, err := terraform.Find(binary, env)
	if err != nil {
		return err
	}
	f.dir, err = os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	f.program = process.Program{Path: path, Dir: f.dir, Env: env}
	var inBlock map[string]any
	// A cloud block takes no settings from outside.
	if at.Kind == "cloud" {
		inBlock = at.Settings
	}
	files["main.tf"], err = tfconfig.BackendBlock(at.Kind, inBlock)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(f.dir, name), content, 0o600))
	}
	return err
}

func (b Bare) initialise(ctx context.Context, f *folder, at Place, inputs string) error {
	inputs = digest.OfValues(inputs, terraform.Stamp(f.program.Path))
	public := secret.Public(at.Settings)
	delete(public, terraform.KeySetting(at.Kind))
	kept := filepath.Join(b.Cache, digest.Short(digest.OfValues(at.Kind, public))+".json")
	// The record has every setting in it.
	isKept := b.Cache != "" && !b.Secrets.Holds(at.Settings)
	if isKept {
		f.record = readInitRecord(kept)
	}
	if f.record.Inputs == inputs {
		return nil
	}
	ctx, cancel := process.WithTimeout(ctx, "init", b.InitTimeout)
	defer cancel()
	if err := f.runInit(ctx, at); err != nil {
		return err
	}
	f.record.Inputs = inputs
	if isKept && os.MkdirAll(b.Cache, 0o700) == nil {
		_ = f.record.write(kept) // without it, the next run has one more init
	}
	return nil
}

// runInit does without terraform-exec, which would run `version` first.
func (f *folder) runInit(ctx context.Context, at Place) error {
	settings := maps.Clone(at.Settings)
	// On S3, init would read the first state for nothing, and fail with it for all the others.
	if at.Kind == "s3" && settings["key"] != nil {
		settings["key"] = "tfgate.no-state"
	}
	// Once it has the backend, init looks for the state's providers. In a folder that has none, that fails at once.
	flags := []string{"-plugin-dir=" + f.dir}
	if at.Kind != "cloud" && len(settings) > 0 {
		content, err := tfconfig.BackendSettingsFile(settings)
		if err != nil {
			return fmt.Errorf("backend: %w", err)
		}
		if err := os.WriteFile(filepath.Join(f.dir, "backend.hcl"), content, 0o600); err != nil {
			return err
		}
		flags = append(flags, "-backend-config=backend.hcl")
	}
	cli := terraform.CLI{Program: f.program, Warn: func(string) {}} // its warnings would repeat those of the stacks
	failure := cli.Init(ctx, flags...)
	f.record = readInitRecord(filepath.Join(f.dir, ".terraform", recordFile))
	if f.record.Backend.Type != at.Kind {
		return errors.Join(failure, fmt.Errorf("the %s backend could not be initialised", at.Kind))
	}
	return nil
}
