package runway

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tfgate/tfgate/module/internal/document"
)

// asVariable spells a parameter as Runway does for TF_VAR_.
func asVariable(value *document.Node) string {
	switch {
	case value.IsList():
		return asJSON(value)
	case value.IsMap():
		var pairs []string
		for _, key := range value.Keys() {
			pairs = append(pairs, fmt.Sprintf(`%s = "%s"`, key, asPython(value.Get(key))))
		}
		return "{ " + strings.Join(pairs, ", ") + " }"
	}
	return asPython(value)
}

// asPython is Python's str().
func asPython(value *document.Node) string {
	inner := func(part *document.Node) string {
		if text, isText := part.Plain().(string); isText {
			return "'" + text + "'"
		}
		return asPython(part)
	}
	var parts []string
	switch {
	case value.IsList():
		for _, item := range itemsOf(value) {
			parts = append(parts, inner(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.IsMap():
		for _, key := range value.Keys() {
			parts = append(parts, "'"+key+"': "+inner(value.Get(key)))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return cmp.Or(map[any]string{true: "True", false: "False", nil: "None"}[value.Plain()], fmt.Sprint(value.Plain()))
}

// asJSON is Python's json.dumps(). A variable with no type takes that very text.
func asJSON(value *document.Node) string {
	var parts []string
	switch {
	case value.IsList():
		for _, item := range itemsOf(value) {
			parts = append(parts, asJSON(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.IsMap():
		for _, key := range value.Keys() {
			parts = append(parts, quoted(key)+": "+asJSON(value.Get(key)))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case !value.IsSet():
		return "null"
	}
	if text, isText := value.Plain().(string); isText {
		return quoted(text)
	}
	return fmt.Sprint(value.Plain())
}

var shortEscapes = map[uint16]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`, '\b': `\b`, '\f': `\f`}

// quoted has only ASCII in it.
func quoted(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case shortEscapes[unit] != "":
			escaped.WriteString(shortEscapes[unit])
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		default:
			escaped.WriteByte(byte(unit))
		}
	}
	return `"` + escaped.String() + `"`
}
