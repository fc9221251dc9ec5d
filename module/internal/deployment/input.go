package deployment

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/expr"
)

// Reference leads to an output of a stack.
type Reference struct {
	Stack  string `json:"stack"`
	Output string `json:"output"`
	// Path leads into the output's value, as in "subnets.0".
	Path string `json:"path,omitempty"`
}

// Origin is a reference as the file has it, with the stacks that it means.
type Origin struct {
	Reference
	IDs []string `json:"ids"`
	// Keys is nil unless the value is a map, with each of those stacks' output under its key.
	Keys []string `json:"keys,omitempty"`
}

// Label names its stack, or the for_each of its stacks.
func (o Origin) Label() string {
	if o.Keys != nil {
		return o.Stack
	}
	return o.IDs[0]
}

// Input is a value that a stack takes from the outputs of others.
type Input struct {
	Name string `json:"name"`
	// From has exactly one origin, unless there is an expression.
	From []Origin         `json:"from"`
	Expr *expr.Expression `json:"expr,omitempty"`
	// Format is a text in which %s stands for the value.
	Format string `json:"format,omitempty"`
	// Stub stands in for the value in a preview.
	Stub any `json:"stub,omitempty"`
	// Local offers the value as local.NAME, not as a variable.
	Local bool `json:"local,omitempty"`
	// Sensitive is nil unless the file says whether the stack is to treat the value so.
	Sensitive *bool          `json:"sensitive,omitempty"`
	Node      *document.Node `json:"-"`
}

// Takes lists the outputs that it is made from, each with its stack's id.
func (i Input) Takes() (taken []Reference) {
	for _, origin := range i.From {
		for _, id := range origin.IDs {
			taken = append(taken, Reference{Stack: id, Output: origin.Output})
		}
	}
	return taken
}

// Takes lists those of all its inputs.
func (s *Definition) Takes() (taken []Reference) {
	for _, input := range s.Inputs {
		taken = append(taken, input.Takes()...)
	}
	return taken
}

var (
	reference   = regexp.MustCompile(`^([^.]+)\.outputs\.([\w-]+)(?:\.(.+))?$`)
	index       = regexp.MustCompile(`\[(\d+)\]`)
	validFormat = regexp.MustCompile(`^(?:[^%]|%%)*%s(?:[^%]|%%)*$`)
)

// ParseReference reads STACK.outputs.NAME, which may go on with keys and indexes.
func ParseReference(text string) (Reference, error) {
	parts := reference.FindStringSubmatch(index.ReplaceAllString(text, ".$1"))
	if parts == nil {
		return Reference{}, fmt.Errorf("%q must have the form STACK.outputs.NAME", text)
	}
	return Reference{parts[1], parts[2], parts[3]}, nil
}

func (l *loader) inputs(n *document.Node) (inputs []Input) {
	for _, name := range l.Keys(n) {
		given := n.Get(name)
		if !given.IsMap() {
			given = given.Map("from", given)
		}
		input := Input{
			Name:   name,
			Node:   n.Get(name),
			Stub:   given.Get("stub").Plain(),
			Format: l.String(given.Get("format")),
		}
		input.Local = l.Choice(given.Get("as"), "variable", "local") == "local"
		if given.Get("format").IsSet() && !validFormat.MatchString(input.Format) {
			l.Fail(given.Get("format"), "format needs one %%s for the value, and %%%% for a percent sign")
		}
		if given.Get("sensitive").IsSet() {
			input.Sensitive = new(l.Bool(given.Get("sensitive")))
		}
		switch from, expression := given.Get("from"), given.Get("expr"); {
		case from.IsSet() && expression.IsSet():
			l.Fail(expression, "input %s has both from and expr; keep one, or set the other to null", name)
		case expression.IsSet():
			l.readExpression(&input, expression)
		default:
			l.readReference(&input, from)
		}
		inputs = append(inputs, input)
	}
	return inputs
}

func (l *loader) readReference(input *Input, n *document.Node) {
	found, err := ParseReference(l.String(n))
	if err != nil {
		l.Fail(
			input.Node,
			"input %s must have the form STACK.outputs.NAME; for anything more, write {expr: …}",
			input.Name,
		)
	}
	input.From = []Origin{{Reference: found}}
}

// readExpression parses each once, however many stacks share it.
func (l *loader) readExpression(input *Input, n *document.Node) {
	if l.expressions[n] == nil {
		parsed, err := expr.Parse(l.String(n), n.PlaceOf)
		if err != nil {
			l.Err = cmp.Or(l.Err, err)
			return
		}
		l.expressions[n] = parsed
	}
	input.Expr = l.expressions[n]
	for _, output := range input.Expr.Outputs {
		input.From = append(input.From, Origin{Reference: Reference{Stack: output.Stack, Output: output.Name}})
	}
}
