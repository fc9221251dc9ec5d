package state

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// A bare folder must find what Terraform finds from the stack's own: files that are named by a relative path, and
// those that tell a version manager which release to run.

// namesFile matches the settings and the variables that may name a file. A state's own key or path is none.
var namesFile = regexp.MustCompile(`(?i)(_files?|_paths?|_bundle|credentials|_key|cert|sslkey|config)$`)

var fileInConnection = regexp.MustCompile(`\b(sslrootcert|sslcert|sslkey|passfile)=([^\s&']+)`)

func withAbsoluteFiles(settings map[string]any, homes []string) map[string]any {
	changed := maps.Clone(settings)
	for key, value := range settings {
		if nested, isMap := value.(map[string]any); isMap {
			changed[key] = withAbsoluteFiles(nested, homes)
			continue
		}
		changed[key] = jsonvalue.MapLeaves(value, func(leaf any) any {
			if text, isText := leaf.(string); isText {
				return absoluteValue(key, text, homes)
			}
			return leaf
		})
	}
	return changed
}

func envWithAbsoluteFiles(env process.Env, homes []string) process.Env {
	changed := maps.Clone(env)
	for name, value := range env {
		changed[name] = absoluteValue(name, value, homes)
	}
	return changed
}

func absoluteValue(name, value string, homes []string) string {
	if namesFile.MatchString(name) {
		return absoluteFile(value, homes)
	}
	return fileInConnection.ReplaceAllStringFunc(value, func(pair string) string {
		parts := fileInConnection.FindStringSubmatch(pair)
		return parts[1] + "=" + absoluteFile(parts[2], homes)
	})
}

func absoluteFile(path string, homes []string) string {
	for _, home := range homes {
		if !filepath.IsAbs(path) && tree.IsFile(filepath.Join(home, path)) {
			return filepath.Join(home, path)
		}
	}
	return path
}

// versionFiles gives the nearest of each name.
func versionFiles(homes []string) map[string][]byte {
	files := map[string][]byte{}
	for _, home := range homes {
		for dir := home; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			for _, name := range workdir.VersionFiles {
				if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil && files[name] == nil {
					files[name] = content
				}
			}
		}
	}
	return files
}
