// Package importing is what the translators of other tools' files share.
package importing

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// ToolOptions is what the other tools take from their command lines.
type ToolOptions struct {
	WorkerOptions    map[string]any `json:"worker_options"`
	RunwayTags       []string       `json:"runway_tags"`
	RealmDestination string         `json:"realm_destination"`
}

// Arguments gives them as flags of tfgate's command line, without any credential.
func (o ToolOptions) Arguments() (arguments []string) {
	public := secret.Public(o.WorkerOptions)
	for _, name := range slices.Sorted(maps.Keys(public)) {
		arguments = append(arguments, "--worker-option", fmt.Sprint(name, "=", public[name]))
	}
	for _, tag := range o.RunwayTags {
		arguments = append(arguments, "--tag", tag)
	}
	if o.RealmDestination != "" {
		arguments = append(arguments, "--destination", o.RealmDestination)
	}
	return arguments
}

// Setting is what a tool knows beside its file.
type Setting struct {
	ToolOptions
	// Base is where tfgate's own paths start. Current is where the command was typed, or else the same.
	Base, Current string
	Env           process.Env
	// Environments and Stacks hold those that the run has chosen.
	Environments, Stacks []string
	// Render gives the text of a further file after Jinja. If it is nil, the text stays as it is.
	Render func(file, text string, context map[string]any) (string, error)
}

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
		translated.Set(deployment.WarningsKey, t.Warnings)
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
