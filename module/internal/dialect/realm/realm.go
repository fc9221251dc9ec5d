// Package realm translates the realm utility's configuration, with its defaults.yaml, into a deployment.
package realm

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/tree"
)

type translator struct {
	importing.Translator
	defaults *document.Node
	// templates is the folder of that name.
	templates string
}

// Translate converts a realm file, with the defaults.yaml and the templates that go with it.
func Translate(top *document.Node, setting importing.Setting) (*document.Node, error) {
	top = top.AsPython()
	t := &translator{Translator: importing.Translator{Setting: setting}}
	t.templates = t.Locate(top, "templates")
	defaults, err := document.ReadFile(filepath.Join(filepath.Dir(t.templates), "defaults.yaml"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	t.defaults = defaults.AsPython()
	t.Only(top, "globals", "environments", "action_order")
	t.Only(
		t.defaults,
		"globals", "environment_defaults", "k8_defaults", "node_group_defaults", "action_order", "default_actions",
	)
	t.checkDefaultActions()

	globals := t.over(top, t.defaults.Get("globals"), top.Get("globals"))
	if len(top.Get("globals", "terraform_providers").Keys()) == 0 {
		globals.Set("terraform_providers", t.defaults.Get("globals", "terraform_providers"))
	}
	environments := top.Map()
	for _, name := range t.Keys(top.Get("environments")) {
		given := top.Get("environments", name)
		variables := t.over(given, globals, t.withDefaults(given, levels), given.Map("environment", name))
		environments.Set(name, given.Map("template_variables", variables))
	}
	name := strings.Trim(t.String(globals.Get("company"))+"-"+t.String(globals.Get("realm")), "-")
	order := t.order(top)
	stacks := t.stacks(order, globals, len(environments.Keys()) > 0)
	t.takeInTurn(environments, order.Get("apply"), "follows")
	t.takeInTurn(environments, order.Get("destroy"), "destroy_follows")
	if t.RealmDestination != "" {
		t.place(
			stacks,
			environments,
			order,
			filepath.Join(tree.From(t.Current, t.RealmDestination), t.String(globals.Get("realm"))),
		)
	}
	return t.Finish(top.Map(
		"name", cmp.Or(name, "realm"),
		// Each stack makes its own lock table.
		"defaults", top.Map(
			"scripts", true,
			"template_style", "realm",
			"look_up", []any{},
			"backend", top.Map("optional_locks", true),
		),
		"environments", environments,
		"stacks", stacks,
	))
}

// order takes each of the realm's lists that has anything in it.
func (t *translator) order(top *document.Node) *document.Node {
	order := t.over(top, t.Only(t.defaults.Get("action_order"), "apply", "destroy"))
	for _, action := range t.Keys(t.Only(top.Get("action_order"), "apply", "destroy")) {
		if list := top.Get("action_order", action); len(t.Items(list)) > 0 {
			order.Set(action, list)
		}
	}
	return order
}

// checkDefaultActions accepts the commands that our own plan and apply stand for, and names any other.
func (t *translator) checkDefaultActions() {
	actions := t.defaults.Get("default_actions")
	for _, action := range t.Keys(actions) {
		for _, item := range t.Items(actions.Get(action)) {
			words := strings.Fields(strings.Join(t.Strings(item), " "))
			standard := len(words) >= 2 && words[0] == "terraform" &&
				slices.Contains([]string{"init", "get", "validate", "plan", "apply", "destroy"}, words[1])
			if !standard || slices.ContainsFunc(words, func(word string) bool {
				return strings.HasPrefix(word, "-var") || strings.HasPrefix(word, "-target") ||
					strings.HasPrefix(word, "-backend-config")
			}) {
				t.Fail(
					item,
					"default_actions: tfgate runs init, plan and apply itself, and cannot honour %q; move it into %s.sh",
					strings.Join(words, " "),
					action,
				)
			}
		}
	}
}

// over is the utility's merge: a later value replaces the whole of an earlier one, even if it is empty.
func (t *translator) over(at *document.Node, layers ...*document.Node) *document.Node {
	merged := at.Map()
	for _, layer := range layers {
		for _, key := range t.Keys(layer) {
			merged.Set(key, layer.Get(key))
		}
	}
	return merged
}

// levels names an environment's defaults, then the key that holds the next level, and so on.
var levels = []string{"environment_defaults", "k8_clusters", "k8_defaults", "node_groups", "node_group_defaults"}

func (t *translator) withDefaults(given *document.Node, levels []string) *document.Node {
	merged := t.over(given, t.defaults.Get(levels[0]), given)
	if len(levels) == 1 || !given.Get(levels[1]).IsMap() {
		return merged
	}
	members := given.Map()
	for _, name := range given.Get(levels[1]).Keys() {
		members.Set(name, t.withDefaults(given.Get(levels[1], name), levels[2:]))
	}
	merged.Set(levels[1], members)
	return merged
}
