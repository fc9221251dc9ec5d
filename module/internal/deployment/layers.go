package deployment

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Level is how narrow a place in the file is.
type Level int

// The places, the widest first.
const (
	InDefaults Level = iota
	OnEnvironment
	OnStack
	OnKey
	OnStackInEnvironment
	OnKeyInEnvironment
)

// layers holds what each level says of one stack. Any may be nil, but for that of the stack.
type layers [OnKeyInEnvironment + 1]*document.Node

// Placed is a value with its level.
type Placed struct {
	*document.Node
	Level Level
	// IsOptional says that no stack need declare it.
	IsOptional bool
}

// narrowest finds the place that has the last word on a value. Its node is nil if none has a word.
func (ls layers) narrowest(path ...string) (found Placed) {
	for level, settings := range ls {
		if value := settings.Get(path...); value != nil {
			found = Placed{Node: value, Level: Level(level)}
		}
	}
	return found
}

// merge gives the stack's settings.
func (l *loader) merge(ls layers) *document.Node {
	merged := document.Merge(append([]*document.Node{ls[OnStack].Map()}, ls[:]...)...)
	if !merged.IsMap() {
		return merged
	}
	// A key with nothing under it, as when its lines are commented out, lifts no protection.
	for _, name := range []string{"check_destroy", "keep"} {
		for _, settings := range ls {
			if value := settings.Get(name); value.IsSet() && value.Plain() != "" {
				merged.Set(name, value)
			}
		}
	}
	merged.Set(
		"forbid", l.addUp(ls, "forbid", func(rule *document.Node) string { return l.String(rule.Get("address")) }),
	)
	merged.Set(
		"policies",
		l.addUp(ls, "policies", func(folder *document.Node) string { return filepath.Clean(l.String(folder)) }),
	)
	if backend := ls.backend(); backend != nil {
		merged.Set("backend", backend)
	}
	return merged
}

// addUp joins the lists of the gate. A place takes away a wider one's item only by naming it in lift.
func (l *loader) addUp(ls layers, key string, nameOf func(*document.Node) string) []any {
	var items []*document.Node
	for _, settings := range ls {
		for _, lift := range l.Items(settings.Get("lift")) {
			before := len(items)
			items = slices.DeleteFunc(items, func(item *document.Node) bool {
				return nameOf(item) == l.String(lift) ||
					key == "policies" && nameOf(item) == filepath.Clean(l.String(lift))
			})
			l.noteLift(lift, len(items) < before)
		}
		if own := settings.Get(key); own.Plain() == "" {
			l.Fail(own, "%s is an empty string, as an unset variable gives; name some, or leave the key out", key)
		}
		items = append(items, l.Items(settings.Get(key))...)
	}
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

func (l *loader) noteLift(lift *document.Node, hasLifted bool) {
	if l.lifts == nil {
		l.lifts = map[*document.Node]bool{}
	}
	l.lifts[lift] = l.lifts[lift] || hasLifted
}

// checkLifts refuses one that takes nothing away from any stack.
func (l *loader) checkLifts() {
	byLine := func(a, b *document.Node) int { return cmp.Compare(a.Line, b.Line) }
	for _, lift := range slices.SortedFunc(maps.Keys(l.lifts), byLine) {
		if !l.lifts[lift] {
			l.Fail(
				lift,
				"lift names %q, and no wider place has a forbid rule with that address, nor such a folder of policies",
				l.String(lift),
			)
		}
	}
}

// backend merges the layers' own. One that names another type takes no config from those before it.
func (ls layers) backend() *document.Node {
	merged := ls[OnStack].Map()
	for _, settings := range ls {
		kind := settings.Get("backend", "type")
		if earlier := merged.Get("backend", "type"); kind.IsSet() && earlier.IsSet() &&
			kind.Plain() != earlier.Plain() {
			backend := document.Merge(kind.Map(), merged.Get("backend"))
			backend.Set("config", kind.Map())
			merged = kind.Map("backend", backend)
		}
		if own := settings.Get("backend"); own != nil {
			merged = document.Merge(merged, own.Map("backend", own))
		}
	}
	return merged.Get("backend")
}

// placeVariables notes where each variable is set, and refuses one that the stack's other settings would beat.
func (l *loader) placeVariables(s *Definition, ls layers, all *document.Node) {
	s.FilesLevel = ls.narrowest("variables_files").Level
	s.VariablePlaces = map[string]Placed{}
	for _, name := range slices.Concat(all.Get("variables").Keys(), all.Get("optional_variables").Keys()) {
		place := ls.narrowest("variables", name)
		if place.Node == nil {
			place = ls.narrowest("optional_variables", name)
			place.IsOptional = true
		}
		// An imported stack has its values so, and its own tool's order among them.
		if place.IsOptional && (place.Level >= OnStack || s.VariablesAsText) {
			continue
		}
		s.VariablePlaces[name] = place
		isInput := slices.ContainsFunc(s.Inputs, func(input Input) bool { return input.Name == name && !input.Local })
		if isInput && place.Level >= OnStack {
			l.Fail(place.Node, "%s is an input of %s too, which would win; remove one", name, s.ID)
		}
		if inEnv := ls.narrowest("env", "TF_VAR_"+name); inEnv.IsSet() && inEnv.Level >= place.Level {
			l.Fail(
				inEnv.Node,
				"TF_VAR_%s would lose to the variable on line %d; set it under variables here",
				name,
				place.Line,
			)
		}
	}
}
