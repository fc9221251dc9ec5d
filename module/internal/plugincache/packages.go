package plugincache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// HasLostAny reports whether a data folder has a provider from a cache that has been cleared since.
func HasLostAny(dataDir string) bool { return slices.ContainsFunc(installedIn(dataDir), isBroken) }

func isBroken(installed string) bool {
	return tree.LinkTarget(installed) != "" && !tree.IsDir(installed)
}

// installedIn lists the packages in a data folder. Terraform 0.13 has them in plugins.
func installedIn(dataDir string) (paths []string) {
	for _, folder := range []string{"providers", "plugins"} {
		for _, name := range packagesIn(filepath.Join(dataDir, folder)) {
			paths = append(paths, filepath.Join(dataDir, folder, name))
		}
	}
	return paths
}

// packagesIn gives names of the form HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
func packagesIn(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "[^.]*/*/*/*/*") // the pattern is valid
	return names
}

func link(target, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
