package tfconfig

import (
	"maps"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

// RequiredIn gives the providers that one file requires. Terraform reports a file that is malformed.
func RequiredIn(path string) map[string]Requirement {
	module := &Module{RequiredProviders: map[string]Requirement{}}
	if body, err := parseFile(path); err == nil {
		for _, settings := range blocks(body, map[string]int{"terraform": 0}) {
			module.readSettings(settings.Body)
		}
	}
	return module.RequiredProviders
}

// RequiredBelow gives those that any file in the folders below dir requires.
func RequiredBelow(dir string) (map[string]Requirement, error) {
	required := map[string]Requirement{}
	files, err := doublestar.Glob(os.DirFS(dir), "*/**/*.tf", doublestar.WithNoFollow(), doublestar.WithNoHidden())
	for _, name := range files {
		maps.Copy(required, RequiredIn(filepath.Join(dir, name)))
	}
	return required, err
}
