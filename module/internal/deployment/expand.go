package deployment

import (
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// member is a stack of the file, or one that its for_each makes.
type member struct {
	name, group, key string
	// declared is the stack's settings, and ofKey those of the key.
	declared, ofKey *document.Node
}

// expand makes one stack for each name, key and environment, from its layers of settings.
func (l *loader) expand(d *Deployment, top *document.Node) {
	environments := top.Get("environments")
	stacks := top.Get("stacks")
	members := l.members(d, stacks)
	names := slices.Clone(stacks.Keys())
	for _, m := range members {
		names = append(names, m.name)
	}
	for _, name := range d.Environments {
		l.checkName(environments.Get(name), name)
		l.Only(environments.Get(name, "stacks"), names...)
	}
	for _, m := range members {
		for _, environment := range l.environmentsOf(document.Merge(m.declared, m.ofKey), d.Environments) {
			if len(d.Stacks) == MostStacks {
				l.Fail(m.declared, "the deployment is over the limit of %d stacks", MostStacks)
			}
			if l.Err != nil {
				return
			}
			d.Stacks = append(d.Stacks, l.define(d, m, environment))
		}
	}
}

func (l *loader) members(d *Deployment, stacks *document.Node) (members []member) {
	d.groups = map[string][]string{}
	isTaken := map[string]bool{}
	for _, name := range stacks.Keys() {
		declared := stacks.Get(name)
		l.checkName(declared, name)
		if declared.Get("for_each") == nil {
			if each := declared.Get("each"); each.IsSet() {
				l.Fail(each, "each names the variable that gets the key, and %s has no for_each", name)
			}
			members = append(members, member{name: name, declared: declared})
			continue
		}
		d.groups[name] = []string{}
		for _, m := range l.forEach(name, declared) {
			if isTaken[m.name] || stacks.Get(m.name) != nil {
				l.Fail(m.ofKey, "the key %q makes a second stack named %s", m.key, m.name)
			}
			isTaken[m.name] = true
			d.groups[name] = append(d.groups[name], m.name)
			members = append(members, m)
		}
	}
	return members
}

func (l *loader) forEach(group string, declared *document.Node) (members []member) {
	given := declared.Get("for_each")
	keys := given.Keys()
	places := []*document.Node{}
	for _, key := range keys {
		places = append(places, given.Get(key))
	}
	if !given.IsMap() {
		keys = l.Strings(given)
		places = l.Items(given)
	}
	switch {
	case !given.IsMap() && !given.IsList() && !isTemplate(l.String(given)):
		l.Fail(given, "for_each must be a list of keys, or a map from each key to its settings; for none, write []")
	case len(keys) > MostStacks:
		l.Fail(given, "the deployment is over the limit of %d stacks", MostStacks)
	}
	each := l.String(declared.Get("each"))
	for i := 0; i < len(keys) && l.Err == nil; i++ {
		key := keys[i]
		ofKey := places[i].Map()
		l.checkName(places[i], key)
		if places[i].IsMap() {
			ofKey = places[i]
		}
		if set := document.Merge(declared.Get("variables"), ofKey.Get("variables")).Get(each); set != nil {
			l.Fail(set, "each gives the variable %s the key; remove one", each)
		}
		if each != "" {
			variables := declared.Get("each").Map(each, key)
			ofKey = document.Merge(ofKey.Map("variables", variables), ofKey)
		}
		members = append(
			members,
			member{name: group + "-" + key, group: group, key: key, declared: declared, ofKey: ofKey},
		)
	}
	return members
}

func (l *loader) define(d *Deployment, m member, environment string) *Definition {
	ofEnvironment := d.top.Get("environments", environment)
	levels := layers{
		InDefaults:    d.top.Get("defaults"),
		OnEnvironment: ofEnvironment,
		OnStack:       m.declared,
		OnKey:         m.ofKey,
	}
	levels[OnStackInEnvironment] = ofEnvironment.Get("stacks", m.name)
	if m.group != "" {
		levels[OnStackInEnvironment] = ofEnvironment.Get("stacks", m.group)
		levels[OnKeyInEnvironment] = ofEnvironment.Get("stacks", m.name)
	}
	s := &Definition{
		ID:          filepath.Join(environment, m.name),
		Name:        m.name,
		Environment: environment,
		Group:       m.group,
		Key:         m.key,
		Node:        m.declared,
	}
	withSources := m.declared
	for _, settings := range levels[OnKey:] {
		if settings.Get("sources").IsSet() || settings.Get("path").IsSet() {
			withSources = settings
		}
	}
	s.Sources = l.sources(withSources)
	all := l.merge(levels)
	l.read(s, d, document.Merge(levels[OnStack:]...), all)
	// Said of the whole for_each, it is the former name of that.
	if from := levels.narrowest("moved_from"); s.Key != "" && s.MovedFrom != "" && from.Level != OnKey &&
		from.Level != OnKeyInEnvironment {
		s.MovedFrom += "-" + s.Key
	}
	l.placeVariables(s, levels, all)
	s.Configured = len(s.OwnVariables)+len(ofEnvironment.Get("variables").Keys()) > 0
	return s
}

func (l *loader) environmentsOf(declared *document.Node, all []string) []string {
	only := l.Strings(declared.Get("environments"))
	if given := declared.Get("environments"); given != nil && (!given.IsSet() || given.Plain() == "") {
		l.Fail(given, "environments is empty, as an unset variable gives; name some, or leave the key out for all")
	}
	for _, name := range only {
		if !slices.Contains(all, name) {
			l.Fail(declared.Get("environments"), "there is no environment %q%s", name, suggest.Hint(name, all))
		}
	}
	if l.Choice(declared.Get("scope"), "environment", "global") == "global" || len(all) == 0 {
		return []string{""}
	}
	return slices.DeleteFunc(
		slices.Clone(all),
		func(name string) bool { return declared.Get("environments").IsSet() && !slices.Contains(only, name) },
	)
}
