package document

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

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
	var r Reader
	r.fillFromBody(top, parsed.Body.(*hclsyntax.Body))
	return top, r.Err
}

func (r *Reader) fillFromBody(node *Node, body *hclsyntax.Body) {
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

func (r *Reader) addExpression(parent *Node, name string, expression hclsyntax.Expression) {
	node := &Node{File: parent.File, Line: expression.Range().Start.Line, Name: name}
	if object, isObject := expression.(*hclsyntax.ObjectConsExpr); isObject {
		node = node.Map()
		for _, item := range object.Items {
			r.addExpression(node, r.String(r.constant(node, item.KeyExpr)), item.ValueExpr)
		}
	} else {
		node = r.constant(node, expression)
	}
	r.add(parent, node)
}

func (r *Reader) constant(at *Node, expression hclsyntax.Expression) *Node {
	value, diagnostics := expression.Value(nil)
	if diagnostics.HasErrors() {
		r.Fail(at, "%s must be a constant; put text in quotes", at.Name)
	}
	return at.From(at.Name, jsonvalue.Plain(value, nil))
}

func (r *Reader) add(parent, entry *Node) {
	if first := parent.Get(entry.Name); first != nil {
		r.Fail(entry, "key %q is given twice; the first is on line %d", entry.Name, first.Line)
	}
	parent.Set(entry.Name, entry)
}
