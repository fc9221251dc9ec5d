// Package expr is an HCL expression over the outputs of stacks. It does no I/O.
package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Output is one STACK.outputs.NAME. For ENVIRONMENT.STACK.outputs.NAME, its stack is the id.
type Output struct{ Stack, Name string }

// Expression has been checked as far as that needs no values.
type Expression struct {
	// Outputs lists each that it takes, once.
	Outputs []Output

	text    string
	syntax  hclsyntax.Expression
	placeOf func(offset int) string
}

// Error is a fault at one place of an expression. Its detail may quote a value.
type Error struct{ Place, Summary, Detail string }

func (e Error) Error() string {
	return strings.TrimSuffix(e.Place+": "+e.Summary+": "+e.Detail, ": ")
}

// Parse reads one. placeOf names the file, the line and the column of a byte of text.
func Parse(text string, placeOf func(offset int) string) (*Expression, error) {
	e := &Expression{text: text, placeOf: placeOf}
	if err := hcldepth.Check(placeOf(0), []byte(text)); err != nil {
		return nil, err
	}
	// The line end closes a heredoc.
	syntax, diagnostics := hclsyntax.ParseExpression([]byte(text+"\n"), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, e.errorOf(diagnostics)
	}
	e.syntax = syntax
	for _, traversal := range syntax.Variables() {
		output, isOutput := outputIn(traversal)
		if !isOutput {
			return nil, Error{
				placeOf(traversal.SourceRange().Start.Byte),
				"a reference must have the form STACK.outputs.NAME",
				"",
			}
		}
		if !slices.Contains(e.Outputs, output) {
			e.Outputs = append(e.Outputs, output)
		}
	}
	if diagnostics := hclsyntax.VisitAll(syntax, checkCall); diagnostics.HasErrors() {
		return nil, e.errorOf(diagnostics)
	}
	_, err := e.Evaluate(nil)
	return e, err
}

func outputIn(traversal hcl.Traversal) (Output, bool) {
	names := []string{traversal.RootName()}
	for _, step := range traversal[1:] {
		names = append(names, NameOf(step))
	}
	// A stack is named by one word, or with its environment by two.
	for _, words := range []int{1, 2} {
		if len(names) > words+1 && names[words] == "outputs" {
			return Output{strings.Join(names[:words], "/"), names[words+1]}, !slices.Contains(names[:words+2], "")
		}
	}
	return Output{}, false
}

// NameOf gives the name in a step such as .name or ["name"]. It is empty for any other step.
func NameOf(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String && !step.Key.IsNull() {
			return step.Key.AsString()
		}
	}
	return ""
}

// checkCall also finds a function that try, or a branch which is not taken, would hide.
func checkCall(node hclsyntax.Node) hcl.Diagnostics {
	call, isCall := node.(*hclsyntax.FunctionCallExpr)
	if !isCall || HasFunction(call.Name) {
		return nil
	}
	hint := suggest.Hint(call.Name, slices.Sorted(maps.Keys(functions())))
	return hcl.Diagnostics{
		{
			Severity: hcl.DiagError,
			Summary:  fmt.Sprintf("there is no function %q%s", call.Name, hint),
			Subject:  &call.NameRange,
		},
	}
}

// Evaluate takes each output that values lacks for unknown.
func (e *Expression) Evaluate(values map[Output]cty.Value) (cty.Value, error) {
	all := scope{}
	for _, output := range e.Outputs {
		value, isKnown := values[output]
		if !isKnown {
			value = cty.DynamicVal
		}
		all.set(append(strings.Split(output.Stack, "/"), "outputs", output.Name), value)
	}
	context := &hcl.EvalContext{Variables: all.values(), Functions: functions()}
	value, diagnostics := e.syntax.Value(context)
	if diagnostics.HasErrors() {
		return cty.DynamicVal, e.errorOf(diagnostics)
	}
	return value, nil
}

// scope holds values, and further scopes, by name.
type scope map[string]any

func (s scope) set(path []string, value cty.Value) {
	for _, name := range path[:len(path)-1] {
		inner, isThere := s[name].(scope)
		if !isThere {
			inner = scope{}
			s[name] = inner
		}
		s = inner
	}
	s[path[len(path)-1]] = value
}

func (s scope) values() map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, entry := range s {
		switch entry := entry.(type) {
		case scope:
			values[name] = cty.ObjectVal(entry.values())
		case cty.Value:
			values[name] = entry
		}
	}
	return values
}

func (e *Expression) errorOf(diagnostics hcl.Diagnostics) error {
	first := diagnostics[0]
	offset := 0
	if first.Subject != nil {
		offset = first.Subject.Start.Byte
	}
	return Error{e.placeOf(offset), first.Summary, first.Detail}
}

// WithoutValues takes the detail out of an error, for an expression over a secret.
func WithoutValues(err error) error {
	if fault, isOurs := errors.AsType[Error](err); isOurs {
		fault.Detail = "more is not shown, since it takes a sensitive output"
		return fault
	}
	return err
}

// MarshalJSON gives the text.
func (e *Expression) MarshalJSON() ([]byte, error) { return json.Marshal(e.text) }
