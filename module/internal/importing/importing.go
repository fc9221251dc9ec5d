// Package importing is what the translators of other tools' files share.
package importing

import (
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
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

// Locate makes a path absolute. The tools start it at the current folder.
func (t *Translator) Locate(at *document.Node, path string) string {
	here := tree.From(t.Current, path)
	if !tree.Exists(here) && tree.Exists(tree.From(t.Base, path)) {
		t.Fail(at, "%s starts at the current folder, %s, and is not there; run in %s, or set base_path to that",
			path, t.Current, t.Base)
	}
	return here
}

// Path is the absolute form of a path in the file, or nil.
func (t *Translator) Path(n *document.Node) *document.Node {
	if path := t.String(n); path != "" && path[0] != '~' {
		return n.From(n.Name, t.Locate(n, path))
	}
	return n
}
