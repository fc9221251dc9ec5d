package stack

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/plugincache"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// withProviders runs an init, which has these flags, in dir, and shares its providers through the cache.
func (d *dataFolder) withProviders(
	ctx context.Context, dir string, flags []terraform.Flag, run func(env ...string) error,
) error {
	return d.config.Providers.Serve(ctx, plugincache.Init{
		Cache:      d.pluginCache(),
		DataDir:    d.config.DataDir,
		LockFile:   filepath.Join(dir, LockFile),
		IsReadOnly: slices.Contains(flags, terraform.Flag{Name: "lockfile", Value: ReadOnly}),
		Waiting:    d.sayWaiting,
		Run:        run,
	})
}

// pluginCache is empty if Terraform has none.
func (d *dataFolder) pluginCache() string {
	env := d.config.Env
	cache := env["TF_PLUGIN_CACHE_DIR"]
	if cache == "" {
		file := cmp.Or(env["TF_CLI_CONFIG_FILE"], filepath.Join(env["HOME"], ".terraformrc"))
		settings, _ := tfconfig.ReadSettings(file) // it is optional
		cache, _ = settings["plugin_cache_dir"].(string)
		cache = os.Expand(cache, func(name string) string { return env[name] })
	}
	if cache == "" {
		return ""
	}
	return d.config.path(cache)
}
