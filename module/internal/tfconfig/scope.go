package tfconfig

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// scope is one instance of a module in a survey. It evaluates what needs no state, and all else is unknown.
type scope struct {
	*surveyor
	module *Module
	// key is the module's in the manifest, and dir its path.module.
	key, dir  string
	variables cty.Value
	locals    map[string]cty.Value
	// templates holds those that are being read, since one may name itself.
	templates []string
	// isCertain is false if Terraform may find that the module has no such instance.
	isCertain bool
}

// bindings holds the names that a loop gives values, such as each and count.
type bindings = map[string]cty.Value

func (s *surveyor) newScope(module *Module, key, dir string, given map[string]cty.Value) *scope {
	variables := map[string]cty.Value{}
	for name, variable := range module.Variables {
		value, isGiven := given[name]
		if !isGiven {
			value, _ = jsonvalue.Typed(variable.Default) // it came from HCL
		}
		variables[name] = variable.asSeen(value)
	}
	return &scope{
		surveyor: s, module: module, key: key, dir: dir, variables: cty.ObjectVal(variables),
		locals: map[string]cty.Value{}, isCertain: true,
	}
}

// asSeen is the value within the module. A null may stand for the default, if there is one.
func (v Variable) asSeen(value cty.Value) cty.Value {
	if value == cty.NilVal || value.IsNull() && v.Default != nil {
		return cty.DynamicVal
	}
	if value.IsNull() {
		return value
	}
	if v.defaults != nil {
		value = v.defaults.Apply(value)
	}
	converted, err := convert.Convert(value, v.Type)
	if err != nil {
		return cty.DynamicVal
	}
	return converted
}

func (sc *scope) evaluate(expression hcl.Expression, bound bindings) (value cty.Value) {
	// HCL panics on some mixes of unknown values, and those are unknown too.
	defer func() {
		if recover() != nil {
			value = cty.DynamicVal
		}
	}()
	names := bindings{}
	locals := map[string]cty.Value{}
	for _, traversal := range expression.Variables() {
		root := traversal.RootName()
		names[root] = sc.named(root)
		if _, isBound := bound[root]; root == "local" && !isBound {
			locals[attributeIn(traversal)] = sc.local(attributeIn(traversal))
			names[root] = cty.ObjectVal(locals)
		}
	}
	maps.Copy(names, bound)
	context := &hcl.EvalContext{Variables: names, Functions: sc.functions}
	value, diagnostics := expression.Value(context)
	for sc.learnFunctions(diagnostics) {
		value, diagnostics = expression.Value(context)
	}
	if diagnostics.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// learnFunctions lets each function that we lack give an unknown value, so that the rest of its expression counts.
func (s *surveyor) learnFunctions(diagnostics hcl.Diagnostics) (learnt bool) {
	for _, diagnostic := range diagnostics {
		called, isUnknown := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](diagnostic)
		if !isUnknown {
			continue
		}
		name := called.CalledFunctionNamespace() + called.CalledFunctionName()
		if _, isKnown := s.functions[name]; !isKnown {
			s.functions[name] = unknownFunction
			learnt = true
		}
	}
	return learnt
}

func attributeIn(traversal hcl.Traversal) string {
	if len(traversal) < 2 {
		return ""
	}
	step, _ := traversal[1].(hcl.TraverseAttr)
	return step.Name
}

func (sc *scope) named(root string) cty.Value {
	switch root {
	case "var":
		return sc.variables
	case "path":
		return cty.ObjectVal(
			bindings{"module": cty.StringVal(sc.dir), "root": cty.StringVal("."), "cwd": cty.StringVal(sc.root.Dir)},
		)
	case "terraform", "tofu":
		return cty.ObjectVal(bindings{"workspace": cty.StringVal(sc.workspace)})
	}
	return cty.DynamicVal
}

func (sc *scope) local(name string) cty.Value {
	if _, isKnown := sc.locals[name]; !isKnown {
		// Until it is known, a local that refers to itself finds this.
		sc.locals[name] = cty.DynamicVal
		if sc.module.locals[name] != nil {
			sc.locals[name] = sc.evaluate(sc.module.locals[name], nil)
		}
	}
	return sc.locals[name]
}

func asText(value cty.Value) (text string, isKnown bool) {
	converted, err := convert.Convert(value, cty.String)
	if err != nil || !converted.IsKnown() || converted.IsNull() {
		return "", false
	}
	return converted.AsString(), true
}

// instances gives the bindings of each instance of a block, or one with none if they are not known.
func (sc *scope) instances(settings hcl.Attributes) (all []bindings, areKnown bool) {
	const most = 1000
	one := []bindings{nil}
	switch {
	// An override file may give the block another loop.
	case sc.module.hasOverrides:
		return one, false
	case settings["count"] != nil:
		text, _ := asText(sc.evaluate(settings["count"].Expr, nil))
		number, err := strconv.Atoi(text)
		if err != nil || number < 1 || number > most {
			return one, false
		}
		for index := range int64(number) {
			all = append(all, bindings{"count": cty.ObjectVal(bindings{"index": cty.NumberIntVal(index)})})
		}
		return all, true
	case settings["for_each"] != nil:
		pairs, isKnown := pairsOf(sc.evaluate(settings["for_each"].Expr, nil))
		// An instance that is no longer wanted still runs its provisioners when it goes.
		if !isKnown || len(pairs) < 1 || len(pairs) > most {
			return one, false
		}
		for _, pair := range pairs {
			all = append(all, bindings{"each": cty.ObjectVal(bindings{"key": pair[0], "value": pair[1]})})
		}
		return all, true
	}
	return one, true
}

func pairsOf(collection cty.Value) (pairs [][2]cty.Value, isKnown bool) {
	if !collection.IsKnown() || collection.IsNull() || !collection.CanIterateElements() {
		return nil, false
	}
	for items := collection.ElementIterator(); items.Next(); {
		key, value := items.Element()
		pairs = append(pairs, [2]cty.Value{key, value})
	}
	return pairs, true
}

// walk notes each call in an expression that reaches outside the configuration.
func (sc *scope) walk(expression hclsyntax.Expression, bound bindings) {
	sc.steps++
	if sc.steps <= mostSteps {
		_ = hclsyntax.Walk(expression, &walker{scope: sc, bound: bound}) // it reports nothing
	}
}

type walker struct {
	*scope
	bound bindings
	// loops counts the for expressions around the node. What is in one is walked apart, once for each item.
	loops int
}

func (w *walker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	switch node := node.(type) {
	case *hclsyntax.ForExpr:
		w.loops++
		if w.loops == 1 {
			w.walkLoop(node)
		}
	case *hclsyntax.FunctionCallExpr:
		if w.loops == 0 {
			w.noteCall(node)
		}
	case *hclsyntax.ScopeTraversalExpr:
		w.UsesPlace = w.UsesPlace || node.Traversal.RootName() == "path" && attributeIn(node.Traversal) == "cwd"
	}
	return nil
}

func (w *walker) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, isLoop := node.(*hclsyntax.ForExpr); isLoop {
		w.loops--
	}
	return nil
}

func (w *walker) walkLoop(loop *hclsyntax.ForExpr) {
	w.walk(loop.CollExpr, w.bound)
	pairs, isKnown := pairsOf(w.evaluate(loop.CollExpr, w.bound))
	if !isKnown {
		pairs = [][2]cty.Value{{cty.DynamicVal, cty.DynamicVal}}
	}
	for _, pair := range pairs {
		inner := bindings{}
		maps.Copy(inner, w.bound)
		inner[loop.KeyVar] = pair[0]
		inner[loop.ValVar] = pair[1]
		for _, part := range []hclsyntax.Expression{loop.KeyExpr, loop.ValExpr, loop.CondExpr} {
			if part != nil {
				w.walk(part, inner)
			}
		}
	}
}

func (w *walker) noteCall(call *hclsyntax.FunctionCallExpr) {
	switch name := strings.TrimPrefix(call.Name, "core::"); {
	case slices.Contains([]string{"timestamp", "plantimestamp", "uuid", "bcrypt"}, name):
		w.doubt("it calls %s(), which gives another value each time", name)
	case name == "templatestring" || strings.HasPrefix(name, "provider::local::"):
		w.doubt("it calls %s(), which may read any file", name)
		w.UnknownPaths = append(w.UnknownPaths, Unknown)
	case name == "abspath":
		w.UsesPlace = true
	case name == "pathexpand":
		w.UsesHome = true
	case name == "fileset":
		path, isKnown := w.pathIn(call, 0)
		if glob, isGlobKnown := w.argument(call, 1); isKnown && isGlobKnown {
			w.Reads = append(w.Reads, Read{filepath.Clean(path), glob})
		} else if isKnown {
			w.UnknownPaths = append(w.UnknownPaths, path+"/"+Unknown)
		}
	case strings.HasPrefix(name, "file") || name == "templatefile":
		path, isKnown := w.pathIn(call, 0)
		if isKnown {
			w.read(path)
		}
		if isKnown && name == "templatefile" {
			w.walkTemplate(path, call)
		} else if name == "templatefile" {
			w.doubt("it renders a template whose path cannot be worked out")
		}
	}
}

func (w *walker) argument(call *hclsyntax.FunctionCallExpr, index int) (text string, isKnown bool) {
	if index >= len(call.Args) || call.ExpandFinal {
		return "", false
	}
	return asText(w.evaluate(call.Args[index], w.bound))
}

// pathIn notes a path that cannot be worked out.
func (w *walker) pathIn(call *hclsyntax.FunctionCallExpr, index int) (path string, isKnown bool) {
	path, isKnown = w.argument(call, index)
	if isKnown {
		if strings.HasPrefix(path, "~") {
			w.UsesHome = true
			path = expandHome(path)
		}
		return path, true
	}
	sketched := Unknown
	if index < len(call.Args) {
		sketched = w.sketch(&hcl.Attribute{Expr: call.Args[index]}, w.bound)
	}
	// A null is no path.
	if sketched != "" {
		w.UnknownPaths = append(w.UnknownPaths, sketched)
	}
	return "", false
}

// walkTemplate goes into a template, which may call functions too. It sees only the variables that it is given.
func (w *walker) walkTemplate(path string, call *hclsyntax.FunctionCallExpr) {
	source, err := os.ReadFile(resolve(w.root.Dir, path))
	if err != nil {
		return // it is in a branch that is not taken, or the plan fails
	}
	if slices.Contains(w.templates, path) || hcldepth.Check(path, source) != nil {
		w.doubt("its template %s cannot be followed", filepath.Base(path))
		return
	}
	template, _ := hclsyntax.ParseTemplate(source, path, hcl.InitialPos) // Terraform reports what is wrong
	given := bindings{}
	for _, traversal := range template.Variables() {
		given[traversal.RootName()] = cty.DynamicVal
	}
	pairs, _ := pairsOf(w.evaluate(call.Args[len(call.Args)-1], w.bound))
	for _, pair := range pairs {
		if name, isKnown := asText(pair[0]); isKnown {
			given[name] = pair[1]
		}
	}
	w.templates = append(w.templates, path)
	w.walk(template, given)
	w.templates = w.templates[:len(w.templates)-1]
}
