package rollout

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// providerCache returns the folder that keeps the stack's providers between runs.
// A stack with a versions file has one of its own, so that dropping it pulls nothing from under another run.
func (r *Rollout) providerCache(u *unit) (string, error) {
	if u.VersionsFile == "" {
		return cmp.Or(r.request.Base.Env["TF_PLUGIN_CACHE_DIR"], r.deployment.ProviderCache()), nil
	}
	if !u.folder.Placed(u.VersionsFile) {
		return "", fmt.Errorf("versions_file: the sources have no file %s", u.VersionsFile)
	}
	content, err := os.ReadFile(filepath.Join(u.folder.Dir, u.VersionsFile))
	if err != nil {
		return "", err
	}
	cache := filepath.Join(r.rootOf(u.ID), "providers", digest.Of(content))
	if _, err := os.Stat(cache); err == nil {
		return cache, nil
	}
	outdated := []string{filepath.Dir(cache), filepath.Join(u.folder.Dir, ".terraform", "providers")}
	if !u.folder.Placed(stack.LockFile) {
		outdated = append(outdated, filepath.Join(u.folder.Dir, stack.LockFile))
	}
	for _, path := range outdated {
		if err := os.RemoveAll(path); err != nil {
			return "", err
		}
	}
	return cache, os.MkdirAll(cache, 0o700)
}
