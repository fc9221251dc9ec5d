package stack

import (
	"context"

	"github.com/tfgate/tfgate/module/internal/process"
)

// FetchModules puts the modules where plain Terraform does, so that each has the same path.module.
// It reaches no backend.
func FetchModules(ctx context.Context, config Config, observer Observer) error {
	config.DataDir = defaultDataDir
	config.Env = config.Env.Without("TF_DATA_DIR")
	config.BackendConfig = nil
	c, err := newConnection(ctx, config, observer)
	if err != nil {
		c.Close()
		return err
	}
	defer c.Close()
	ctx, cancel := process.WithTimeout(ctx, "init", config.Timeouts.Init.Duration)
	defer cancel()
	c.Progress("Fetching modules")
	return c.cli.Get(ctx)
}
