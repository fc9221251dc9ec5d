package terragrunt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
)

// The keys come in this order, and any other after them.
var keyOrder = []string{
	"name", "binary_path", "defaults", "environments", "path", "sources", "url", "source", "scope", "copy",
	"variables_as_text", "look_up", "overlay", "keep", "after", "type", "prefix", "backend", "assume_role", "env",
	"optional_variables", "from", "expr", "inputs",
}

func printed(file map[string]any, warnings []string) (string, error) {
	var text strings.Builder
	text.WriteString("# Converted from Terragrunt. Its paths start at the converted folder, so save it there.\n")
	for _, warning := range warnings {
		text.WriteString("# " + strings.ReplaceAll(space.ReplaceAllString(warning, " "), "{", "(") + "\n")
	}
	top, _ := nodeOf(file)
	top.Style = 0
	encoded, err := importing.Encode(top)
	return text.String() + encoded, err
}

// nodeOf also gives the value's width on one line. A short list or map is written on one.
func nodeOf(value any) (node *yaml.Node, width int) {
	node = &yaml.Node{Kind: yaml.SequenceNode}
	var parts []any
	switch value := value.(type) {
	case []string:
		for _, item := range value {
			parts = append(parts, item)
		}
	case []any:
		parts = value
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.SortedFunc(maps.Keys(value), compareKeys) {
			parts = append(parts, key, value[key])
		}
	default:
		return scalarOf(value)
	}
	for _, part := range parts {
		inner, innerWidth := nodeOf(part)
		node.Content = append(node.Content, inner)
		width += innerWidth + len(", ")
	}
	if width <= widestLine {
		node.Style = yaml.FlowStyle
	}
	return node, width + len("{}")
}

const widestLine = 80

func compareKeys(a, b string) int {
	rank := func(key string) int {
		if i := slices.Index(keyOrder, key); i >= 0 {
			return i
		}
		if key == "stacks" {
			return len(keyOrder) + 1
		}
		return len(keyOrder)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

func scalarOf(value any) (node *yaml.Node, width int) {
	node = &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	switch value := value.(type) {
	case nil:
		node.Value = "null"
	case bool, json.Number:
	case gap:
		node.Tag = document.GapTag
		node.Style = yaml.DoubleQuotedStyle
		node.Value = importing.HideBraces(string(value))
	case lookUps:
		node.Style = yaml.DoubleQuotedStyle
		node.Value = envMarker.ReplaceAllStringFunc(importing.HideBraces(string(value)), lookUpOf)
	case string:
		node.Tag = "!!str"
		if importing.LooksLikeJinja(value) {
			node.Style = yaml.DoubleQuotedStyle
			node.Value = importing.HideBraces(value)
		}
	}
	if strings.Contains(node.Value, "\n") {
		return node, widestLine
	}
	return node, len(node.Value)
}

// lookUpOf fails for a variable that is unset and has no default, as get_env does.
func lookUpOf(marker string) string {
	arguments := argumentsOf(marker)
	fallback := "undef()"
	if len(arguments) > 1 {
		fallback = "'" + arguments[1] + "'"
	}
	return fmt.Sprintf("{{ lookup('env', '%s', default=%s) }}", arguments[0], fallback)
}
