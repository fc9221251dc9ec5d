// Package document reads YAML, JSON and HCL files into one kind of tree, in which every value knows its line.
package document

import (
	"fmt"
	"maps"
	"slices"
)

// Node is a map, a list or a scalar. A nil Node is a value that is not there, and every method takes one.
type Node struct {
	File string
	Line int
	// Name is the key that the value stands under, for messages.
	Name string

	scalar any
	// unquoted is a YAML scalar as it was typed, if it had no quotes and no tag.
	unquoted string
	items    []*Node
	// typed is the file from a scalar's own start on, which is at that line and column.
	typed       string
	typedLine   int32
	typedColumn int32
	keys        []string
	entries     map[string]*Node
}

// Errorf makes an error that starts with the node's place.
func (n *Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", n.File, n.Line, fmt.Errorf(format, args...))
}

// IsMap reports whether the node is a map.
func (n *Node) IsMap() bool { return n != nil && n.entries != nil }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n != nil && n.items != nil }

// IsSet reports whether the node is there, and is not null.
func (n *Node) IsSet() bool { return n.IsMap() || n.IsList() || n != nil && n.scalar != nil }

// Keys lists a map's keys, in the order of the file.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

// Get follows keys through maps.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil {
			return nil
		}
		n = n.entries[key]
	}
	return n
}

// Plain returns the value, without its places.
func (n *Node) Plain() any {
	switch {
	case n == nil:
		return nil
	case n.IsMap():
		entries := make(map[string]any, len(n.keys))
		for key, entry := range n.entries {
			entries[key] = entry.Plain()
		}
		return entries
	case n.IsList():
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.Plain()
		}
		return items
	}
	return n.scalar
}

// Set adds an entry to a map, or replaces one. The value is a node, or a plain value that takes the map's place.
// A nil node sets nothing.
func (n *Node) Set(key string, value any) {
	entry := n.From(key, value)
	if entry == nil {
		return
	}
	if n.entries[key] == nil {
		n.keys = append(n.keys, key)
	}
	n.entries[key] = entry
}

// Map makes a map, with this node's place, from keys and values in turn.
func (n *Node) Map(pairs ...any) *Node {
	made := &Node{File: n.File, Line: n.Line, Name: n.Name, entries: map[string]*Node{}}
	for pair := range slices.Chunk(pairs, 2) {
		made.Set(pair[0].(string), pair[1])
	}
	return made
}

// From makes a node, with this node's place, from a plain value that may hold nodes.
func (n *Node) From(name string, value any) *Node {
	made := &Node{File: n.File, Line: n.Line, Name: name}
	switch value := value.(type) {
	case *Node:
		return value
	case []any:
		made.items = []*Node{}
		for _, item := range value {
			made.items = append(made.items, n.From(name, item))
		}
	case map[string]any:
		made.entries = map[string]*Node{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			made.Set(key, value[key])
		}
	default:
		made.scalar = value
	}
	return made
}

// isSpeltNull tells `null` and `~` from a key with nothing after it.
func (n *Node) isSpeltNull() bool { return n != nil && !n.IsSet() && n.unquoted != "" }

// IsBare is true for a key with nothing after it.
func (n *Node) IsBare() bool { return n != nil && !n.IsSet() && !n.isSpeltNull() }

// Merge lays each node over the ones before it, and changes none. Maps merge deeply, and anything else replaces.
// An entry that is spelt as null clears.
func Merge(layers ...*Node) (merged *Node) {
	for _, over := range layers {
		switch {
		case over.IsMap() && merged.IsMap():
			under := merged
			merged = over.Map()
			for _, key := range slices.Concat(under.keys, over.keys) {
				switch {
				case merged.Get(key) != nil:
				case over.Get(key).isSpeltNull():
					merged.Set(key, over.Get(key))
				default:
					merged.Set(key, Merge(under.Get(key), over.Get(key)))
				}
			}
		// A key with nothing under it, as when its lines are commented out, is an empty map.
		case over != nil && (over.IsSet() || !merged.IsMap()):
			merged = over
		}
	}
	return merged
}
