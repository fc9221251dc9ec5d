package terragrunt

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/tree"
)

const (
	unitFile  = "terragrunt.hcl"
	stackFile = "terragrunt.stack.hcl"
	stackDir  = ".terragrunt-stack"
	cacheDir  = ".terragrunt-cache"
)

// file is one of Terragrunt's. Its name starts at the converted folder.
type file struct {
	name    string
	content []byte
	body    *hclsyntax.Body
}

func (f *file) place(at hcl.Range) string { return fmt.Sprint(f.name, ":", at.Start.Line) }

func (f *file) text(at hcl.Range) string { return string(at.SliceBytes(f.content)) }

// topOf is the widest folder whose files a unit may read: its checkout, or the highest above it with a file of HCL.
func topOf(dir, home string) string {
	if top := tree.Repository(dir); top != "" && top != home {
		return top
	}
	top := dir
	for above := dir; strings.Count(above, "/") > 1 && above != home; above = filepath.Dir(above) {
		if found, _ := fs.Glob(os.DirFS(above), "*.hcl"); found != nil {
			top = above
		}
	}
	return top
}

// These hold no unit of the tree. Another hidden folder may.
var foldersOfTools = []string{".git", ".terraform", cacheDir, ".tfgate", ".cache", ".venv", "node_modules"}

// readFiles passes over one that it cannot parse, since other tools write HCL too. Terragrunt reports one of its own.
func (c *conversion) readFiles(ctx context.Context, top string) error {
	c.files = map[string]*file{}
	return tree.Walk(ctx, top, func(name string, found fs.DirEntry) error {
		path := filepath.Join(top, name)
		base := found.Name()
		switch {
		case found.IsDir() && slices.Contains(foldersOfTools, base):
			return fs.SkipDir
		case base == unitFile+".json" && tree.Contains(c.dir, path):
			c.refuse(c.relative(path)+":1", "a unit in JSON is not read; write it in HCL")
		case filepath.Ext(base) == ".hcl" && !strings.HasPrefix(base, ".terraform") && tree.IsFile(path):
			return c.readFile(path)
		}
		return nil
	})
}

func (c *conversion) readFile(path string) error {
	content, err := os.ReadFile(path)
	if err == nil {
		err = hcldepth.Check(path, content)
	}
	if err != nil {
		return err
	}
	// A mark would shift each place in the file.
	f := &file{
		name:    c.relative(path),
		content: []byte(strings.TrimPrefix(string(content), "\uFEFF")),
		body:    &hclsyntax.Body{},
	}
	if parsed, diagnostics := hclsyntax.ParseConfig(f.content, f.name, hcl.InitialPos); !diagnostics.HasErrors() {
		f.body = parsed.Body.(*hclsyntax.Body)
	}
	c.files[path] = f
	return nil
}

// childrenOf lists the expressions right below a node.
func childrenOf(parent hclsyntax.Node) []hclsyntax.Expression {
	walker := &childWalker{}
	_ = hclsyntax.Walk(parent, walker) // it reports nothing
	return walker.children
}

type childWalker struct {
	children []hclsyntax.Expression
	// depth counts the expressions that the walk is in, and the parent.
	depth int
}

func (w *childWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	if expression, isExpression := node.(hclsyntax.Expression); isExpression {
		if w.depth == 1 {
			w.children = append(w.children, expression)
		}
		w.depth++
	}
	return nil
}

func (w *childWalker) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, isExpression := node.(hclsyntax.Expression); isExpression {
		w.depth--
	}
	return nil
}

// placeOf finds the block or the attribute that a path of names leads to, in the unit's file or in one that it includes.
func (u *unit) placeOf(names ...string) string {
	for _, f := range u.files {
		if at, isThere := find(f.body, names); isThere {
			return f.place(at)
		}
	}
	return u.files[0].name + ":1"
}

func find(body *hclsyntax.Body, names []string) (at hcl.Range, isThere bool) {
	if attribute := body.Attributes[names[0]]; attribute != nil {
		if len(names) == 1 {
			return attribute.NameRange, true
		}
		at = keyIn(attribute.Expr, names[1])
		return at, !at.Empty()
	}
	for _, block := range body.Blocks {
		rest := names[1:]
		if len(block.Labels) > 0 && len(rest) > 0 {
			if block.Labels[0] != rest[0] {
				continue
			}
			rest = rest[1:]
		}
		if block.Type == names[0] && len(rest) == 0 {
			return block.TypeRange, true
		}
		if block.Type == names[0] {
			if at, isThere := find(block.Body, rest); isThere {
				return at, true
			}
		}
	}
	return hcl.Range{}, false
}

// keyIn gives the zero range unless an object within the expression has this key.
func keyIn(within hclsyntax.Expression, name string) (at hcl.Range) {
	_ = hclsyntax.VisitAll(within, func(node hclsyntax.Node) hcl.Diagnostics { // it reports nothing
		if key, isKey := node.(*hclsyntax.ObjectConsKeyExpr); isKey && literalText(key) == name {
			at = cmp.Or(at, key.Range())
		}
		return nil
	})
	return at
}

// literalText is empty unless the expression is a constant string, or a bare key.
func literalText(e hclsyntax.Expression) string {
	value, diagnostics := e.Value(nil)
	if diagnostics.HasErrors() || !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return ""
	}
	return value.AsString()
}
