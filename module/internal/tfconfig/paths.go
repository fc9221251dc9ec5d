package tfconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/tidwall/gjson"
	"github.com/zclconf/go-cty/cty"
)

// NamedPaths lists the paths that the configuration of the module and its children names, relative to its folder.
// A "*" stands for a part that only Terraform can work out. variables holds the root module's values.
//
// It decides only which files an approval covers, and never what Terraform can see.
func (m *Module) NamedPaths(dataDir string, variables map[string]any) []string {
	var texts []string
	for key, dir := range installedModules(dataDir) {
		if key == "" {
			continue
		}
		texts = append(texts, dir)
		if child, err := Load(resolve(m.Dir, dir), m.isOpenTofu); err == nil { // the plan has been made, so it loads
			texts = append(texts, sketcher{child, dir, m.Dir, child.Defaults()}.texts()...)
		}
	}
	return PathsIn(append(texts, sketcher{m, ".", m.Dir, variables}.texts()...))
}

// installedModules gives each module's folder, as init recorded it, by its key.
func installedModules(dataDir string) map[string]string {
	dirs := map[string]string{}
	manifest, _ := os.ReadFile(filepath.Join(dataDir, "modules", "modules.json")) // absent before the first init
	for _, entry := range gjson.GetBytes(manifest, "Modules").Array() {
		dirs[entry.Get("Key").String()] = entry.Get("Dir").String()
	}
	return dirs
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

const longestPath = 4096

var shellWord = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'|(?:\\ |[^\s"'=;&|<>(),@` + "`" + `])+`)

// PathsIn picks what may be a path that leaves the project, from values and from the words of commands.
func PathsIn(texts []string) (paths []string) {
	for _, text := range texts {
		if !strings.Contains(text, "/") {
			continue
		}
		for _, word := range append(shellWord.FindAllString(text, -1), text) {
			word = strings.ReplaceAll(strings.Trim(word, `"'`), `\ `, " ")
			// All that lies below a "**" may count.
			word, _, _ = strings.Cut(word, "**")
			if len(word) < longestPath && (strings.Contains(word, "../") || filepath.IsAbs(word) && !strings.HasPrefix(word, "/*")) {
				paths = append(paths, filepath.Clean(word))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// sketcher works out as much of a module's strings as needs no state.
type sketcher struct {
	module    *Module
	dir, cwd  string
	variables map[string]any
}

const unknown = "*"

func (s sketcher) texts() (texts []string) {
	for _, expression := range s.module.expressions {
		native, isNative := expression.(hclsyntax.Expression)
		if !isNative {
			texts = append(texts, s.jsonTexts(expression)...)
			continue
		}
		texts = append(texts, s.nativeTexts(native)...)
	}
	return texts
}

func (s sketcher) nativeTexts(expression hclsyntax.Expression) (texts []string) {
	_ = hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.TemplateExpr, *hclsyntax.FunctionCallExpr:
			texts = append(texts, s.sketch(node.(hcl.Expression), 0))
		}
		return nil
	})
	return texts
}

// jsonTexts reads a .tf.json file's strings, each of which is a template.
func (s sketcher) jsonTexts(expression hcl.Expression) (texts []string) {
	value, _ := expression.Value(nil) // with no context, a template stays text
	_ = cty.Walk(value, func(_ cty.Path, part cty.Value) (bool, error) {
		if template := asTemplate(part); template != nil {
			texts = append(texts, s.nativeTexts(template)...)
		}
		return true, nil
	})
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

// Locals may refer to each other in a circle, or double at each step.
const deepestLocal = 6

func (s sketcher) sketch(expression hcl.Expression, depth int) string {
	switch expression := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
		if expression.Val.Type() == cty.String {
			return expression.Val.AsString()
		}
	case *hclsyntax.TemplateExpr:
		var text strings.Builder
		for _, part := range expression.Parts {
			// Two unknown parts in a row are no "**".
			if sketched := s.sketch(part, depth); sketched != unknown || !strings.HasSuffix(text.String(), unknown) {
				text.WriteString(sketched)
			}
		}
		return text.String()
	case *hclsyntax.TemplateWrapExpr:
		return s.sketch(expression.Wrapped, depth)
	case *hclsyntax.ParenthesesExpr:
		return s.sketch(expression.Expression, depth)
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(expression.Traversal, depth)
	case *hclsyntax.FunctionCallExpr:
		return s.call(expression, depth)
	}
	return unknown
}

func (s sketcher) reference(traversal hcl.Traversal, depth int) string {
	if len(traversal) != 2 {
		return unknown
	}
	step, _ := traversal[1].(hcl.TraverseAttr)
	switch traversal.RootName() {
	case "path":
		return map[string]string{"module": s.dir, "root": ".", "cwd": s.cwd}[step.Name]
	case "var":
		if text, isText := s.variables[step.Name].(string); isText {
			return text
		}
	case "local":
		if local := s.module.locals[step.Name]; local != nil && depth < deepestLocal {
			return s.sketch(local, depth+1)
		}
	}
	return unknown
}

func (s sketcher) call(call *hclsyntax.FunctionCallExpr, depth int) string {
	argument := func(i int) string { return s.sketch(call.Args[i], depth) }
	switch count := len(call.Args); {
	case call.Name == "abspath" && count == 1:
		return resolve(s.cwd, argument(0))
	case call.Name == "dirname" && count == 1:
		return filepath.Dir(argument(0))
	case call.Name == "fileset" && count == 2:
		return argument(0) + "/" + argument(1)
	case call.Name == "format" && count > 0:
		text := argument(0)
		for i := 1; i < count; i++ {
			text = strings.Replace(text, "%s", argument(i), 1)
		}
		return text
	}
	return unknown
}
