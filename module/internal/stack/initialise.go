package stack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

const (
	defaultDataDir = ".terraform"
	// backendRecord is where Terraform records the backend of a data folder.
	backendRecord = "terraform.tfstate"
	// LockFile pins a project's providers.
	LockFile = ".terraform.lock.hcl"
)

// What Terraform says when it needs `init`.
var initNeeded = []string{
	"Backend initialization required", "Backend reinitialization required", "initialization required: please run",
	"Module not installed", "Module source has changed", "Module version requirements have changed",
	"Inconsistent dependency lock file", "Required plugins are not installed", "Could not load plugin",
	"Failed to load plugin schemas", "there is no package for", "does not match any of the checksums recorded",
	`Please run "terraform init"`, "Provider requirements cannot be satisfied",
}

// What `init` says when the backend is not the one that it recorded.
var backendChanged = []string{
	"Backend configuration changed", "Backend initialization required", "state migration", "input is disabled",
	"Error asking for confirmation",
}

func (s *Stack) hasPrivateDataDir() bool { return s.config.DataDir != s.Path(defaultDataDir) }

// ensureInitialised returns with a lock on the data folder, held until Close, so that no other run can point it
// at another backend meanwhile. Runs that need no init share the lock.
func (s *Stack) ensureInitialised(ctx context.Context) error {
	if err := os.MkdirAll(s.config.DataDir, 0o755); err != nil {
		return fmt.Errorf("making Terraform's data folder: %w; set data_dir to a folder that can be written", err)
	}
	s.dataLock = filelock.New(filepath.Join(s.config.DataDir, "tfgate.lock"))
	for {
		if err := filelock.Share(ctx, s.dataLock, s.sayWaiting); err != nil {
			return fmt.Errorf("%w; set data_dir to a folder that can be written", err)
		}
		if !s.needsInit() {
			return nil
		}
		if err := filelock.Own(ctx, s.dataLock, s.sayWaiting); err != nil {
			return err
		}
		if s.needsInit() {
			return s.initialise(ctx)
		}
	}
}

func (s *Stack) sayWaiting() { s.Progress("Waiting for another run in " + s.config.Dir) }

// retryAfterInit runs step, and once more after `init` if Terraform asks for that.
func (s *Stack) retryAfterInit(ctx context.Context, step func() error) error {
	err := step()
	if s.initialised || !engine.Says(err, initNeeded...) {
		return err
	}
	if err := filelock.Own(ctx, s.dataLock, s.sayWaiting); err != nil {
		return err
	}
	if err := s.initialise(ctx); err != nil {
		return err
	}
	return step()
}

func (s *Stack) initialise(ctx context.Context) error {
	ctx, cancel := engine.WithTimeout(ctx, "init", s.config.Timeouts.Init)
	defer cancel()
	s.initialised, s.spared, s.standIn = true, false, nil
	for _, flag := range s.foreignInitFlags() {
		if name := strings.TrimLeft(flag, "-"); strings.HasPrefix(name, "force-copy") || strings.HasPrefix(name, "migrate-state") {
			return fmt.Errorf("init flag %s can overwrite state, even in a dry run; use init_migrate_state", flag)
		}
	}
	if err := s.terraform.CheckVersion(ctx); err != nil {
		return err
	}
	// Inits write to the project's lock file and to the provider cache, whatever their data folders are.
	release, err := filelock.OwnFolders(ctx, s.sayWaiting, s.config.Dir, s.pluginCache())
	if err != nil {
		return err
	}
	defer release()

	s.Progress("Initialising " + cmp.Or(s.config.Label, s.config.Dir))
	if s.module.Backend != "" {
		defer reserve(filepath.Join(s.config.DataDir, backendRecord), `{"version":3}`)()
	}
	var flags []string
	if s.config.Init.Reconfigure {
		flags = []string{"-reconfigure"}
	}
	err = s.runInit(ctx, s.terraform, flags...)
	switch {
	case s.isRemote() && engine.Says(err, remoteWorkspaceMissing...):
		if err = s.createRemoteWorkspace(ctx); err == nil {
			err = s.runInit(ctx, s.terraform, flags...)
		}
	case engine.Says(err, backendChanged...) && s.config.Init.Migrate:
		err = s.migrate(ctx)
	case engine.Says(err, backendChanged...):
		err = fmt.Errorf("the backend of %s is not the one that holds its state; set init_reconfigure to use the new "+
			"backend as it is, or init_migrate_state to move the state there", s.config.Dir)
	}
	if err != nil {
		return err
	}
	s.learnSecretVariables()
	if s.standIn != nil {
		return nil
	}
	return s.writeMarker()
}

func (s *Stack) runInit(ctx context.Context, terraform engine.Program, flags ...string) error {
	if s.config.Init.Upgrade {
		flags = append(flags, "-upgrade")
	}
	for _, dir := range s.config.Init.PluginDirs {
		flags = append(flags, "-plugin-dir="+s.Path(dir))
	}
	// Without a lock file, init writes a cached provider again, under the feet of a run that is using it.
	if !pathExists(s.Path(LockFile)) {
		s.madeLockFile = true
		terraform = terraform.With("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1")
	}
	_, err := terraform.With("TF_WORKSPACE="+s.initWorkspace()).Run(ctx, nil, slices.Concat(
		[]string{"init", "-input=false", "-no-color"}, s.inputs.backendFlags, s.inputs.earlyFlags, flags, s.config.ExtraArgs.Init)...)
	if err == nil && s.config.AfterInit != nil {
		return s.config.AfterInit(s.config.DataDir)
	}
	return err
}

func (s *Stack) pluginCache() string {
	const variable = "TF_PLUGIN_CACHE_DIR"
	cache := os.Getenv(variable)
	for _, entry := range s.config.Env {
		if dir, found := strings.CutPrefix(entry, variable+"="); found {
			cache = dir
		}
	}
	if cache != "" {
		return s.Path(cache)
	}
	settings, _ := tfconfig.ReadValues(cmp.Or(os.Getenv("TF_CLI_CONFIG_FILE"), os.ExpandEnv("$HOME/.terraformrc"))) // it is optional
	cache, _ = settings["plugin_cache_dir"].(string)
	return os.ExpandEnv(cache)
}

// foreignInitFlags lists the flags of init that the user passes around our options.
func (s *Stack) foreignInitFlags() []string {
	inherited := strings.NewReplacer(`"`, "", "'", "").Replace(os.Getenv("TF_CLI_ARGS") + " " + os.Getenv("TF_CLI_ARGS_init"))
	return slices.Concat(strings.Fields(inherited), s.config.ExtraArgs.Init)
}
