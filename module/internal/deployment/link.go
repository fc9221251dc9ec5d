package deployment

import (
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
}

// link turns the names in inputs and after into ids, and puts the stacks in order.
func (l *loader) link(d *Deployment, environments *document.Node) {
	g := linker{l, map[string]*Definition{}, map[string][]string{}}
	var bootstraps []*Definition
	for _, s := range d.Stacks {
		g.byID[s.ID], g.byName[s.Name] = s, append(g.byName[s.Name], s.ID)
		if s.Bootstrap {
			bootstraps = append(bootstraps, s)
		}
	}
	earlier := g.promotion(d, environments)
	for _, s := range d.Stacks {
		s.After, s.Follows = g.findAll(s, s.own.Get("after")), earlier[s.Environment]
		for _, bootstrap := range bootstraps {
			if !s.Bootstrap && (bootstrap.Environment == "" || bootstrap.Environment == s.Environment) {
				s.After = append(s.After, bootstrap.ID)
			}
		}
		s.After = sortedSet(s.After)
		s.Needs = append([]string{}, s.After...)
		for i, input := range s.Inputs {
			ids := g.find(s, input.Node, input.Stack)
			if len(ids) != 1 {
				g.Fail(input.Node, "input %s of %s must name one stack: choose from %s", input.Name, s.ID, strings.Join(g.byName[input.Stack], ", "))
				return
			}
			s.Inputs[i].Stack, s.Needs = ids[0], append(s.Needs, ids[0])
		}
		s.Needs = sortedSet(s.Needs)
	}
	for _, s := range d.Stacks {
		s.DestroyAfter = append(s.DestroyAfter, g.findAll(s, s.Node.Get("destroy_after"))...)
		for _, id := range s.Needs {
			if needed := g.byID[id]; needed.Node.Get("destroy_after") == nil {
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
			Needs: s.Needs, Follows: s.Follows, DestroyAfter: s.DestroyAfter,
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
	members, earlier := map[string][]string{}, map[string][]string{}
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

// find resolves a name: in the stack's own environment, else as an id. For a global stack it means every environment's.
func (g linker) find(from *Definition, at *document.Node, name string) []string {
	for _, id := range []string{path.Join(from.Environment, name), name} {
		if g.byID[id] != nil {
			return []string{id}
		}
	}
	if g.byName[name] == nil {
		g.Fail(at, "%s refers to stack %q, which does not exist%s", from.ID, name, suggest.Hint(name, slices.Collect(maps.Keys(g.byName))))
	}
	if from.Environment != "" {
		return nil // it is not in this environment
	}
	return g.byName[name]
}
