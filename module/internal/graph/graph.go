// Package graph is the stacks of a run and what each waits for: their edges, their order and their selection.
// It does no I/O.
package graph

import (
	"fmt"
	"slices"
	"strings"
)

// Node is one stack. Its edges are ids.
type Node struct {
	ID, Name, Environment string
	// Needs holds the stacks that it depends on.
	Needs []string
	// Follows holds the stacks that only come first, as those of an earlier environment do. It needs none of them.
	Follows []string
	// DestroyAfter holds the stacks that must be gone first.
	DestroyAfter []string
	// DestroyFollows holds those that only go first, in a destroy that has both.
	DestroyFollows []string
	// WaitsFor holds those that only come first, around a stack that is retired.
	WaitsFor []string
}

// Predecessors lists the stacks that are applied before this one.
func (n Node) Predecessors() []string { return slices.Concat(n.Needs, n.Follows, n.WaitsFor) }

// DestroyedFirst lists the stacks that are destroyed before this one.
func (n Node) DestroyedFirst() []string { return slices.Concat(n.DestroyAfter, n.DestroyFollows) }

// Graph has no cycle, in either direction. The zero value is empty.
type Graph struct {
	// nodes come in an order in which each follows its predecessors.
	nodes []*Node
	byID  map[string]*Node
}

// CycleError names the stacks that wait for each other. The first is the last too.
type CycleError []string

func (c CycleError) Error() string {
	return fmt.Sprintf("the stacks form a cycle: %s", strings.Join(c, " -> "))
}

// New orders the nodes, and keeps their given order where it can. Every edge must lead to one of them.
func New(nodes []Node) (Graph, error) {
	g := Graph{byID: map[string]*Node{}}
	for _, node := range nodes {
		g.nodes = append(g.nodes, &node)
		g.byID[node.ID] = &node
	}
	ordered, err := g.sorted(Node.Predecessors)
	if err != nil {
		return Graph{}, err
	}
	g.nodes = ordered
	if _, err := g.sorted(Node.DestroyedFirst); err != nil {
		return Graph{}, err
	}
	return g, nil
}

// sorted is a depth-first topological sort.
func (g Graph) sorted(edges func(Node) []string) ([]*Node, error) {
	var ordered []*Node
	var trail []string
	done := map[string]bool{}
	var visit func(*Node) error
	visit = func(node *Node) error {
		if done[node.ID] {
			return nil
		}
		if start := slices.Index(trail, node.ID); start >= 0 {
			return CycleError(append(trail[start:], node.ID))
		}
		trail = append(trail, node.ID)
		for _, id := range edges(*node) {
			if err := visit(g.byID[id]); err != nil {
				return err
			}
		}
		trail = trail[:len(trail)-1]
		done[node.ID] = true
		ordered = append(ordered, node)
		return nil
	}
	for _, node := range g.nodes {
		if err := visit(node); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// Nodes lists them in order.
func (g Graph) Nodes() []Node {
	nodes := make([]Node, len(g.nodes))
	for i, node := range g.nodes {
		nodes[i] = *node
	}
	return nodes
}

// Node gives the one with this id, which must be there.
func (g Graph) Node(id string) Node { return *g.byID[id] }

// Edge says that one stack needs another.
type Edge struct{ Dependent, Needed string }

// With returns the graph with further edges, and lists those that it left out, since they would close a cycle.
// An order of destruction that the graph has already beats that of a new edge.
func (g Graph) With(edges []Edge) (Graph, []Edge) {
	if len(edges) == 0 {
		return g, nil
	}
	grown, _ := New(g.Nodes()) // g has no cycle
	var refused []Edge
	for _, edge := range edges {
		dependent := grown.byID[edge.Dependent]
		needed := grown.byID[edge.Needed]
		if grown.reaches(needed.ID, dependent.ID, Node.Predecessors) {
			refused = append(refused, edge)
			continue
		}
		dependent.Needs = withID(dependent.Needs, needed.ID)
		if !grown.reaches(dependent.ID, needed.ID, Node.DestroyedFirst) {
			needed.DestroyAfter = withID(needed.DestroyAfter, dependent.ID)
		}
	}
	grown.nodes, _ = grown.sorted(Node.Predecessors) // no edge has closed a cycle
	return grown, refused
}

// Retiring turns round the edges of stacks that are destroyed while the others are applied. Each goes after what has
// needed it, which formerly lists, and before what it needs. Where both cannot be, the first counts.
func (g Graph) Retiring(ids []string, formerly []Edge) Graph {
	turned, _ := New(g.Nodes()) // g has no cycle
	var first, then []Edge
	for _, edge := range formerly {
		first = append(first, Edge{Dependent: edge.Needed, Needed: edge.Dependent})
	}
	for _, id := range ids {
		for _, needed := range turned.byID[id].Needs {
			then = append(then, Edge{Dependent: needed, Needed: id})
		}
		turned.byID[id].Needs = nil
	}
	for _, edge := range slices.Concat(first, then) {
		if !turned.reaches(edge.Needed, edge.Dependent, Node.Predecessors) {
			waiting := turned.byID[edge.Dependent]
			waiting.WaitsFor = withID(waiting.WaitsFor, edge.Needed)
		}
	}
	turned.nodes, _ = turned.sorted(Node.Predecessors) // no edge has closed a cycle
	return turned
}

func withID(ids []string, id string) []string {
	if slices.Contains(ids, id) {
		return ids
	}
	return append(slices.Clone(ids), id)
}

func (g Graph) reaches(from, to string, edges func(Node) []string) bool {
	return g.closure([]string{from}, edges)[to]
}

// Before holds the ids of all the stacks that are applied before this one.
func (g Graph) Before(id string) map[string]bool {
	return g.closure(g.Node(id).Predecessors(), Node.Predecessors)
}

// closure holds the given ids, and all that their edges lead to, however far away.
func (g Graph) closure(ids []string, edges func(Node) []string) map[string]bool {
	reached := map[string]bool{}
	pending := slices.Clone(ids)
	for len(pending) > 0 {
		id := pending[0]
		pending = pending[1:]
		if !reached[id] {
			reached[id] = true
			pending = append(pending, edges(g.Node(id))...)
		}
	}
	return reached
}
