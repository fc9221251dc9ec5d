package terragrunt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/expr"
)

// markers holds what the numbers in the markers stand for. There are three kinds:
//
//	"@@env BASE64@@"               a get_env, with its arguments
//	"@@gap N@@"                    anything else that cannot be frozen
//	{"@@wire N@@" = [HOLE, ...]}   an expression over outputs, with the values of its other parts
type markers struct {
	gaps  []string
	wires []wire
	// accountCalls holds the places that ask AWS for the account. Their answers stay, since a state's address may hold one.
	accountCalls []string
}

// wire is an expression over the outputs of dependencies.
type wire struct {
	file *file
	at   hcl.Range
	// holes holds the parts that Terragrunt evaluates, and dependencies each `dependency.NAME`.
	holes, dependencies []hcl.Range
	// problem says why it cannot be carried over, if it cannot.
	problem string
}

// edit is a new text for a part of a file.
type edit struct {
	at   hcl.Range
	text string
}

// edited gives a part of a file, with edits that do not overlap.
func (f *file) edited(whole hcl.Range, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.at.Start.Byte, b.at.Start.Byte) })
	var text strings.Builder
	next := whole.Start.Byte
	for _, one := range edits {
		text.Write(f.content[next:one.at.Start.Byte])
		text.WriteString(one.text)
		next = one.at.End.Byte
	}
	text.Write(f.content[next:whole.End.Byte])
	return text.String()
}

// rewriter makes the mirror's text of one file.
type rewriter struct {
	*file
	*markers
	taints *taints
}

func (r rewriter) whole() string {
	var edits []edit
	for name, attribute := range r.body.Attributes {
		if name == "inputs" {
			edits = append(edits, r.inInputs(attribute.Expr)...)
		} else {
			edits = append(edits, r.elsewhere(attribute.Expr)...)
		}
	}
	for _, block := range r.body.Blocks {
		edits = append(edits, r.inBlock(block)...)
	}
	return r.edited(hcl.Range{End: hcl.Pos{Byte: len(r.content)}}, edits)
}

func (r rewriter) inBlock(block *hclsyntax.Block) (edits []edit) {
	if block.Type == "dependency" {
		return []edit{{hcl.RangeBetween(block.OpenBraceRange, block.CloseBraceRange), r.withoutOutputs(block.Body)}}
	}
	for name, attribute := range block.Body.Attributes {
		// These only steer Terragrunt's own init, and would not take a marker.
		if block.Type == "remote_state" && strings.HasPrefix(name, "disable_") {
			edits = append(edits, edit{attribute.Expr.Range(), "false"})
			continue
		}
		edits = append(edits, r.elsewhere(attribute.Expr)...)
	}
	for _, inner := range block.Body.Blocks {
		edits = append(edits, r.inBlock(inner)...)
	}
	return edits
}

// withoutOutputs keeps Terragrunt from reading a state. The mocks give way to what the block itself says of that.
func (r rewriter) withoutOutputs(body *hclsyntax.Body) string {
	text := "{\nskip_outputs = true\n"
	forms := map[string]string{
		"config_path":  "config_path = %s\n",
		"enabled":      "enabled = %s\n",
		"skip_outputs": "mock_outputs = {skips = %s}\n",
	}
	for name, form := range forms {
		if attribute := body.Attributes[name]; attribute != nil {
			text += fmt.Sprintf(form, r.textOf(attribute.Expr, r.marked))
		}
	}
	return text + "}"
}

func (r rewriter) textOf(e hclsyntax.Expression, editsIn func(hclsyntax.Expression) []edit) string {
	text := r.edited(e.Range(), editsIn(e))
	if strings.Contains(text, "<<") {
		text += "\n" // a heredoc ends with its line
	}
	return text
}

func takesOutputs(e hclsyntax.Expression) bool {
	isDependency := func(traversal hcl.Traversal) bool { return traversal.RootName() == "dependency" }
	return slices.ContainsFunc(e.Variables(), isDependency)
}

// marked serves an expression that takes no output.
func (r rewriter) marked(e hclsyntax.Expression) (edits []edit) {
	found, mustGo := r.taints.of(r.file, e)
	call, _ := e.(*hclsyntax.FunctionCallExpr)
	if call != nil && strings.HasPrefix(call.Name, "get_aws_account_") {
		r.accountCalls = append(r.accountCalls, r.place(e.Range()))
	}
	switch {
	case mustGo:
		return []edit{r.gap(e)}
	case found != clean && call != nil && call.Name == "get_env":
		arguments := r.text(hcl.RangeBetween(call.OpenParenRange, call.CloseParenRange))
		return []edit{
			{e.Range(), `format("@@env %s@@", base64encode(jsonencode([` + arguments[1:len(arguments)-1] + `])))`},
		}
	}
	for _, child := range childrenOf(e) {
		edits = append(edits, r.marked(child)...)
	}
	return edits
}

var space = regexp.MustCompile(`\s+`)

func (r rewriter) gap(e hclsyntax.Expression) edit {
	const longest = 60
	quoted := []rune(space.ReplaceAllString(r.text(e.Range()), " "))
	if len(quoted) > longest {
		quoted = append(quoted[:longest], '…')
	}
	r.gaps = append(r.gaps, r.place(e.Range())+": "+string(quoted))
	return edit{e.Range(), fmt.Sprintf(`"@@gap %d@@"`, len(r.gaps)-1)}
}

// elsewhere serves an expression outside inputs, where no output can be carried over.
func (r rewriter) elsewhere(e hclsyntax.Expression) (edits []edit) {
	if !takesOutputs(e) {
		return r.marked(e)
	}
	switch e.(type) {
	case *hclsyntax.ObjectConsExpr, *hclsyntax.TupleConsExpr:
		for _, child := range childrenOf(e) {
			edits = append(edits, r.elsewhere(child)...)
		}
		return edits
	}
	r.wires = append(r.wires, wire{file: r.file, at: e.Range()})
	return []edit{{e.Range(), fmt.Sprintf(`"@@wire %d@@"`, len(r.wires)-1)}}
}

// inInputs leaves Terragrunt all that it can do with a marker in a value's place.
func (r rewriter) inInputs(e hclsyntax.Expression) (edits []edit) {
	if !takesOutputs(e) {
		return r.marked(e)
	}
	if choice, isChoice := e.(*hclsyntax.ConditionalExpr); isChoice && r.isPlain(choice.Condition) {
		// The results of a conditional would need one type.
		results := r.textOf(choice.TrueResult, r.inInputs) + ", " + r.textOf(choice.FalseResult, r.inInputs)
		return []edit{{e.Range(), fmt.Sprintf("[%s][(%s) ? 0 : 1]", results, r.text(choice.Condition.Range()))}}
	}
	if !r.keepsItsShape(e) {
		return []edit{r.wire(e)}
	}
	for _, child := range childrenOf(e) {
		edits = append(edits, r.inInputs(child)...)
	}
	return edits
}

func (r rewriter) isPlain(e hclsyntax.Expression) bool {
	found, _ := r.taints.of(r.file, e)
	return found == clean
}

// keepsItsShape is true for a list or a map whose items are the same, whatever the outputs in them are.
func (r rewriter) keepsItsShape(e hclsyntax.Expression) bool {
	switch e := e.(type) {
	case *hclsyntax.TupleConsExpr:
		return true
	case *hclsyntax.ObjectConsExpr:
		hasComputedKey := func(item hclsyntax.ObjectConsItem) bool { return !r.isPlain(item.KeyExpr) }
		return !slices.ContainsFunc(e.Items, hasComputedKey)
	case *hclsyntax.ParenthesesExpr:
		return r.isShaped(e.Expression)
	case *hclsyntax.ConditionalExpr:
		return r.isPlain(e.Condition) && r.isShaped(e.TrueResult) && r.isShaped(e.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		return e.Name == "merge" && !e.ExpandFinal &&
			!slices.ContainsFunc(e.Args, func(arg hclsyntax.Expression) bool { return !r.isShaped(arg) })
	}
	return false
}

func (r rewriter) isShaped(e hclsyntax.Expression) bool {
	if takesOutputs(e) {
		return r.keepsItsShape(e)
	}
	found, _ := r.taints.of(r.file, e)
	return found != isGap
}

func (r rewriter) wire(e hclsyntax.Expression) edit {
	made := wire{file: r.file, at: e.Range()}
	var values []string
	for _, hole := range made.takeApart(e, nil) {
		made.holes = append(made.holes, hole.Range())
		values = append(values, r.textOf(hole, r.marked))
	}
	if made.problem != "" {
		values = nil
	}
	r.wires = append(r.wires, made)
	return edit{e.Range(), fmt.Sprintf(`{"@@wire %d@@" = [%s]}`, len(r.wires)-1, strings.Join(values, ", "))}
}

// takeApart gives the largest parts that Terragrunt can evaluate. bound names the variables of the loops around e.
func (w *wire) takeApart(e hclsyntax.Expression, bound []string) (holes []hclsyntax.Expression) {
	isDirective := strings.HasPrefix(w.file.text(e.Range()), "%{")
	if _, isKey := e.(*hclsyntax.ObjectConsKeyExpr); !isKey && !isDirective && isFree(e, bound) {
		if _, diagnostics := e.Value(nil); diagnostics.HasErrors() {
			return []hclsyntax.Expression{e}
		}
		return nil
	}
	switch e := e.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		w.noteOutput(e.Traversal)
	case *hclsyntax.SplatExpr:
		return w.takeApart(e.Source, bound)
	case *hclsyntax.ForExpr:
		bound = append(slices.Clone(bound), e.KeyVar, e.ValVar)
	case *hclsyntax.FunctionCallExpr:
		if !expr.HasFunction(e.Name) {
			w.problem = fmt.Sprintf("an expression has no function %s; do that in the module", e.Name)
		}
	}
	for _, child := range childrenOf(e) {
		holes = append(holes, w.takeApart(child, bound)...)
	}
	return holes
}

func isFree(e hclsyntax.Expression, bound []string) bool {
	isBound := func(traversal hcl.Traversal) bool { return slices.Contains(bound, traversal.RootName()) }
	return !takesOutputs(e) && !slices.ContainsFunc(e.Variables(), isBound)
}

func (w *wire) noteOutput(traversal hcl.Traversal) {
	const steps = len([...]string{"dependency", "NAME", "outputs", "OUTPUT"})
	switch {
	case traversal.RootName() != "dependency":
	case len(traversal) < steps || expr.NameOf(traversal[2]) != "outputs" || expr.NameOf(traversal[3]) == "":
		w.problem = "name each output that is taken, as in dependency.NAME.outputs.OUTPUT"
	default:
		w.dependencies = append(
			w.dependencies,
			hcl.RangeBetween(traversal[0].SourceRange(), traversal[1].SourceRange()),
		)
	}
}
