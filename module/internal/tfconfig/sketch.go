package tfconfig

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Unknown stands, in a text of a survey, for a part that only Terraform can work out.
const Unknown = "\x00"

// Locals may refer to each other in a circle, or double at each step.
const deepestLocal = 6

// sketcher gives the strings of an expression, as far as they can be worked out.
type sketcher struct {
	*scope
	bound bindings
	depth int
}

// texts lists the strings in an expression's value. Of one that cannot be worked out it also lists what that is made
// from, such as both sides of a condition.
func (sc *scope) texts(expression hcl.Expression, bound bindings) []string {
	return sketcher{scope: sc, bound: bound}.texts(expression)
}

func (s sketcher) texts(expression hcl.Expression) []string {
	value := s.evaluate(expression, s.bound)
	if value.IsWhollyKnown() {
		return stringsIn(value)
	}
	switch node := expression.(type) {
	case *hclsyntax.TemplateExpr:
		return s.template(node)
	case *hclsyntax.TemplateWrapExpr:
		return s.texts(node.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return s.texts(node.Expression)
	case *hclsyntax.ConditionalExpr:
		return s.all(node.TrueResult, node.FalseResult)
	case *hclsyntax.TupleConsExpr:
		return s.all(node.Exprs...)
	case *hclsyntax.ObjectConsExpr:
		var texts []string
		for _, item := range node.Items {
			texts = append(texts, s.texts(item.ValueExpr)...)
		}
		return texts
	case *hclsyntax.FunctionCallExpr:
		return append([]string{Unknown}, s.all(node.Args...)...)
	case *hclsyntax.IndexExpr:
		return append([]string{Unknown}, s.texts(node.Collection)...)
	case *hclsyntax.ScopeTraversalExpr:
		if local := s.local(node); local != nil {
			return s.deeper().texts(local)
		}
	case hclsyntax.Expression:
	default:
		return s.json(expression)
	}
	return stringsIn(value)
}

func (s sketcher) all(expressions ...hclsyntax.Expression) (texts []string) {
	for _, expression := range expressions {
		texts = append(texts, s.texts(expression)...)
	}
	return texts
}

// template gives the whole text first, and then what its unknown parts are made from.
func (s sketcher) template(template *hclsyntax.TemplateExpr) []string {
	texts := []string{s.whole(template)}
	for _, part := range template.Parts {
		whole := s.whole(part)
		for _, text := range s.texts(part) {
			if text != whole && text != Unknown {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// whole is an expression's value as one string, with Unknown for the parts that cannot be worked out.
func (s sketcher) whole(expression hcl.Expression) string {
	if text, isKnown := asText(s.evaluate(expression, s.bound)); isKnown {
		return text
	}
	switch node := expression.(type) {
	case *hclsyntax.TemplateExpr:
		var whole strings.Builder
		for _, part := range node.Parts {
			whole.WriteString(s.whole(part))
		}
		return whole.String()
	case *hclsyntax.TemplateWrapExpr:
		return s.whole(node.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return s.whole(node.Expression)
	case *hclsyntax.ScopeTraversalExpr:
		if local := s.local(node); local != nil {
			return s.deeper().whole(local)
		}
	}
	switch texts := s.texts(expression); len(texts) {
	case 0:
		return ""
	case 1:
		return texts[0]
	}
	return Unknown
}

// local is the expression of the local value that a reference names, or nil.
func (s sketcher) local(reference *hclsyntax.ScopeTraversalExpr) hcl.Expression {
	if reference.Traversal.RootName() != "local" || s.depth >= deepestLocal {
		return nil
	}
	return s.module.locals[attributeIn(reference.Traversal)]
}

func (s sketcher) deeper() sketcher {
	return sketcher{scope: s.scope, depth: s.depth + 1}
}

// json reads a .tf.json file's strings, each of which is a template.
func (s sketcher) json(expression hcl.Expression) (texts []string) {
	written, _ := expression.Value(nil) // with no context, a template stays text
	for _, text := range stringsIn(written) {
		if template := asTemplate(cty.StringVal(text)); template != nil {
			texts = append(texts, s.texts(template)...)
		}
	}
	return texts
}

func asTemplate(value cty.Value) hclsyntax.Expression {
	if value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return nil
	}
	template, diagnostics := hclsyntax.ParseTemplate([]byte(value.AsString()), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil
	}
	return template
}

func stringsIn(value cty.Value) (texts []string) {
	for _, part := range cty.DeepValues(value) {
		switch {
		case !part.IsKnown() && part.Type() == cty.String:
			texts = append(texts, part.Range().StringPrefix()+Unknown)
		case !part.IsKnown():
			texts = append(texts, Unknown)
		case part.Type() == cty.String && !part.IsNull():
			texts = append(texts, part.AsString())
		}
	}
	return texts
}

// sketch is the one string that an attribute has. It is empty if the attribute is not set.
func (sc *scope) sketch(attribute *hcl.Attribute, bound bindings) string {
	if attribute == nil {
		return ""
	}
	return sketcher{scope: sc, bound: bound}.whole(attribute.Expr)
}
