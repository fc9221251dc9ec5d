package stack

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/plugincache"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// withProviders runs an init, which has these flags, in dir, and shares its providers through the cache.
func (d *dataFolder) withProviders(
	ctx context.Context, dir string, flags passedFlags, run func(env ...string) error,
) error {
	release, err := d.config.Releases.Of(ctx, d.cli)
	if err != nil {
		return err
	}
	init := plugincache.Init{
		Cache:      d.pluginCache(release),
		DataDir:    d.config.DataDir,
		LockFile:   filepath.Join(dir, LockFile),
		IsReadOnly: flags.keepsLockFile(),
		Waiting:    d.sayWaiting,
		Run:        run,
	}
	if d.mayPassOver {
		init.PassOver = func(addresses []string) []string {
			d.last.passedOver = true
			return []string{terraform.PassOver(addresses)}
		}
	}
	return d.config.Providers.Serve(ctx, init)
}

// canLeaveProvidersToPlan is true for a run's first init, if that is wanted for the backend or the modules alone.
// The plan then checks the providers, as it does where no init is needed, and asks for another init if it must.
func (d *dataFolder) canLeaveProvidersToPlan(release terraform.Release) bool {
	if d.flags.upgrades() || d.flags.namesPluginDirs() || d.config.Migrate {
		return false
	}
	return release.IsProven() && d.config.Env[terraform.ReattachVariable] == "" && d.last.in == "" && d.needsInit()
}

// pluginCache is empty if Terraform has none.
func (d *dataFolder) pluginCache(release terraform.Release) string {
	env := d.config.Env
	cache := env["TF_PLUGIN_CACHE_DIR"]
	if cache == "" {
		file := d.config.path(release.ConfigFile(env))
		settings, _ := tfconfig.ReadSettings(file) // it is optional
		cache, _ = settings["plugin_cache_dir"].(string)
		cache = os.Expand(cache, func(name string) string { return env[name] })
	}
	if cache == "" {
		return ""
	}
	return d.config.path(cache)
}
