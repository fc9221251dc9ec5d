package stack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// project is all that is known of a root module before Terraform starts in it.
type project struct {
	config Config
	Observer
	module  *tfconfig.Module
	cli     terraform.CLI
	private *private

	variables *variables
	backend   backendInputs
	flags     passedFlags
	workspace workspace
}

// Located makes the configuration's paths absolute.
func (c Config) Located() (_ Config, err error) {
	c.Dir, err = filepath.Abs(c.Dir)
	if err != nil {
		return c, err
	}
	c.DataDir = c.path(cmp.Or(c.DataDir, c.Env["TF_DATA_DIR"], defaultDataDir))
	return c, nil
}

func (c Config) path(path string) string { return tree.From(c.Dir, path) }

func (c Config) hasOwnDataDir() bool { return c.DataDir != c.path(defaultDataDir) }

func (c Config) newCLI() (terraform.CLI, error) {
	path, err := terraform.Find(c.Binary, c.Env)
	// Left to its default, the folder is recorded as a relative path, and a plan can move to another machine.
	dataDir := ""
	if c.hasOwnDataDir() || c.Env["TF_DATA_DIR"] != "" {
		dataDir = c.DataDir
	}
	env := c.Env.With("TF_IN_AUTOMATION=1", "TF_DATA_DIR="+dataDir)
	return terraform.CLI{Program: process.Program{Path: path, Dir: c.Dir, Env: env}}, err
}

// Release says which Terraform or OpenTofu the configuration runs. That costs a process only before the first init.
func (c Config) Release(ctx context.Context) (terraform.Release, error) {
	c, err := c.Located()
	if err != nil {
		return terraform.Release{}, err
	}
	cli, err := c.newCLI()
	if err != nil {
		return terraform.Release{}, err
	}
	if last, found := readMarker(c.DataDir); found && last.Binary == terraform.Stamp(cli.Path) {
		return last.Release, nil
	}
	return c.Releases.Of(ctx, cli)
}

// LastRelease is the one that has initialised the data folder.
func (c Config) LastRelease() (_ terraform.Release, isKnown bool) {
	last, _ := readMarker(c.DataDir)
	return last.Release, last.Release.Version != ""
}

// ProgramStamp changes with the file of the program.
func (c Config) ProgramStamp() string {
	path, _ := terraform.Find(c.Binary, c.Env) // a missing one has a stamp too
	return terraform.Stamp(path)
}

// Bare reaches states with the configuration's program and credentials, apart from its folder.
func (c Config) Bare(folders *state.Folders, homes ...string) state.Bare {
	return state.Bare{
		Folders: folders, Binary: c.Binary, Env: c.Env, Homes: homes,
		LockTimeout: c.LockTimeout.Duration, InitTimeout: c.Timeouts.Init.Duration,
	}
}

// MayEncrypt reports whether OpenTofu may encrypt the module's state.
func (c Config) MayEncrypt(module *tfconfig.Module) bool {
	return module.HasEncryption || c.Env["TF_ENCRYPTION"] != ""
}

// LoadModule reads the user's files that the configuration's program would read.
func (c Config) LoadModule(ctx context.Context) (*tfconfig.Module, error) {
	return tfconfig.LoadAs(c.Dir, tfconfig.View{Added: c.Generate, IsPassing: workdir.IsClaimed}, c.isOpenTofu(ctx))
}

// isOpenTofu takes that for granted where no process may start, since OpenTofu reads every file.
func (c Config) isOpenTofu(ctx context.Context) tfconfig.IsOpenTofu {
	return func() (bool, error) {
		if c.Releases == nil {
			return true, nil
		}
		release, err := c.Release(ctx)
		return release.OpenTofu, err
	}
}

// RequireConfiguration refuses a folder in which a plan would find nothing, and so destroy everything.
func RequireConfiguration(module *tfconfig.Module, name string) error {
	switch {
	case module.Files > 0:
		return nil
	case len(module.Ignored) > 0:
		return fmt.Errorf(
			"%s holds no Terraform configuration (*.tf), and only OpenTofu reads %s; set binary_path: tofu",
			name,
			module.Ignored[0],
		)
	}
	return fmt.Errorf("%s holds no Terraform configuration (*.tf)", name)
}

func (p *project) load(ctx context.Context) (err error) {
	p.Secrets.AddEnvironment(p.config.Env)
	p.config, err = p.config.Located()
	if err != nil {
		return err
	}
	p.module, err = tfconfig.LoadWithGenerated(p.config.Dir, p.config.isOpenTofu(ctx))
	if err != nil {
		return fmt.Errorf("reading the project: %w", err)
	}
	if err := RequireConfiguration(p.module, p.config.Dir); err != nil {
		return err
	}
	if len(p.module.Ignored) > 0 {
		p.Warnf("Terraform does not read %s; for OpenTofu, set binary_path: tofu", strings.Join(p.module.Ignored, ", "))
	}
	p.cli, err = p.config.newCLI()
	if err != nil {
		return err
	}
	p.cli.Progress = p.Progress
	p.cli.Warn = p.Warn
	if err := p.guardNestedRuns(); err != nil {
		return err
	}
	p.private, err = newPrivate()
	if err != nil {
		return err
	}
	p.flags, err = readFlags(p.config)
	if err != nil {
		return err
	}
	p.backend, err = readBackendInputs(p)
	if err != nil {
		return err
	}
	p.variables, err = readVariables(p)
	if err != nil {
		return err
	}
	p.cli.Variables, err = p.variables.early(ctx)
	return err
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
