package tfconfig

import (
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// SettingsVariables names the variables that this module's own backend, encryption, providers and module sources use.
func (m *Module) SettingsVariables() []string { return m.variablesIn(m.early) }

func (m *Module) variablesIn(expressions []hcl.Expression) (names []string) {
	for _, reference := range m.references(expressions, map[string]bool{}) {
		names = append(names, reference[0])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// EarlyVariables names the variables that every command needs, not only a plan: SettingsVariables, the constant ones,
// and those that a child module takes as either.
func (m *Module) EarlyVariables(dataDir string) []string {
	return m.tree(dataDir).earlyVariables()
}

func (t *tree) earlyVariables() []string {
	expressions := slices.Clone(t.early)
	for name, child := range t.children {
		for _, variable := range child.earlyVariables() {
			if argument := t.calls[name][variable]; argument != nil {
				expressions = append(expressions, argument.Expr)
			}
		}
	}
	names := t.variablesIn(expressions)
	for name, variable := range t.Variables {
		if variable.Const {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SecretPaths finds the secret parts of the variables. A path is a variable's name, then attribute names.
// A part is secret if it is declared so, or if it is passed to a child module that declares it so.
func (m *Module) SecretPaths(dataDir string) [][]string {
	return m.tree(dataDir).secretPaths()
}

func (t *tree) secretPaths() (paths [][]string) {
	for name, variable := range t.Variables {
		if variable.Sensitive || variable.Ephemeral {
			paths = append(paths, []string{name})
		}
	}
	for name, child := range t.children {
		for _, path := range child.secretPaths() {
			if argument := t.calls[name][path[0]]; argument != nil {
				paths = append(paths, t.references([]hcl.Expression{argument.Expr}, map[string]bool{})...)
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

var remoteState = regexp.MustCompile(`data\.terraform_remote_state\.([\w-]+)`)

// UndeclaredRemoteStates names those that the module, or a text that will be added to it, uses without declaring them.
func (m *Module) UndeclaredRemoteStates(added string) (names []string) {
	for _, expression := range m.expressions {
		for _, traversal := range expression.Variables() {
			added += " " + addressOf(traversal)
		}
	}
	for _, match := range remoteState.FindAllStringSubmatch(added, -1) {
		if !slices.Contains(m.Resources, match[0]) && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// CallsModules reports whether it has a module block.
func (m *Module) CallsModules() bool { return len(m.calls) > 0 }

// CallsRemoteModules reports whether init downloads any, for the module or its local children.
func (m *Module) CallsRemoteModules() bool { return m.tree("").callsRemoteModules() }

func (t *tree) callsRemoteModules() bool {
	for name := range t.calls {
		if t.children[name] == nil || t.children[name].callsRemoteModules() {
			return true
		}
	}
	return false
}
