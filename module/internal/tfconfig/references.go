package tfconfig

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// EarlyVariables names the variables that OpenTofu needs for every command, not only for a plan.
func (m *Module) EarlyVariables() []string {
	var names []string
	for _, reference := range m.references(m.early, map[string]bool{}) {
		names = append(names, reference[0])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SecretPaths finds the secret parts of the variables. A path is a variable's name, then attribute names.
// A part is secret if it is declared so, or if it is passed to a child module that declares it so.
func (m *Module) SecretPaths(dataDir string) [][]string {
	installed := installedModules(dataDir)
	for key, dir := range installed {
		installed[key] = resolve(m.Dir, dir)
	}
	return m.secretPaths("", installed, map[string][][]string{m.Dir: nil})
}

func (m *Module) secretPaths(prefix string, installed map[string]string, byDir map[string][][]string) (paths [][]string) {
	for name, variable := range m.Variables {
		if variable.Sensitive || variable.Ephemeral {
			paths = append(paths, []string{name})
		}
	}
	for name, arguments := range m.calls {
		dir := installed[prefix+name]
		if source, _ := constant(arguments["source"]).(string); strings.HasPrefix(source, ".") {
			dir = filepath.Join(m.Dir, source)
		}
		if _, visited := byDir[dir]; !visited {
			byDir[dir] = nil
			if child, err := Load(dir); err == nil { // else it is not installed yet, or Terraform will say what is wrong
				byDir[dir] = child.secretPaths(prefix+name+".", installed, byDir)
			}
		}
		for _, path := range byDir[dir] {
			if argument := arguments[path[0]]; argument != nil {
				paths = append(paths, m.references([]hcl.Expression{argument.Expr}, map[string]bool{})...)
			}
		}
	}
	return paths
}

// references returns the paths into variables that the expressions use, directly or through locals.
func (m *Module) references(expressions []hcl.Expression, seenLocals map[string]bool) (paths [][]string) {
	for _, expression := range expressions {
		for _, traversal := range expression.Variables() {
			var path []string
			for _, step := range traversal[1:] {
				attribute, isAttribute := step.(hcl.TraverseAttr)
				if !isAttribute {
					break
				}
				path = append(path, attribute.Name)
			}
			switch root := traversal.RootName(); {
			case len(path) == 0:
			case root == "var":
				paths = append(paths, path)
			case root == "local" && m.locals[path[0]] != nil && !seenLocals[path[0]]:
				seenLocals[path[0]] = true
				paths = append(paths, m.references([]hcl.Expression{m.locals[path[0]]}, seenLocals)...)
			}
		}
	}
	return paths
}

// expressions lists every expression in a body, in nested blocks too.
func expressions(body hcl.Body) (found []hcl.Expression) {
	for _, attribute := range attributes(body) {
		found = append(found, attribute.Expr)
	}
	if native, isNative := body.(*hclsyntax.Body); isNative {
		for _, block := range native.Blocks {
			found = append(found, expressions(block.Body)...)
		}
	}
	return found
}
