package tfconfig

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// tree is a module with the children that can be read: the local ones, and those that init has fetched.
type tree struct {
	*Module
	children map[string]*tree
}

func (m *Module) tree(dataDir string) *tree {
	installed := installedModules(dataDir)
	for key, dir := range installed {
		installed[key] = resolve(m.Dir, dir)
	}
	return m.subtree("", installed, map[string]*tree{m.Dir: nil})
}

func (m *Module) subtree(prefix string, installed map[string]string, byDir map[string]*tree) *tree {
	t := &tree{m, map[string]*tree{}}
	for name, arguments := range m.calls {
		dir := installed[prefix+name]
		if source, _ := constant(arguments["source"]).(string); strings.HasPrefix(source, ".") {
			dir, _ = filepath.EvalSymlinks(filepath.Join(m.Dir, source)) // a missing one is empty
		}
		if _, visited := byDir[dir]; !visited {
			byDir[dir] = nil
			// If this fails, the module is not installed yet, or Terraform will say what is wrong.
			if child, err := Load(dir, m.isOpenTofu); err == nil {
				byDir[dir] = child.subtree(prefix+name+".", installed, byDir)
			}
		}
		if byDir[dir] != nil {
			t.children[name] = byDir[dir]
		}
	}
	return t
}

// Move is a moved block.
type Move struct{ From, To string }

// Addresses lists the resources and the moves of the module and its children, without instance keys for the modules.
func (m *Module) Addresses(dataDir string) (resources []string, moves []Move) {
	return m.tree(dataDir).addresses("")
}

func (t *tree) addresses(prefix string) (resources []string, moves []Move) {
	for _, resource := range t.Resources {
		resources = append(resources, prefix+resource)
	}
	for _, move := range t.Moves {
		moves = append(moves, Move{prefix + move.From, prefix + move.To})
	}
	for name, child := range t.children {
		more, moreMoves := child.addresses(prefix + "module." + name + ".")
		resources = append(resources, more...)
		moves = append(moves, moreMoves...)
	}
	return resources, moves
}

// addressIn spells an address as a plan does.
func addressIn(attribute *hcl.Attribute) string {
	if attribute == nil {
		return ""
	}
	traversal, _ := hcl.AbsTraversalForExpr(attribute.Expr) // Terraform reports one that is malformed
	return addressOf(traversal)
}

func addressOf(traversal hcl.Traversal) string {
	var address strings.Builder
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			address.WriteString(step.Name)
		case hcl.TraverseAttr:
			address.WriteString("." + step.Name)
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				fmt.Fprintf(&address, "[%q]", step.Key.AsString())
			} else if step.Key.Type() == cty.Number {
				fmt.Fprintf(&address, "[%s]", step.Key.AsBigFloat().Text('f', -1))
			}
		}
	}
	return address.String()
}
