// Package stack is the life of one root module: init, workspace, plan, gate, apply.
package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Config says which root module to run, and how. Relative paths start at Dir.
type Config struct {
	Dir, Binary, DataDir string
	Workspace, StateFile string
	// Label names the project in progress lines. By default that is Dir.
	Label string
	Env   []string

	Variables     map[string]any
	VariableFiles []string
	// FilesOverrideQuietly says that a file is meant to beat Variables, so that is no cause for a warning.
	FilesOverrideQuietly bool

	Init      InitConfig
	Gate      plan.Gate
	Timeouts  Timeouts
	ExtraArgs ExtraArgs

	Targets, Replace         []string
	SkipRefresh, SkipLock    bool
	LockTimeout, Parallelism int
	Color                    bool

	// Destroy is the direction of every plan made or applied.
	Destroy bool
	// DryRun forbids every write to infrastructure, state and workspaces.
	DryRun bool
	// Transient is a folder that will not last, such as a Jenkins workspace. State is refused there.
	Transient string
	// FollowSelection takes the workspace that is selected in the project when none is named.
	FollowSelection bool
	// AfterInit, if it is set, is given the data folder after each init.
	AfterInit func(dataDir string) error
}

// InitConfig is what `init` is given.
type InitConfig struct {
	BackendConfig                 map[string]any
	BackendFiles, PluginDirs      []string
	Reconfigure, Migrate, Upgrade bool
}

// Timeouts bounds each phase. Zero means no bound.
type Timeouts struct{ Init, Plan, Apply, Destroy time.Duration }

// ExtraArgs holds further flags for each command.
type ExtraArgs struct{ Init, Plan, Apply []string }

// Observer hears of a run, and learns its secrets.
type Observer struct {
	Secrets  *secret.Set
	Progress func(line string)
	Warn     func(message string)
}

// Stack is an initialised root module. Close it after use.
type Stack struct {
	config Config
	Observer
	module    *tfconfig.Module
	terraform engine.Program
	inputs    inputs
	// private is a folder that only we can read, for every file that holds a secret.
	private string

	dataLock    *flock.Flock
	initialised bool
	migrated    bool
	// madeLockFile says that the provider versions are our init's choice, not the user's.
	madeLockFile bool
	workspace    string
	// spared says that the workspace does not exist, and that we keep it so.
	spared bool
	// standIn is set while a dry run must keep away from the real backend.
	standIn *standIn
	// cleanups undo what Terraform leaves outside private.
	cleanups []func()
}

// Open checks the configuration, and initialises the module if it needs that.
func Open(ctx context.Context, config Config, observer Observer) (*Stack, error) {
	s := &Stack{config: config, Observer: observer}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stack) open(ctx context.Context) (err error) {
	if s.config.Dir, err = filepath.Abs(s.config.Dir); err != nil {
		return err
	}
	if s.module, err = tfconfig.Load(s.config.Dir); err != nil {
		return fmt.Errorf("reading the project: %w", err)
	}
	if s.module.Files == 0 {
		return fmt.Errorf("%s holds no Terraform configuration (*.tf)", s.config.Dir)
	}
	s.config.DataDir = s.Path(cmp.Or(s.config.DataDir, os.Getenv("TF_DATA_DIR"), defaultDataDir))
	if s.terraform.Path, err = engine.Find(s.config.Binary); err != nil {
		return err
	}
	s.terraform.Dir = s.config.Dir
	s.terraform = s.terraform.With(s.config.Env...).With("TF_IN_AUTOMATION=1")
	// Left to its default, the folder is recorded as a relative path, and a plan can move to another machine.
	if s.hasPrivateDataDir() || os.Getenv("TF_DATA_DIR") != "" {
		s.terraform = s.terraform.With("TF_DATA_DIR=" + s.config.DataDir)
	}
	if s.private, err = os.MkdirTemp("", "tfgate-"); err != nil {
		return fmt.Errorf("making a private folder: %w", err)
	}
	if err := s.prepareInputs(); err != nil {
		return err
	}
	if err := s.addRuleFiles(); err != nil {
		return err
	}
	if err := s.chooseWorkspace(); err != nil {
		return err
	}
	if err := s.ensureInitialised(ctx); err != nil {
		return err
	}
	return s.checkStateWillLast()
}

// Close removes every temporary file, and lets other runs use the project.
func (s *Stack) Close() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
	s.cleanups = nil
	_ = os.RemoveAll(s.private)
	if s.dataLock != nil {
		_ = s.dataLock.Close()
	}
}

// DataDir is Terraform's data folder.
func (s *Stack) DataDir() string { return s.config.DataDir }

// Variables returns the variables that the run sets, directly or by a file.
func (s *Stack) Variables() map[string]any { return maps.Clone(s.inputs.given) }

// Path resolves a path that is relative to the project.
func (s *Stack) Path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.config.Dir, path)
}

// Outcome is what a run did, as far as it got.
type Outcome struct {
	// Plan is nil if there was none.
	Plan    *Planned
	Outputs plan.Outputs
	// Changed says that something was changed or, if nothing was applied, that something would be.
	Changed bool
	// Run is the last command that matters to the user, and Done the operations that it finished.
	Run  engine.Run
	Done []engine.Operation
}

// Converge plans the stack and, if the gate allows, applies that very plan.
func (s *Stack) Converge(ctx context.Context) (Outcome, error) {
	outcome, err := s.Preview(ctx)
	if err != nil || !outcome.Plan.HasChanges {
		return outcome, err
	}
	return s.Apply(ctx, outcome.Plan)
}

// Preview plans the stack and asks the gate.
func (s *Stack) Preview(ctx context.Context) (Outcome, error) {
	planned, err := s.plan(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if err := s.config.Gate.Allow(planned.Plan); err != nil {
		return Outcome{Plan: planned}, err
	}
	return planned.outcome(), nil
}

func (s *Stack) writePrivate(name string, content []byte) (string, error) {
	path := filepath.Join(s.private, name)
	return path, os.WriteFile(path, content, 0o600)
}

// reserve creates a missing file with mode 0600, which Terraform then keeps: its own would be 0644.
// The function that it returns removes the file if Terraform did not write it.
func reserve(path, placeholder string) (release func()) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return func() {}
	}
	defer file.Close()
	written, _ := file.WriteString(placeholder)
	return func() {
		if info, err := os.Stat(path); err == nil && info.Size() == int64(written) {
			_ = os.Remove(path)
		}
	}
}

func (s *Stack) linkPrivate(name, target string) (string, error) {
	path := filepath.Join(s.private, name+filepath.Ext(target))
	return path, os.Symlink(target, path)
}
