package stack

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/plugincache"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// The commands that evaluate the configuration, and so need its variables, modules and providers.
var evaluatingCommands = []string{"plan", "apply", "destroy", "import", "console", "refresh"}

// Evaluates reports whether a command is one of those.
func Evaluates(command string) bool { return slices.Contains(evaluatingCommands, command) }

// Exec gives the terminal to one of Terraform's own commands, with the stack's backend, workspace and variables.
// It returns that command's exit code.
func (s *Stack) Exec(ctx context.Context, args []string) (int, error) {
	command := args[0]
	cli := s.inWorkspace().With("TF_IN_AUTOMATION=")
	var flags []string
	switch {
	case (command == "apply" || command == "destroy") && s.config.IsGated():
		return 0, fmt.Errorf("the stack has a gate, which `%s` by hand would pass by; use tfgate %[1]s", command)
	case command == "init":
		return s.initByHand(ctx, cli, args[1:])
	case Evaluates(command):
		// Only our own commands notice that a module or a provider was added.
		if err := s.initialiseAgain(ctx); err != nil {
			return 0, err
		}
		if last := args[len(args)-1]; command != "apply" || len(args) == 1 || !pathExists(s.config.path(last)) {
			flags = s.variables.planFlags
		}
	case s.data.last.passedOver || plugincache.HasLostAny(s.config.DataDir):
		if err := s.initialiseAgain(ctx); err != nil {
			return 0, err
		}
	}
	return cli.With(s.cli.Variables.Env...).Attach(slices.Concat(args[:1], flags, args[1:])...)
}

func (s *Stack) initByHand(ctx context.Context, cli terraform.CLI, given []string) (code int, err error) {
	cli = cli.In(s.workspace.forInit()).With(s.cli.Variables.Env...)
	args := slices.Concat([]string{"init"}, s.cli.Variables.Flags, s.backend.flags, given)
	flags := s.flags
	flags.init = slices.Concat(flags.init, terraform.ParseFlags(given))
	err = s.data.withProviders(ctx, s.config.Dir, flags, func(env ...string) (err error) {
		code, err = cli.With(env...).Attach(args...)
		return err
	})
	return code, err
}

func (s *Stack) initialiseAgain(ctx context.Context) error {
	if s.data.last.wasWhole() {
		return nil
	}
	if err := s.data.own(ctx); err != nil {
		return err
	}
	return s.data.initialise(ctx, s.workspace.forInit())
}

// adviseCommand adds the line to paste, if a failure calls for a command of Terraform's.
func (c *Connection) adviseCommand(err error) error {
	command := terraform.AdvisedCommand(err)
	switch {
	case command == "":
		return err
	case c.config.ByHand != "":
		return fmt.Errorf("%w\nTo do so in this stack: %s %s", err, c.config.ByHand, command)
	case terraform.Is(err, terraform.Locked):
		return fmt.Errorf(
			"%w\nTo do so: cd %s && %s",
			err,
			process.Quote(c.config.Dir),
			c.spell(c.inWorkspace(), command),
		)
	}
	return err
}

// Locking says how to choose the providers of a lock file.
type Locking struct {
	Upgrade   bool
	Platforms []string
	// Mirror is a folder or a URL that has those platforms' packages, in place of the providers' registries.
	Mirror string
}

// LockProviders returns the project's lock file, brought up to date, or nil if it needs none. It reaches no backend.
func LockProviders(ctx context.Context, config Config, observer Observer, how Locking) ([]byte, error) {
	c, err := newConnection(ctx, config, observer)
	if err != nil {
		c.Close()
		return nil, err
	}
	defer c.Close()
	// From a cache, Terraform would record the checksum of this platform alone.
	cli := c.cli.With("TF_DATA_DIR="+c.private.dir, "TF_PLUGIN_CACHE_DIR=", "TF_WORKSPACE=")
	flags := []string{"-backend=false"}
	if how.Upgrade {
		flags = append(flags, "-upgrade")
	}
	c.Progress("Choosing providers")
	if err := cli.Init(ctx, flags...); err != nil {
		return nil, err
	}
	if len(how.Platforms) > 0 {
		if err := cli.LockProviders(ctx, how.flags()...); err != nil {
			return nil, err
		}
	}
	if !pathExists(c.config.path(LockFile)) {
		return nil, nil
	}
	return os.ReadFile(c.config.path(LockFile))
}

func (how Locking) flags() (flags []string) {
	for _, platform := range how.Platforms {
		flags = append(flags, "-platform="+platform)
	}
	if strings.Contains(how.Mirror, "://") {
		return append(flags, "-net-mirror="+how.Mirror)
	}
	if how.Mirror != "" {
		return append(flags, "-fs-mirror="+how.Mirror)
	}
	return flags
}
