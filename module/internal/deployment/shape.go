package deployment

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

// shape is what a value of the file may be. The loader checks the file against shapes, and the JSON Schema is derived from them.
type shape struct {
	// schema describes a value that has no parts, and read gives its plain form.
	schema map[string]any
	read   func(l *loader, n *document.Node) any
	// A record has keys. Each item of a list, and each entry of a dictionary, has one shape.
	keys          []key
	items, values *shape
	// short is the shape of a record's or a dictionary's short form, if it has one.
	short *shape
}

type key struct {
	name, doc string
	shape     *shape
	required  bool
}

func optional(name string, s *shape, doc string) key { return key{name, doc, s, false} }
func required(name string, s *shape, doc string) key { return key{name, doc, s, true} }

func record(keys ...key) *shape       { return &shape{keys: keys} }
func listOf(items *shape) *shape      { return &shape{items: items} }
func dictionary(values *shape) *shape { return &shape{values: values} }

type object = map[string]any

var (
	jinja  = object{"type": "string", "pattern": `\{\{`}
	scalar = object{"type": []string{"string", "number", "boolean", "null"}}

	anything = &shape{schema: object{}, read: func(_ *loader, n *document.Node) any { return n.Plain() }}
	values   = &shape{
		schema: object{"type": []string{"object", "null"}},
		read:   func(l *loader, n *document.Node) any { return l.Values(n) },
	}
	text     = &shape{schema: scalar, read: func(l *loader, n *document.Node) any { return l.String(n) }}
	filePath = &shape{schema: scalar, read: func(l *loader, n *document.Node) any { return l.path(n) }}
	flag     = &shape{
		schema: object{
			"anyOf": []any{
				object{"type": []string{"boolean", "null"}},
				object{"enum": []string{"yes", "no", "on", "off"}},
				jinja,
			},
		},
		read: func(l *loader, n *document.Node) any { return l.Bool(n) },
	}
	duration = &shape{
		schema: object{"anyOf": []any{object{"type": "string", "pattern": `^([0-9.]+(ns|us|ms|s|m|h))+$`}, jinja}},
		read:   func(l *loader, n *document.Node) any { return l.Duration(n).String() },
	}
	count = &shape{
		schema: object{"anyOf": []any{object{"type": "integer", "minimum": 0}, jinja}},
		read: func(l *loader, n *document.Node) any {
			number, err := strconv.Atoi(l.String(n))
			if err != nil || number < 0 {
				l.Fail(n, "%s must be a whole number", n.Name)
			}
			return number
		},
	}
	texts = listOf(text)
)

func choice(choices ...string) *shape {
	return &shape{
		schema: object{"anyOf": []any{object{"enum": choices}, jinja}},
		read:   func(l *loader, n *document.Node) any { return l.Choice(n, choices...) },
	}
}

// plain checks a value, and gives it without its places. What is null, in a record, is left out.
func (l *loader) plain(n *document.Node, s *shape) any {
	switch {
	case s.read != nil:
		return s.read(l, n)
	case s.short != nil && !n.IsMap():
		return l.plain(n, s.short)
	case s.items != nil:
		items := []any{}
		for _, item := range l.Items(n) {
			items = append(items, l.plain(item, s.items))
		}
		return items
	case s.values != nil:
		entries := object{}
		for _, name := range l.Keys(n) {
			entries[name] = l.plain(n.Get(name), s.values)
		}
		return entries
	}
	if n.IsSet() && !n.IsMap() {
		l.Fail(
			n,
			"%s must be a map, such as {%s: …}; its keys are %s",
			n.Name,
			s.keys[0].name,
			strings.Join(names(s.keys), ", "),
		)
	}
	l.Only(n, names(s.keys)...)
	return l.plainKeys(n, s.keys)
}

func (l *loader) plainKeys(n *document.Node, keys []key) object {
	entries := object{}
	for _, k := range keys {
		if k.required {
			l.Need(n, k.name)
		}
		if n.Get(k.name).IsSet() {
			entries[k.name] = l.plain(n.Get(k.name), k.shape)
		}
	}
	return entries
}

func names(keys []key) (listed []string) {
	for _, k := range keys {
		listed = append(listed, k.name)
	}
	return listed
}

// A key that starts so is a place for anchors.
var anchorKey = regexp.MustCompile(`^(x-|\.)`)

// Schema is the JSON Schema of the file, for editors.
func Schema() ([]byte, error) {
	shared := object{}
	for _, k := range settingKeys {
		shared[k.name] = k.describe()
	}
	top := record(topKeys...).describe()
	maps.Copy(top, object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "tfgate deployment file", "type": "object",
		"description":       "For editors. tfgate validate has the last word.",
		"patternProperties": object{anchorKey.String(): object{"description": "A place for anchors."}},
		"definitions":       shared,
	})
	encoded, err := json.MarshalIndent(top, "", " ")
	return append(encoded, '\n'), err
}

func (k key) describe() object {
	described := k.shape.describe()
	if k.doc != "" {
		described["description"] = k.doc
	}
	return described
}

func (s *shape) describe() object {
	switch {
	case s.short != nil:
		long := *s
		long.short = nil
		return object{"anyOf": []any{s.short.describe(), long.describe()}}
	case s.read != nil:
		return maps.Clone(s.schema)
	case s.items != nil && s.items.read != nil:
		return object{
			"anyOf": []any{object{"type": []string{"array", "null"}, "items": s.items.describe()}, s.items.describe()},
		}
	case s.items != nil:
		return object{"type": []string{"array", "null"}, "items": s.items.describe()}
	case s.values != nil:
		return object{"type": []string{"object", "null"}, "additionalProperties": s.values.describe()}
	}
	properties := object{}
	needed := []string{}
	for _, k := range s.keys {
		properties[k.name] = k.describe()
		if slices.Contains(settingKeys, k) {
			properties[k.name] = object{"$ref": "#/definitions/" + k.name}
		}
		if k.required {
			needed = append(needed, k.name)
		}
	}
	described := object{"type": []string{"object", "null"}, "additionalProperties": false, "properties": properties}
	if len(needed) > 0 {
		described["required"] = needed
	}
	maps.Copy(described, s.schema)
	return described
}

func isTemplate(text string) bool { return strings.Contains(text, "{{") }
