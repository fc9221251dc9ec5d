// Package dialect translates other tools' files into deployment files. Nothing beyond it knows those formats, so what
// runs is what `tfgate convert` prints.
package dialect

import (
	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/dialect/realm"
	"github.com/tfgate/tfgate/module/internal/dialect/runway"
	"github.com/tfgate/tfgate/module/internal/dialect/terracd"
	"github.com/tfgate/tfgate/module/internal/dialect/tfworker"
	"github.com/tfgate/tfgate/module/internal/document"
)

// Tool is the one whose format a file is in.
type Tool string

// The tools.
const (
	Tfgate  Tool = "tfgate"
	Worker  Tool = "terraform-worker"
	Realm   Tool = "the realm utility"
	Runway  Tool = "Runway"
	Terracd Tool = "terracd"
)

// Setting is what a tool knows beside its file, and ToolOptions the part of it that was on that tool's command line.
type (
	Setting     = importing.Setting
	ToolOptions = importing.ToolOptions
)

// Of tells the formats apart by their top-level keys.
func Of(top *document.Node) Tool {
	switch {
	case top.Get("stacks") != nil:
		return Tfgate
	case top.Get("terraform") != nil:
		return Worker
	case top.Get("globals") != nil, top.Get("action_order") != nil:
		return Realm
	case top.Get("deployments") != nil:
		return Runway
	case top.Get("sources") != nil, top.Get("terraform_path") != nil:
		return Terracd
	}
	return Tfgate
}

// Translate gives a file in tfgate's format. Each value keeps the place that it has in the original.
func Translate(top *document.Node, setting Setting) (*document.Node, error) {
	tool := Of(top)
	if err := checkOptions(top, tool, setting.ToolOptions); err != nil {
		return nil, err
	}
	switch tool {
	case Worker:
		return tfworker.Translate(top, setting)
	case Realm:
		return realm.Translate(top, setting)
	case Runway:
		return runway.Translate(top, setting)
	case Terracd:
		return terracd.Translate(top, setting)
	}
	return top, nil
}

func checkOptions(top *document.Node, tool Tool, given ToolOptions) error {
	const complaint = "%s is given, and this is no file of %s's"
	switch {
	case len(given.WorkerOptions) > 0 && tool != Worker:
		return top.Errorf(complaint, "worker_options", Worker)
	case len(given.RunwayTags) > 0 && tool != Runway:
		return top.Errorf(complaint, "runway_tags", Runway)
	case given.RealmDestination != "" && tool != Realm:
		return top.Errorf(complaint, "realm_destination", Realm)
	}
	return nil
}

// JinjaContext is what another tool would give the Jinja in a file's text, or nil.
func JinjaContext(file, text string, setting Setting) *tfworker.Context {
	return tfworker.ContextOf(file, text, setting)
}
