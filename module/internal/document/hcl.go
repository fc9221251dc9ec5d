package document

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

type hclReader struct {
	Reader
	content []byte
}

// parseHCL reads blocks and objects alike as maps, in the order of the file.
func parseHCL(file string, content []byte) (*Node, error) {
	if err := hcldepth.Check(file, content); err != nil {
		return nil, err
	}
	parsed, diagnostics := hclsyntax.ParseConfig(content, file, hcl.InitialPos)
	top := (&Node{File: file, Line: 1, Name: "the file"}).Map()
	if diagnostics.HasErrors() {
		top.Line = diagnostics[0].Subject.Start.Line
		return nil, top.Errorf("%s", diagnostics[0].Summary)
	}
	r := hclReader{content: content}
	r.fillFromBody(top, parsed.Body.(*hclsyntax.Body))
	return top, r.Err
}

func (r *hclReader) fillFromBody(node *Node, body *hclsyntax.Body) {
	var parts []hclsyntax.Node
	for attribute := range maps.Values(body.Attributes) {
		parts = append(parts, attribute)
	}
	for _, block := range body.Blocks {
		parts = append(parts, block)
	}
	slices.SortFunc(parts, func(a, b hclsyntax.Node) int { return a.Range().Start.Byte - b.Range().Start.Byte })

	for _, part := range parts {
		switch part := part.(type) {
		case *hclsyntax.Attribute:
			r.addExpression(node, part.Name, part.Expr)
		case *hclsyntax.Block:
			inner := node
			for _, name := range append([]string{part.Type}, part.Labels...) {
				if !inner.Get(name).IsMap() {
					r.add(inner, (&Node{File: node.File, Line: part.TypeRange.Start.Line, Name: name}).Map())
				}
				inner = inner.Get(name)
			}
			r.fillFromBody(inner, part.Body)
		}
	}
}

func (r *hclReader) addExpression(parent *Node, name string, expression hclsyntax.Expression) {
	r.add(parent, r.nodeOf(parent, name, expression))
}

// HCL forgets that such a number is no integer, and the Python that reads these files does not.
var wholeFloat = regexp.MustCompile(`^(-?\d+\.0)0*$`)

func (r *hclReader) nodeOf(parent *Node, name string, expression hclsyntax.Expression) *Node {
	node := &Node{File: parent.File, Line: expression.Range().Start.Line, Name: name}
	switch expression := expression.(type) {
	case *hclsyntax.ObjectConsExpr:
		node = node.Map()
		for _, item := range expression.Items {
			r.addExpression(node, r.String(r.constant(node, item.KeyExpr)), item.ValueExpr)
		}
		return node
	case *hclsyntax.TupleConsExpr:
		items := []any{}
		for _, item := range expression.Exprs {
			items = append(items, r.nodeOf(node, name, item))
		}
		return node.From(name, items)
	}
	if number := wholeFloat.FindSubmatch(expression.Range().SliceBytes(r.content)); number != nil {
		return node.From(name, json.Number(number[1]))
	}
	return r.constant(node, expression)
}

func (r *hclReader) constant(at *Node, expression hclsyntax.Expression) *Node {
	value, diagnostics := expression.Value(nil)
	if diagnostics.HasErrors() {
		r.Fail(at, "%s must be a constant; put text in quotes", at.Name)
	}
	return at.From(at.Name, jsonvalue.Plain(value, nil))
}

func (r *hclReader) add(parent, entry *Node) {
	if first := parent.Get(entry.Name); first != nil {
		r.Fail(entry, "key %q is given twice; the first is on line %d", entry.Name, first.Line)
	}
	parent.Set(entry.Name, entry)
}
