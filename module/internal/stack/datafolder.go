package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

const defaultDataDir = ".terraform"

// ErrBackendChanged is the refusal of a backend other than the one that the data folder was initialised with.
var ErrBackendChanged = errors.New(
	"set init_reconfigure to use the new backend as it is, or init_migrate_state to move the state there",
)

// dataFolder keeps Terraform's data folder initialised, and locked against another run's init.
type dataFolder struct {
	*project
	lock *flock.Flock
	// mayRepoint is false where the folder must go on pointing at the backend that it has.
	mayRepoint bool
	// mayPassOver is true during an init that need not look at the providers which the cache has lent.
	mayPassOver bool
	last        initResult
}

// initResult is what our own init did. Its zero value says that there was none.
type initResult struct {
	// in is the workspace that it ran in, whose state's providers it installed.
	in string
	// lockFileBefore is the lock file as it found it. It is nil if there was none.
	lockFileBefore []byte
	// passedOver says that it did not look at some of them.
	passedOver bool
	// migrated says that it moved the state, or would have.
	migrated bool
	// standIn has the backend to use, if the folder itself could not be pointed at that.
	standIn *standIn
}

// wasWhole reports whether there was an init, and it has checked every provider.
func (r initResult) wasWhole() bool { return r.in != "" && !r.passedOver }

// ensure returns with a lock on the folder, held until Close, so that no other run can point it
// at another backend meanwhile. Runs that need no init share the lock.
func (d *dataFolder) ensure(ctx context.Context) error {
	if err := os.MkdirAll(d.config.DataDir, 0o755); err != nil {
		return fmt.Errorf("making Terraform's data folder: %w; set data_dir to a folder that can be written", err)
	}
	d.lock = filelock.New(filepath.Join(d.config.DataDir, "tfgate.lock"))
	for {
		if err := filelock.Share(ctx, d.lock, d.sayWaiting); err != nil {
			return fmt.Errorf("%w; set data_dir to a folder that can be written", err)
		}
		switch needsInit := d.needsInit(); {
		case !needsInit && d.config.Migrate:
			return nil // its plan tells whether there was a state to find
		case !needsInit:
			return d.confirm()
		}
		if err := d.own(ctx); err != nil {
			return err
		}
		if d.needsInit() {
			return d.initialise(ctx, d.workspace.forInit())
		}
	}
}

// confirm makes a provisional init count, now that a real run uses it.
func (d *dataFolder) confirm() error {
	last, _ := readMarker(d.config.DataDir)
	if !last.Provisional || d.config.DryRun {
		return nil
	}
	last.Provisional = false
	return last.write(d.config.DataDir)
}

func (d *dataFolder) own(ctx context.Context) error { return filelock.Own(ctx, d.lock, d.sayWaiting) }

func (d *dataFolder) sayWaiting() { d.Progress("Waiting for another run in " + d.config.Dir) }

func (d *dataFolder) initialise(ctx context.Context, workspace string) error {
	ctx, cancel := process.WithTimeout(ctx, "init", d.config.Timeouts.Init.Duration)
	defer cancel()
	release, err := d.config.Releases.Of(ctx, d.cli)
	err = cmp.Or(err, release.Supported())
	if err != nil {
		return err
	}
	// Inits write to the project's lock file, whatever their data folders are.
	// A file stands for the folder, whose own lock is that of the turns.
	unlock, err := filelock.OwnPaths(ctx, d.sayWaiting, d.module.FirstFile)
	if err != nil {
		return err
	}
	defer unlock()

	d.Progress("Initialising " + cmp.Or(d.config.Label, d.config.Dir))
	d.mayPassOver = d.canLeaveProvidersToPlan(release)
	defer func() { d.mayPassOver = false }()
	in := cmp.Or(workspace, terraform.DefaultWorkspace)
	if err := d.restorePins(in); err != nil {
		return err
	}
	d.last = initResult{in: in, lockFileBefore: d.config.lockFile()}
	wasBound, err := d.settlePointers()
	if err != nil {
		return err
	}
	if !d.mayRepoint && d.flags.reconfigures() && (wasBound || d.hasStateWithoutBackend()) {
		err = d.initWithoutTrace(ctx, workspace)
	} else {
		err = d.initInPlace(ctx, workspace)
	}
	if err != nil {
		return err
	}
	d.variables.learnSecrets()
	d.cli.Variables, err = d.variables.early(ctx)
	if err != nil || d.last.standIn != nil {
		return err
	}
	isProvisional := !wasBound && (d.config.DryRun || d.config.Migrate && !d.last.migrated)
	next := marker{
		initInputs:  d.initInputs(),
		Provisional: isProvisional,
		Binary:      terraform.Stamp(d.cli.Path),
		Release:     release,
	}
	return next.write(d.config.DataDir)
}

// settlePointers removes what dry runs have left, and reports whether the folder is bound to a backend even so.
func (d *dataFolder) settlePointers() (bound bool, err error) {
	if err := undo(d.config.DataDir); err != nil {
		return false, err
	}
	record := filepath.Join(d.config.DataDir, backendRecord)
	if last, _ := readMarker(d.config.DataDir); last.Provisional && last.Record == d.initInputs().Record {
		return false, os.RemoveAll(record)
	}
	return pathExists(record), nil
}

// hasStateWithoutBackend spots a state that an init would offer to move, unless a backend is recorded by then.
func (d *dataFolder) hasStateWithoutBackend() bool {
	return d.module.Backend != "" && d.config.Furnishing.AroundInit == nil && HasDefaultState(d.config.Dir)
}

// HasDefaultState reports whether a folder holds what Terraform writes when there is no backend block.
func HasDefaultState(dir string) bool {
	return pathExists(filepath.Join(dir, "terraform.tfstate")) || pathExists(filepath.Join(dir, "terraform.tfstate.d"))
}

func (d *dataFolder) initWithoutTrace(ctx context.Context, workspace string) error {
	if err := noteForUndo(d.config.DataDir); err != nil {
		return err
	}
	before, _ := readBackend(d.config.DataDir) // -reconfigure does not need it either
	err := d.initInPlace(ctx, workspace)
	after, readErr := readBackend(d.config.DataDir)
	err = cmp.Or(err, readErr)
	if err == nil && before.Type == after.Type && len(differingSettings(before.Config, after.Config)) == 0 {
		return os.Remove(filepath.Join(d.config.DataDir, undoFile))
	}
	if err == nil {
		d.last.standIn, err = d.newStandIn(after)
	}
	return errors.Join(err, undo(d.config.DataDir))
}

func (d *dataFolder) initInPlace(ctx context.Context, workspace string) error {
	if d.module.Backend != "" {
		checkout.KeepOut(ctx, d.config.Env, filepath.Join(d.config.DataDir, backendRecord), "")
		defer reserve(filepath.Join(d.config.DataDir, backendRecord), `{"version":3}`)()
	}
	var flags []string
	if d.config.Reconfigure {
		flags = []string{"-reconfigure"}
	}
	cli := d.cli.In(workspace)
	err := d.runInit(ctx, cli, flags...)
	switch {
	case d.workspace.onServer && terraform.Is(err, terraform.WorkspaceMissing):
		if err := d.createOnServer(ctx); err != nil {
			return err
		}
		return d.runInit(ctx, cli, flags...)
	case terraform.Is(err, terraform.BackendChanged) && d.config.Migrate:
		return d.migrate(ctx)
	case terraform.Is(err, terraform.BackendChanged):
		return fmt.Errorf(
			"the backend of %s is not the one that holds its state; %w",
			cmp.Or(d.config.Label, d.config.Dir),
			ErrBackendChanged,
		)
	}
	return err
}

func (d *dataFolder) runInit(ctx context.Context, cli terraform.CLI, flags ...string) error {
	if d.config.Upgrade {
		flags = append(flags, "-upgrade")
	}
	if d.config.LockFile == ReadOnly {
		flags = append(flags, "-lockfile="+ReadOnly)
	}
	for _, dir := range d.config.PluginDirs {
		flags = append(flags, "-plugin-dir="+d.config.path(dir))
	}
	if d.config.Furnishing.HasModules {
		flags = append(flags, "-get=false")
	}
	runIn := func(dir string) error {
		cli.Dir = dir
		all := slices.Concat(d.backend.flags, flags, d.inPrivate(d.config.ExtraArgs.Init))
		return d.withProviders(ctx, dir, d.flags, func(env ...string) error {
			return cli.With(env...).Init(ctx, all...)
		})
	}
	if around := d.config.Furnishing.AroundInit; around != nil {
		return around(runIn)
	}
	return runIn(d.config.Dir)
}
