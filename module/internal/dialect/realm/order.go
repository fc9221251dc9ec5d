package realm

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// stacks chains the folders in the order of apply. One that destroy does not list is kept.
func (t *translator) stacks(order, globals *document.Node, hasEnvironments bool) *document.Node {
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
			stack.Set("template_variables", globals)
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
		return cmp.Or(name, first), path.Join(t.templates, "global", rest), true
	case "environments":
		return strings.TrimSuffix("deployment-"+name, "-"), path.Join(t.templates, "deployment", rest), false
	}
	t.Fail(item, `an entry of action_order starts with "global" or "environments", not %q`, first)
	return "", "", true
}

// takeInTurn has one folder run at a time: each entry of the list, and within it each environment in the file's order.
func (t *translator) takeInTurn(environments, list *document.Node, key string) {
	var earlier []any
	for _, item := range t.Items(list) {
		name, _, isGlobal := t.entry(item)
		if isGlobal {
			continue
		}
		for _, environment := range environments.Keys() {
			if earlier != nil {
				inEnvironment(environments, environment, name).Set(key, slices.Clone(earlier))
			}
			earlier = append(earlier, path.Join(environment, name))
		}
	}
}

func inEnvironment(environments *document.Node, environment, stack string) *document.Node {
	settings := environments.Get(environment)
	for _, key := range []string{"stacks", stack} {
		if settings.Get(key) == nil {
			settings.Set(key, settings.Map())
		}
		settings = settings.Get(key)
	}
	return settings
}

// place has each stack stand where the utility generates it, below the realm's own folder.
func (t *translator) place(stacks, environments, order *document.Node, realmDir string) {
	for _, item := range t.Items(order.Get("apply")) {
		name, _, isGlobal := t.entry(item)
		entry := path.Clean(t.String(item))
		if isGlobal && t.Err == nil {
			standIn(stacks.Get(name), filepath.Join(realmDir, entry))
			continue
		}
		for _, environment := range environments.Keys() {
			dir := filepath.Join(realmDir, environment, strings.TrimPrefix(entry, "environments"))
			standIn(inEnvironment(environments, environment, name), dir)
		}
	}
}

// standIn also finds the state that the utility has left there, for a folder with no backend.
func standIn(settings *document.Node, dir string) {
	settings.Set("stands_in", dir)
	if state := filepath.Join(dir, "terraform.tfstate"); tree.IsFile(state) {
		settings.Set(
			"backend", settings.Map("type", "local", "derive_key", false, "config", settings.Map("path", state)),
		)
	}
}
