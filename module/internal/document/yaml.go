package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// The limits on one file.
const (
	LargestFile = 8 << 20
	// MostValues counts each alias as all that it stands for.
	MostValues = 500_000
	deepest    = 100
)

// GapTag marks a value that a person has yet to fill in.
const GapTag = "!gap"

// ReadFile parses the file at path.
func ReadFile(path string) (*Node, error) {
	if tree.IsDir(path) {
		return nil, fmt.Errorf("%s is a folder; name the file in it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, LargestFile+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// ReadEntries gives the texts under these keys of a file, each of which must be there.
func ReadEntries(path string, keys ...string) ([]string, error) {
	top, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Reader
	var texts []string
	for _, key := range keys {
		texts = append(texts, r.String(r.Need(top, key)))
	}
	return texts, r.Err
}

var (
	hclStart        = regexp.MustCompile(`(?m)^\x{FEFF}?terraform\s*\{`)
	terragruntStart = regexp.MustCompile(
		`(?m)^\x{FEFF}?(remote_state|include|dependency|dependencies|inputs|generate|locals)\b`,
	)
)

// Parse reads a file whose top is a map. JSON is read as the YAML that it is.
func Parse(file string, content []byte) (*Node, error) {
	if len(content) > LargestFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", file, LargestFile>>20)
	}
	if err := checkEncoding(file, content); err != nil {
		return nil, err
	}
	if filepath.Ext(file) == ".hcl" &&
		(strings.HasPrefix(filepath.Base(file), "terragrunt.") || terragruntStart.Match(content)) {
		return nil, fmt.Errorf(
			"%s is Terragrunt's, which tfgate does not run; `tfgate convert FOLDER` prints its tree as a deployment file",
			file,
		)
	}
	if filepath.Ext(file) == ".hcl" || hclStart.Match(content) {
		return parseHCL(file, content)
	}
	documents, err := decodeAll(withoutJSONEscapes(content))
	switch {
	case err != nil:
		return nil, explainSyntax(file, content, err)
	case len(documents) == 0:
		return nil, fmt.Errorf("%s is empty", file)
	case len(documents) > 1:
		return nil, fmt.Errorf("%s:%d: a second YAML document starts here; a file holds one", file, documents[1].Line)
	}
	converter := converter{file: file, text: string(content)}
	converter.lineStarts = lineStartsOf(converter.text)
	top := converter.convert(documents[0], "the file", 0)
	converter.Keys(top)
	return top, converter.Err
}

var jsonEscape = regexp.MustCompile(`\\(\\|/|u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4})`)

// withoutJSONEscapes respells the two escapes that JSON has and the YAML parser lacks: a slash, and a surrogate pair.
func withoutJSONEscapes(content []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
		return content
	}
	return jsonEscape.ReplaceAllFunc(content, func(escape []byte) []byte {
		var text string
		_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) // the file is valid JSON
		return []byte(strings.Trim(strconv.QuoteToASCII(text), `"`))
	})
}

func decodeAll(content []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if top := document.Content[0]; top.Tag != "!!null" {
			documents = append(documents, top)
		}
	}
}

type converter struct {
	Reader
	file, text string
	lineStarts []int
	values     int
}

func (c *converter) convert(source *yaml.Node, name string, depth int) *Node {
	node := &Node{File: c.file, Line: source.Line, Name: name}
	c.values++
	if c.values > MostValues {
		c.Fail(node, "with its aliases expanded, the file is over the limit of %d values", MostValues)
	} else if depth > deepest {
		c.Fail(node, "values nest deeper than the limit of %d levels; does an alias contain itself?", deepest)
	}
	switch {
	case c.Err != nil:
	case source.Kind == yaml.AliasNode:
		return c.convert(source.Alias, name, depth+1)
	case source.Kind == yaml.SequenceNode:
		node.items = []*Node{}
		for _, item := range source.Content {
			node.items = append(node.items, c.convert(item, name, depth+1))
		}
	case isPlaceholder(source):
		node.scalar = "{{ " + source.Content[0].Content[0].Value + " }}"
	case source.Kind == yaml.MappingNode:
		c.fill(node, source, depth)
	default:
		node.scalar = c.scalar(node, source)
		c.noteStart(node, source)
		if source.Style == 0 {
			node.unquoted = source.Value
		}
	}
	return node
}

// isPlaceholder spots an unquoted {{ name }}, which YAML takes for a map in a map, in a file that Jinja has not rendered.
func isPlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode &&
		len(n.Content[0].Content) == 2
}

func (c *converter) fill(node *Node, source *yaml.Node, depth int) {
	node.entries = map[string]*Node{}
	var inherited []*Node
	for i := 0; i+1 < len(source.Content); i += 2 {
		key := source.Content[i]
		name := c.String(c.convert(key, "a key", depth+1))
		entry := c.convert(source.Content[i+1], name, depth+1)
		entry.Line = key.Line
		switch {
		case key.Tag == "!!merge" && entry.IsList():
			inherited = append(inherited, entry.items...)
		case key.Tag == "!!merge":
			inherited = append(inherited, entry)
		case source.Style == yaml.FlowStyle && key.Style == 0 && strings.Contains(name, ":") && !entry.IsSet():
			before, _, _ := strings.Cut(name, ":")
			c.Fail(entry, "the colon after %s needs a space after it", before)
		case node.Get(name) != nil:
			c.Fail(entry, "key %q is given twice; the first is on line %d", name, node.Get(name).Line)
		default:
			node.Set(name, entry)
		}
	}
	for _, parent := range inherited {
		for _, key := range c.Keys(parent) {
			if node.Get(key) == nil {
				node.Set(key, parent.Get(key))
			}
		}
	}
}

// scalar keeps a number's digits. What JSON would not call a number, such as an account id with a leading zero, stays text.
func (c *converter) scalar(node *Node, source *yaml.Node) any {
	switch source.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(source.Value, "true")
	case "!!int", "!!float":
		if json.Valid([]byte(source.Value)) {
			return json.Number(source.Value)
		}
	case "!!str", "!!timestamp", "!!merge", "!unsafe":
	case GapTag:
		c.Fail(
			node,
			"%s is a gap that the conversion has left, for %s; write its value, or a look-up such as a vault's variable",
			node.Name,
			source.Value,
		)
	case "!vault":
		c.Fail(node, `tag !vault is not supported; for a secret, use "{{ a_vault_variable }}"`)
	default:
		// It may be a password.
		c.Fail(node, "%s has a tag, which is not supported; put a value that starts with ! in quotes", node.Name)
	}
	return source.Value
}

// MarshalYAML writes maps in their own order.
func (n *Node) MarshalYAML() (any, error) {
	if number, isNumber := n.scalar.(json.Number); isNumber {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: number.String()}, nil
	}
	if n.IsList() {
		return n.items, nil
	}
	if !n.IsMap() {
		return n.scalar, nil
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range n.keys {
		var name, value yaml.Node
		if err := errors.Join(name.Encode(key), value.Encode(n.entries[key])); err != nil {
			return nil, fmt.Errorf("writing %q: %w", key, err)
		}
		mapping.Content = append(mapping.Content, &name, &value)
	}
	return mapping, nil
}
