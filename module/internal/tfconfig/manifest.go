package tfconfig

import (
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// ManifestIn is the file in which Terraform lists the modules that it has installed into a data folder.
func ManifestIn(dataDir string) string { return filepath.Join(dataDir, "modules", "modules.json") }

// installedModules gives each module's folder, as init recorded it, by its key.
func installedModules(dataDir string) map[string]string {
	dirs := map[string]string{}
	manifest, _ := os.ReadFile(ManifestIn(dataDir)) // absent before the first init
	for _, entry := range gjson.GetBytes(manifest, "Modules").Array() {
		dirs[entry.Get("Key").String()] = entry.Get("Dir").String()
	}
	return dirs
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
