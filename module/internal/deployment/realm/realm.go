// Package realm translates the realm utility's configuration, with its defaults.yaml, into a deployment.
package realm

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

type translator struct {
	document.Reader
	defaults *document.Node
}

// Translate converts a realm file. base is the folder that holds defaults.yaml and templates.
func Translate(top *document.Node, base string) (*document.Node, error) {
	defaults, err := document.ReadFile(filepath.Join(base, "defaults.yaml"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	t := &translator{defaults: defaults}
	t.Only(top, "globals", "environments", "action_order")
	t.Only(defaults, "globals", "environment_defaults", "k8_defaults", "node_group_defaults", "action_order", "default_actions")
	t.checkDefaultActions()

	globals := over(top.Map(), over(defaults.Get("globals"), top.Get("globals")))
	environments := top.Map()
	for _, name := range t.Keys(top.Get("environments")) {
		given := top.Get("environments", name)
		variables := document.Merge(t.environment(given), given.Map("environment", name))
		environments.Set(name, given.Map("template_variables", variables))
	}
	order := t.Only(over(top.Map(), over(defaults.Get("action_order"), top.Get("action_order"))), "apply", "destroy")
	name := strings.Trim(t.String(globals.Get("company"))+"-"+t.String(globals.Get("realm")), "-")
	return top.Map(
		"name", cmp.Or(name, "realm"),
		"defaults", top.Map("scripts", true, "template_variables", globals),
		"environments", environments,
		"stacks", t.stacks(order, len(environments.Keys()) > 0),
	), t.Err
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
				return strings.HasPrefix(word, "-var") || strings.HasPrefix(word, "-target") || strings.HasPrefix(word, "-backend-config")
			}) {
				t.Fail(item, "default_actions: tfgate runs init, plan and apply itself, and cannot honour %q; move it into %s.sh",
					strings.Join(words, " "), action)
			}
		}
	}
}

// over is the utility's merge, in which an empty list, like an empty map, leaves the default as it is.
func over(defaults, given *document.Node) *document.Node {
	if !defaults.IsMap() || !given.IsMap() {
		if items, isList := given.Plain().([]any); isList && len(items) == 0 && defaults != nil {
			return defaults
		}
		return document.Merge(defaults, given)
	}
	merged := given.Map()
	for _, key := range slices.Concat(defaults.Keys(), given.Keys()) {
		merged.Set(key, over(defaults.Get(key), given.Get(key)))
	}
	return merged
}

func (t *translator) environment(given *document.Node) *document.Node {
	return t.withDefaults(given, []string{"environment_defaults", "k8_clusters", "k8_defaults", "node_groups", "node_group_defaults"})
}

// withDefaults merges one level. levels names its defaults, then the key that holds the next level, and so on.
func (t *translator) withDefaults(given *document.Node, levels []string) *document.Node {
	t.Keys(given)
	merged := over(given.Map(), over(t.defaults.Get(levels[0]), given))
	if len(levels) == 1 || !merged.Get(levels[1]).IsMap() {
		return merged
	}
	members := merged.Map()
	for _, name := range merged.Get(levels[1]).Keys() {
		members.Set(name, t.withDefaults(merged.Get(levels[1], name), levels[2:]))
	}
	merged.Set(levels[1], members)
	return merged
}

// stacks chains the folders in the order of apply. One that destroy does not list is kept.
func (t *translator) stacks(order *document.Node, hasEnvironments bool) *document.Node {
	stacks := order.Map()
	for _, item := range t.Items(t.Need(order, "apply")) {
		name, folder, isGlobal := t.entry(item)
		if stacks.Get(name) != nil {
			t.Fail(item, "two entries of action_order would both be the stack %q", name)
		}
		if !isGlobal && !hasEnvironments {
			continue
		}
		stack := item.Map("path", folder, "keep", true)
		if isGlobal {
			stack.Set("scope", "global")
		}
		if earlier := stacks.Keys(); len(earlier) > 0 {
			stack.Set("after", []any{earlier[len(earlier)-1]})
		} else if name == "backend" {
			stack.Set("bootstrap", true)
		}
		stacks.Set(name, stack)
	}
	previous := []any{}
	for _, item := range t.Items(order.Get("destroy")) {
		name, _, isGlobal := t.entry(item)
		if stack := stacks.Get(name); stack != nil {
			stack.Set("keep", false)
			stack.Set("destroy_after", previous)
			previous = []any{name}
		} else if isGlobal || hasEnvironments {
			t.Fail(item, "destroy lists %s, and apply does not", t.String(item))
		}
	}
	for _, name := range stacks.Keys() {
		if stack := stacks.Get(name); stack.Get("destroy_after") == nil {
			stack.Set("destroy_after", []any{})
		}
	}
	return stacks
}

func (t *translator) entry(item *document.Node) (name, folder string, isGlobal bool) {
	first, rest, _ := strings.Cut(path.Clean(t.String(item)), "/")
	name = strings.NewReplacer("/", "-", ".", "-").Replace(rest)
	switch first {
	case "global":
		return cmp.Or(name, first), path.Join("templates/global", rest), true
	case "environments":
		return strings.TrimSuffix("deployment-"+name, "-"), path.Join("templates/deployment", rest), false
	}
	t.Fail(item, `an entry of action_order starts with "global" or "environments", not %q`, first)
	return "", "", true
}
