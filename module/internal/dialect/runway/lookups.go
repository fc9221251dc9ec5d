package runway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A look-up has the form ${KIND QUERY::key=value, key=value}. One that fails leaves its error in the value's place.
// That counts only where a Terraform module takes the value, since other kinds of module may be left to Runway.

// fixed gives a value in which no look-up has failed.
func (t *translator) fixed(n *document.Node) *document.Node {
	t.Err = cmp.Or(t.Err, firstFailure(n))
	return n
}

func firstFailure(n *document.Node) (failure error) {
	switch {
	case n.IsMap():
		for _, key := range n.Keys() {
			failure = cmp.Or(failure, firstFailure(n.Get(key)))
		}
	case n.IsList():
		for _, item := range itemsOf(n) {
			failure = cmp.Or(failure, firstFailure(item))
		}
	default:
		failure, _ = n.Plain().(error)
	}
	return failure
}

// readVariables lets each top-level key of the file replace the whole of the one in runway.yml.
func (t *translator) readVariables(top *document.Node) *document.Node {
	inline := top.Get("variables")
	variables := document.Merge(top.Map(), inline)
	dir := tree.From(t.Base, t.String(inline.Get("sys_path")))
	paths := []string{filepath.Join(dir, "runway.variables.yml"), filepath.Join(dir, "runway.variables.yaml")}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !tree.IsFile(path) })
	if given := t.String(inline.Get("file_path")); given != "" {
		paths = []string{tree.From(t.Base, given)}
	}
	if len(paths) == 0 {
		return variables
	}
	file, err := document.ReadFile(paths[0])
	if err != nil {
		t.Fail(cmp.Or(inline, top), "reading the variables: %w", err)
	}
	for _, key := range file.Keys() {
		variables.Set(key, file.Get(key).AsPython())
	}
	return variables
}

// resolve gives a value with each look-up replaced.
func (t *translator) resolve(n *document.Node) *document.Node {
	switch {
	case n.IsMap():
		resolved := n.Map()
		for _, key := range n.Keys() {
			resolved.Set(key, t.resolve(n.Get(key)))
		}
		return resolved
	case n.IsList():
		items := []any{}
		for _, item := range itemsOf(n) {
			items = append(items, t.resolve(item))
		}
		return n.From(n.Name, items)
	}
	text, _ := n.Plain().(string)
	if !lookUpStart.MatchString(text) {
		return n
	}
	value, err := t.resolveText(n, text)
	if err != nil {
		return n.From(n.Name, n.Errorf("%w", err))
	}
	return value
}

var (
	lookUpStart = regexp.MustCompile(`\$\{([\w.-]+)[\s\p{Z}]+`)
	token       = regexp.MustCompile(lookUpStart.String() + `|\}|\$|[^$}]+`)
)

// open is a look-up whose end is yet to come, with the parts of its query. The first is the whole text.
type open struct {
	kind  string
	parts []*document.Node
}

// resolveText takes the innermost look-up first.
func (t *translator) resolveText(at *document.Node, text string) (*document.Node, error) {
	nested := []*open{{}}
	for _, match := range token.FindAllStringSubmatch(text, -1) {
		if match[1] != "" {
			nested = append(nested, &open{kind: match[1]})
			continue
		}
		part := at.From(at.Name, match[0])
		if innermost := nested[len(nested)-1]; match[0] == "}" && len(nested) > 1 {
			query, err := join(innermost.parts)
			if err != nil {
				return nil, err
			}
			part, err = t.lookUp(at, innermost.kind, query)
			if err != nil {
				return nil, err
			}
			nested = nested[:len(nested)-1]
		}
		around := nested[len(nested)-1]
		around.parts = append(around.parts, part)
	}
	if len(nested) > 1 {
		return nil, fmt.Errorf("the look-up %s has no closing brace", nested[1].kind)
	}
	// One that is the whole text keeps its type.
	if whole := nested[0].parts; len(whole) == 1 {
		return whole[0], nil
	}
	joined, err := join(nested[0].parts)
	return at.From(at.Name, joined), err
}

func join(parts []*document.Node) (string, error) {
	var joined strings.Builder
	for _, part := range parts {
		switch value := part.Plain().(type) {
		case string, json.Number:
			fmt.Fprint(&joined, value)
		case error:
			return "", value
		default:
			return "", errors.New("a look-up within a text must give a text or a number; add ::transform=str")
		}
	}
	return joined.String(), nil
}

func (t *translator) lookUp(at *document.Node, kind, text string) (*document.Node, error) {
	query, list, hasArguments := strings.Cut(text, "::")
	arguments := map[string]string{}
	for argument := range strings.SplitSeq(list, ",") {
		key, value, isPair := strings.Cut(argument, "=")
		if hasArguments && !isPair {
			return nil, fmt.Errorf("the look-up of %s needs key=value after each comma", query)
		}
		arguments[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	var found *document.Node
	switch kind {
	case "env":
		found = t.env.Get(query)
		if value, isInherited := t.Env[query]; found == nil && isInherited {
			found = at.From(at.Name, value)
		}
	case "var":
		found = cmp.Or(t.variables.Get(strings.Split(query, ".")...), t.variables.Get(query))
	default:
		return nil, fmt.Errorf("the look-up %s is not supported, only env and var; "+
			"write the value, or set it in the environment and write ${env NAME}", kind)
	}
	found = cmp.Or(found, at.From(at.Name, arguments["default"]))
	if found.Plain() == "" {
		return nil, fmt.Errorf("the look-up %s finds no %s; set it, or add ::default=VALUE", kind, query)
	}
	return format(found, arguments)
}

// format applies load, get and transform, in that order.
func format(value *document.Node, arguments map[string]string) (*document.Node, error) {
	if parser := arguments["load"]; parser != "" {
		var err error
		value, err = load(value, parser)
		if err != nil {
			return nil, err
		}
	}
	if path := arguments["get"]; path != "" {
		if !value.IsMap() {
			return nil, errors.New("get needs a map; add load=json or load=yaml")
		}
		value = cmp.Or(value.Get(strings.Split(path, ".")...), value.From(value.Name, nil))
	}
	text, _ := value.Plain().(string)
	if slices.Contains([]string{"none", "null"}, strings.ToLower(text)) && arguments["transform"] != "str" {
		value = value.From(value.Name, nil)
	}
	switch arguments["transform"] {
	case "":
		return value, nil
	case "str":
		return value.From(value.Name, asText(value, arguments)), nil
	case "bool":
		isTrue := slices.Contains([]string{"yes", "true", "t", "1", "on", "y"}, strings.ToLower(text))
		return value.From(value.Name, isTrue || value.Plain() == true), nil
	}
	return nil, errors.New("transform is str or bool")
}

func load(value *document.Node, parser string) (*document.Node, error) {
	text, isText := value.Plain().(string)
	if !isText || parser != "json" && parser != "yaml" {
		return nil, errors.New("load is json or yaml, and needs a text")
	}
	if parser == "json" {
		file, err := document.Parse("the value to load", []byte(`{"value": `+text+`}`))
		return file.Get("value"), err
	}
	file, err := document.Parse("the value to load", []byte("value:\n "+strings.ReplaceAll(text, "\n", "\n ")))
	return file.Get("value").AsPython(), err
}

// asText is transform=str, which gives a map as JSON within JSON.
func asText(value *document.Node, arguments map[string]string) string {
	switch {
	case value.IsList():
		return strings.Join(new(document.Reader).Strings(value), cmp.Or(arguments["delimiter"], ","))
	case value.IsMap():
		width, _ := strconv.Atoi(arguments["indent"]) // without one, it is 0
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(asJSON(value)), "", strings.Repeat(" ", max(0, width))) // it is JSON
		return quoted(indented.String())
	}
	if _, isBoolean := value.Plain().(bool); isBoolean {
		return quoted(asPython(value))
	}
	return asPython(value)
}
