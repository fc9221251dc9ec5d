package stack

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

// ReadProject reads the state that plain Terraform would find in a project, and changes nothing there.
// It says where that is.
func ReadProject(ctx context.Context, config Config, observer Observer) (terraform.State, string, error) {
	config, err := config.Located()
	if err == nil {
		config, err = config.WithProgram(ctx)
	}
	if err != nil {
		return terraform.State{}, "", err
	}
	c, err := newConnection(ctx, config, observer)
	if err != nil {
		c.Close()
		return terraform.State{}, "", err
	}
	defer c.Close()
	if c.module.Backend != "" && !pathExists(filepath.Join(c.config.DataDir, backendRecord)) {
		return terraform.State{}, "", fmt.Errorf(
			"%s has a backend, and is not initialised; run it once, or run init there",
			c.config.Dir,
		)
	}
	found, err := c.stateAsInitialised(ctx)
	address, _ := c.Address() // the read has failed if the record cannot be read
	return found, address.Name, err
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
