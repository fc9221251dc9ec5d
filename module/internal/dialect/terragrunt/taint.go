package terragrunt

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/expr"
)

// A marker may be passed on, and put into a text, a list or a map. Anything else that is done with one, such as a
// comparison, would give a wrong value and no sign of it. So such an expression becomes a marker as a whole.

// taint says whether an expression's value may have a marker in it.
type taint int

const (
	clean taint = iota
	carries
	// isGap is for a value that is one marker, where the real value may be of any type.
	isGap
)

// These give something else on another machine, or in another run.
var unsteady = []string{
	"get_env", "run_cmd", "sops_decrypt_file", "timestamp", "uuid", "bcrypt", "get_platform", "get_working_dir",
	"get_terraform_command", "get_terraform_cli_args", "get_aws_caller_identity_arn", "get_aws_caller_identity_user_id",
}

// These pass on what their arguments hold, whatever that is.
var passing = []string{"merge", "deep_merge", "concat", "values", "tolist", "tomap"}

// taints follows values from one file to another by their names alone, so it errs on the safe side.
type taints struct {
	// byName holds the worst of each attribute, key and block of that name, in any file. A computed key has no name.
	byName    map[string]taint
	locals    map[*file]map[string]taint
	isChanged bool
}

func findTaints(files map[string]*file) *taints {
	t := &taints{byName: map[string]taint{}, locals: map[*file]map[string]taint{}, isChanged: true}
	for t.isChanged {
		t.isChanged = false
		for _, f := range files {
			if t.locals[f] == nil {
				t.locals[f] = map[string]taint{}
			}
			t.ofBody(f, f.body)
		}
	}
	return t
}

func (t *taints) note(known map[string]taint, name string, found taint) {
	if found > known[name] {
		known[name] = found
		t.isChanged = true
	}
}

func (t *taints) ofBody(f *file, body *hclsyntax.Body) (worst taint) {
	for name, attribute := range body.Attributes {
		found, _ := t.of(f, attribute.Expr)
		t.note(t.byName, name, found)
		worst = max(worst, min(found, carries))
	}
	for _, block := range body.Blocks {
		found := t.ofBody(f, block.Body)
		for _, name := range append([]string{block.Type}, block.Labels...) {
			t.note(t.byName, name, found)
		}
		for name, attribute := range block.Body.Attributes {
			if block.Type == "locals" {
				own, _ := t.of(f, attribute.Expr)
				t.note(t.locals[f], name, own)
			}
		}
		worst = max(worst, found)
	}
	return worst
}

// ofAnotherFile is that of a whole file which is included or read.
func (t *taints) ofAnotherFile() taint {
	if len(t.byName) > 0 {
		return carries
	}
	return clean
}

// of also says whether the expression itself must give way to a gap.
func (t *taints) of(f *file, e hclsyntax.Expression) (found taint, mustGo bool) {
	var parts []taint
	worst := clean
	for _, child := range childrenOf(e) {
		part, _ := t.of(f, child)
		parts = append(parts, part)
		worst = max(worst, part)
	}
	isPassedOn := false
	switch e := e.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return t.ofVariable(f, e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return t.after(worst, e.Traversal)
	case *hclsyntax.FunctionCallExpr:
		return t.ofCall(e, parts, worst)
	case *hclsyntax.ParenthesesExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.ObjectConsKeyExpr:
		return worst, false
	case *hclsyntax.ObjectConsExpr:
		isPassedOn = t.noteKeys(f, e)
	case *hclsyntax.TupleConsExpr:
		isPassedOn = true
	case *hclsyntax.TemplateExpr:
		isPassedOn = !hasDirective(f, e)
	case *hclsyntax.ConditionalExpr:
		isPassedOn = parts[0] == clean && worst < isGap
	case *hclsyntax.IndexExpr:
		isPassedOn = parts[1] == clean && worst < isGap
	}
	return verdict(worst, isPassedOn)
}

func verdict(worst taint, isPassedOn bool) (taint, bool) {
	if worst == clean || isPassedOn {
		return min(worst, carries), false
	}
	return isGap, true
}

func hasDirective(f *file, template *hclsyntax.TemplateExpr) bool {
	return slices.ContainsFunc(template.Parts, func(part hclsyntax.Expression) bool {
		_, isLiteral := part.(*hclsyntax.LiteralValueExpr)
		return !isLiteral && strings.HasPrefix(f.text(part.Range()), "%{")
	})
}

// noteKeys reports whether every key is clean.
func (t *taints) noteKeys(f *file, object *hclsyntax.ObjectConsExpr) bool {
	for _, item := range object.Items {
		if key, _ := t.of(f, item.KeyExpr); key != clean {
			return false
		}
		value, _ := t.of(f, item.ValueExpr)
		name := literalText(item.KeyExpr)
		t.note(t.byName, name, value)
	}
	return true
}

func (t *taints) ofVariable(f *file, traversal hcl.Traversal) (taint, bool) {
	switch root := traversal.RootName(); {
	case root == "dependency":
		return carries, false
	case root == "local" && len(traversal) > 1:
		return t.after(t.locals[f][expr.NameOf(traversal[1])], traversal[2:])
	case root == "include" && len(traversal) > 1 && !slices.Contains([]string{"locals", "inputs"}, expr.NameOf(traversal[1])):
		return t.after(t.ofAnotherFile(), traversal[2:])
	case slices.Contains([]string{"local", "include", "feature", "values"}, root):
		return t.after(t.ofAnotherFile(), traversal[1:])
	}
	return clean, false
}

// after follows steps into a value. A gap has no parts, and another file's dependency has no outputs here.
func (t *taints) after(found taint, steps hcl.Traversal) (taint, bool) {
	for i, step := range steps {
		name := expr.NameOf(step)
		isOutput := name == "outputs" && i > 1 && expr.NameOf(steps[i-2]) == "dependency"
		switch {
		case found == isGap || isOutput:
			return isGap, true
		case found == carries && name != "":
			found = max(t.byName[name], t.byName[""])
		}
	}
	return found, false
}

func (t *taints) ofCall(call *hclsyntax.FunctionCallExpr, args []taint, worst taint) (taint, bool) {
	switch {
	case call.Name == "get_env" && worst == clean && !call.ExpandFinal:
		return carries, false
	case slices.Contains(unsteady, call.Name):
		return isGap, true
	case call.Name == "read_terragrunt_config" && worst == clean:
		return t.ofAnotherFile(), false
	case call.Name == "lookup" && len(args) > 1 && args[0] != isGap && args[1] == clean:
		if name := literalText(call.Args[1]); name != "" && args[0] == carries {
			args[0] = max(t.byName[name], t.byName[""])
		}
		return slices.Max(args), false
	}
	return verdict(worst, slices.Contains(passing, call.Name) && worst < isGap)
}
