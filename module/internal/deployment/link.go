package deployment

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

type linker struct {
	*loader
	byID   map[string]*Definition
	byName map[string][]string
	// groups holds the stacks of each for_each, by its name.
	groups map[string][]*Definition
}

// link turns the names in inputs and after into ids, and puts the stacks in order.
func (l *loader) link(d *Deployment, environments *document.Node) {
	g := linker{l, map[string]*Definition{}, map[string][]string{}, map[string][]*Definition{}}
	for name := range d.groups {
		g.groups[name] = []*Definition{}
	}
	var bootstraps []*Definition
	for _, s := range d.Stacks {
		g.byID[s.ID] = s
		g.byName[s.Name] = append(g.byName[s.Name], s.ID)
		if s.Group != "" {
			g.groups[s.Group] = append(g.groups[s.Group], s)
		}
		if s.Bootstrap {
			bootstraps = append(bootstraps, s)
		}
	}
	earlier := g.promotion(d, environments)
	for _, s := range d.Stacks {
		s.After = g.findAll(s, s.own.Get("after"))
		s.Follows = earlier[s.Environment]
		if own := g.findAll(s, s.own.Get("follows")); own != nil {
			s.Follows = sortedSet(append(own, s.Follows...))
		}
		s.DestroyFollows = g.findAll(s, s.own.Get("destroy_follows"))
		for _, bootstrap := range bootstraps {
			if !s.Bootstrap && (bootstrap.Environment == "" || bootstrap.Environment == s.Environment) {
				s.After = append(s.After, bootstrap.ID)
			}
		}
		s.After = sortedSet(s.After)
		s.Needs = append([]string{}, s.After...)
		for _, input := range s.Inputs {
			for i := range input.From {
				g.resolve(s, input, &input.From[i])
				s.Needs = append(s.Needs, input.From[i].IDs...)
			}
		}
		if g.Err != nil {
			return
		}
		s.Needs = sortedSet(s.Needs)
	}
	for _, s := range d.Stacks {
		s.DestroyAfter = append(s.DestroyAfter, g.findAll(s, s.own.Get("destroy_after"))...)
		for _, id := range s.Needs {
			if needed := g.byID[id]; needed.own.Get("destroy_after") == nil {
				needed.DestroyAfter = append(needed.DestroyAfter, s.ID)
			}
		}
	}
	if g.Err == nil {
		g.order(d)
	}
}

func (g linker) order(d *Deployment) {
	var nodes []graph.Node
	for _, s := range d.Stacks {
		nodes = append(nodes, graph.Node{
			ID: s.ID, Name: s.Name, Environment: s.Environment,
			Needs: s.Needs, Follows: s.Follows, DestroyAfter: s.DestroyAfter, DestroyFollows: s.DestroyFollows,
		})
	}
	var err error
	d.Graph, err = graph.New(nodes)
	if cycle, isCycle := errors.AsType[graph.CycleError](err); isCycle {
		g.Fail(g.byID[cycle[0]].Node, "%w", cycle)
	}
	for i, node := range d.Graph.Nodes() {
		d.Stacks[i] = g.byID[node.ID]
	}
}

// promotion gives, for each environment, the stacks of those that it comes after.
func (g linker) promotion(d *Deployment, environments *document.Node) map[string][]string {
	members := map[string][]string{}
	earlier := map[string][]string{}
	for _, s := range d.Stacks {
		members[s.Environment] = append(members[s.Environment], s.ID)
	}
	for _, environment := range d.Environments {
		for _, item := range g.Items(environments.Get(environment, "after")) {
			name := g.String(item)
			if !slices.Contains(d.Environments, name) {
				g.Fail(item, "there is no environment %q%s", name, suggest.Hint(name, d.Environments))
			}
			earlier[environment] = append(earlier[environment], members[name]...)
		}
	}
	return earlier
}

func sortedSet(ids []string) []string {
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (g linker) findAll(from *Definition, list *document.Node) (ids []string) {
	for _, item := range g.Items(list) {
		ids = append(ids, g.find(from, item, g.String(item))...)
	}
	return ids
}

// resolve finds the one stack that an origin means, or all that it gathers.
func (g linker) resolve(from *Definition, input Input, origin *Origin) {
	origin.IDs = g.find(from, input.Node, origin.Stack)
	_, name := SplitID(origin.Stack)
	if g.groups[name] == nil || from.Key != "" {
		if len(origin.IDs) != 1 {
			g.Fail(
				input.Node,
				"input %s of %s must name one stack: choose from %s",
				input.Name,
				from.ID,
				strings.Join(g.idsOf(name, from.Key), ", "),
			)
		}
		return
	}
	origin.Keys = []string{}
	for _, id := range origin.IDs {
		if first := g.byID[origin.IDs[0]]; g.byID[id].Environment != first.Environment {
			g.Fail(
				input.Node,
				"input %s of %s must name one environment, as in %s/%s",
				input.Name,
				from.ID,
				first.Environment,
				name,
			)
		}
		origin.Keys = append(origin.Keys, g.byID[id].Key)
	}
}

func (g linker) idsOf(name, key string) []string {
	if g.groups[name] != nil {
		return g.byName[name+"-"+key]
	}
	return g.byName[name]
}

// findInGroup gives the stack with the same key to one that has a key, and to any other all that are not retired.
func (g linker) findInGroup(from *Definition, at *document.Node, word string) (ids []string) {
	environment, name := SplitID(word)
	if from.Key != "" {
		if g.byName[name+"-"+from.Key] == nil {
			g.Fail(
				at,
				"%s refers to %s, whose for_each has no key %q; add that, or name one of its stacks, as %s-KEY",
				from.ID,
				name,
				from.Key,
				name,
			)
		}
		return g.find(from, at, word+"-"+from.Key)
	}
	if environment != "" &&
		!slices.ContainsFunc(g.groups[name], func(s *Definition) bool { return s.Environment == environment }) {
		g.Fail(at, "%s refers to stack %q, which does not exist", from.ID, word)
	}
	environment = cmp.Or(environment, from.Environment)
	for _, s := range g.groups[name] {
		if (environment == "" || s.Environment == "" || s.Environment == environment) && (!s.Retired || from.Retired) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// find resolves a name: in the stack's own environment, else as an id. For a global stack it means every environment's.
func (g linker) find(from *Definition, at *document.Node, name string) []string {
	if g.groups[path.Base(name)] != nil {
		return g.findInGroup(from, at, name)
	}
	for _, id := range []string{path.Join(from.Environment, name), name} {
		if g.byID[id] != nil {
			return []string{id}
		}
	}
	if g.byName[name] == nil {
		g.Fail(
			at,
			"%s refers to stack %q, which does not exist%s",
			from.ID,
			name,
			suggest.Hint(name, slices.AppendSeq(slices.Collect(maps.Keys(g.groups)), maps.Keys(g.byName))),
		)
	}
	if from.Environment != "" {
		return nil // it is not in this environment
	}
	return g.byName[name]
}
