// Package importing is what the translators of other tools' files share.
package importing

import (
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
)

// Setting is what a tool knows beside its file.
type Setting struct {
	// Base is where tfgate's own paths start. Current is where the command was typed, or else the same.
	Base, Current string
	Env           process.Env
	// Environments holds those that the run has chosen, and WorkerOptions terraform-worker's command line.
	Environments  []string
	WorkerOptions map[string]any
}

// WarningsKey is where a translated file has what its reader should know.
const WarningsKey = "x-warnings"

// Translator reads a file, and keeps the first error and every warning.
type Translator struct {
	document.Reader
	Setting
	Warnings []any
}

// Warn records a warning at a node.
func (t *Translator) Warn(at *document.Node, format string, args ...any) {
	t.Warnings = append(t.Warnings, at.Errorf(format, args...).Error())
}

// Refuse fails if a key is set to anything but false, with what to do in its place.
func (t *Translator) Refuse(n *document.Node, key, advice string) {
	if value := n.Get(key); value.IsSet() && value.Plain() != false && (!value.IsMap() || len(value.Keys()) > 0) {
		t.Fail(value, "%s is not supported; %s", key, advice)
	}
}

// Finish adds the warnings to a translated file.
func (t *Translator) Finish(translated *document.Node) (*document.Node, error) {
	if t.Warnings != nil {
		translated.Set(WarningsKey, t.Warnings)
	}
	return translated, t.Err
}

// From makes a path absolute.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Exists reports whether anything has this path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Locate finds a relative path. The tools start it at the current folder, and tfgate 1.0 started it at Base, so either counts.
func (t *Translator) Locate(at *document.Node, path string) string {
	here, there := From(t.Current, path), From(t.Base, path)
	first, missing := os.Stat(here)
	second, _ := os.Stat(there)
	switch {
	case second == nil && missing == nil:
		return here
	case second != nil && missing == nil && !os.SameFile(first, second):
		t.Fail(at, "%s could be %s or %s; make it absolute, or set base_path", path, here, there)
	}
	return there
}

// Path is the absolute form of a path in the file, or nil.
func (t *Translator) Path(n *document.Node) *document.Node {
	if path := t.String(n); path != "" && path[0] != '~' {
		return n.From(n.Name, t.Locate(n, path))
	}
	return n
}
