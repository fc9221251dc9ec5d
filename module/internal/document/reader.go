package document

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Reader takes typed values from nodes. It keeps the first error, so that its caller checks once.
// A value that is missing or null reads as the zero value.
type Reader struct{ Err error }

// Fail records an error at a node.
func (r *Reader) Fail(at *Node, format string, args ...any) {
	if r.Err == nil {
		r.Err = at.Errorf(format, args...)
	}
}

// Keys lists the keys of what must be a map.
func (r *Reader) Keys(n *Node) []string {
	if n.IsSet() && !n.IsMap() {
		r.Fail(n, "%s must be a map; write each entry as KEY: VALUE", n.Name)
	}
	return n.Keys()
}

// Only refuses any other key in a map, and returns the map.
func (r *Reader) Only(n *Node, known ...string) *Node {
	for _, key := range r.Keys(n) {
		if !slices.Contains(known, key) {
			r.Fail(n.Get(key), "unknown key %q in %s%s", key, n.Name, suggest.Hint(key, known))
		}
	}
	return n
}

// Need returns an entry that must be there.
func (r *Reader) Need(n *Node, key string) *Node {
	if entry := n.Get(key); n != nil && (!entry.IsSet() || entry.scalar == "") {
		r.Fail(n, "%s needs %q", n.Name, key)
	}
	return n.Get(key)
}

// Values returns a map's plain values.
func (r *Reader) Values(n *Node) map[string]any {
	values := map[string]any{}
	for _, key := range r.Keys(n) {
		values[key] = n.Get(key).Plain()
	}
	return values
}

// Items returns a list's items. One scalar counts as a list of one.
func (r *Reader) Items(n *Node) []*Node {
	switch {
	case n.IsList():
		return n.items
	case n.IsMap():
		r.Fail(n, "%s must be a list; start each item with a dash", n.Name)
	case n.IsSet():
		return []*Node{n}
	}
	return nil
}

// String returns a scalar as it was typed.
func (r *Reader) String(n *Node) string {
	if n.IsMap() || n.IsList() {
		r.Fail(n, "%s must be a string", n.Name)
	} else if n.IsSet() {
		return fmt.Sprint(n.scalar)
	}
	return ""
}

// Strings returns a list of scalars.
func (r *Reader) Strings(n *Node) (texts []string) {
	for _, item := range r.Items(n) {
		texts = append(texts, r.String(item))
	}
	return texts
}

// Choice returns one of choices, by default the first.
func (r *Reader) Choice(n *Node, choices ...string) string {
	text := r.String(n)
	if text == "" {
		return choices[0]
	}
	if !slices.Contains(choices, text) {
		r.Fail(n, "%s cannot be %q%s", n.Name, text, suggest.Hint(text, choices))
	}
	return text
}

// Bool takes the spellings that Ansible's users know.
func (r *Reader) Bool(n *Node) bool {
	switch strings.ToLower(r.String(n)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
	default:
		r.Fail(n, "%s must be true or false", n.Name)
	}
	return false
}

// Duration reads a Go duration.
func (r *Reader) Duration(n *Node) time.Duration {
	text := r.String(n)
	duration, err := time.ParseDuration(text)
	if text != "" && (err != nil || duration < 0) {
		r.Fail(n, "%s must be a duration such as 90s or 1h30m, not %q", n.Name, text)
	}
	return duration
}
