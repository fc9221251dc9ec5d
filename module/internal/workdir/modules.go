package workdir

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// RestoreModulePaths gives each local module the path.module that it has in place.
// init resolves the links on the way to a module, ours too, and the absolute path that it records would end up in state.
func (f *Folder) RestoreModulePaths(dataDir string) error {
	path := filepath.Join(dataDir, "modules", "modules.json")
	content, _ := os.ReadFile(path) // absent if there are no modules
	var manifest struct{ Modules []map[string]string }
	if json.Unmarshal(content, &manifest) != nil {
		return nil //nolint:nilerr // Terraform reports a manifest that it cannot read
	}
	slices.SortFunc(manifest.Modules, func(a, b map[string]string) int { return strings.Compare(a["Key"], b["Key"]) })
	dirs, changed := map[string]string{}, false
	for _, module := range manifest.Modules {
		key, source := module["Key"], module["Source"]
		if isLocal := strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../"); isLocal && filepath.IsAbs(module["Dir"]) {
			parent := dirs[key[:max(0, strings.LastIndex(key, "."))]]
			if dir := f.resolveInPlace(filepath.Join(parent, source)); dir != "" && dir != module["Dir"] {
				module["Dir"], changed = dir, true
			}
		}
		dirs[key] = module["Dir"]
	}
	if !changed {
		return nil
	}
	content, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o644)
}

// Linux gives up after as many links.
const mostLinks = 40

// resolveInPlace is filepath.EvalSymlinks as it would run in the sources: it follows the user's links, and not ours.
// It returns nothing for a path that is or becomes absolute, which Terraform has right already.
func (f *Folder) resolveInPlace(path string) string {
	resolved, links := ".", 0
	for !filepath.IsAbs(path) && links < mostLinks {
		if path == "" {
			return resolved
		}
		var step string
		step, path, _ = strings.Cut(path, "/")
		next := filepath.Join(resolved, step)
		target := linkTarget(f.path(next))
		if isOurLink(f.path(next)) {
			target = linkTarget(filepath.Clean(target))
		}
		if target == "" {
			resolved = next
		} else {
			path, links = strings.TrimSuffix(target+"/"+path, "/"), links+1
		}
	}
	return ""
}
