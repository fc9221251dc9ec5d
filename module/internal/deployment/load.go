package deployment

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/expr"
)

// MostStacks is the limit on stacks, counted in every environment.
const MostStacks = 5000

const formatVersion = "1"

// Options is what a task or the command line adds to the file.
type Options struct {
	// Base is where relative paths start. By default it is the file's folder.
	Base              string
	WorkDir, StateDir string
	// Translate, if it is set, puts another tool's file into our format. Arguments holds the flags that it depends on.
	Translate func(*document.Node) (*document.Node, error)
	Arguments []string
}

// WarningsKey is where a translated file has what its reader should know.
const WarningsKey = "x-warnings"

// BaseOf is where the relative paths of a file start, unless the file itself says otherwise.
func (o Options) BaseOf(file string) string {
	base, _ := filepath.Abs(cmp.Or(o.Base, filepath.Dir(file))) // it fails only with no current folder
	return base
}

func (o Options) invocation(file string) []string {
	file, _ = filepath.Abs(file) // it fails only with no current folder
	args := []string{file}
	for _, flag := range [][2]string{{"--base-path", o.Base}, {"--work-dir", o.WorkDir}, {"--state-dir", o.StateDir}} {
		if flag[1] != "" {
			args = append(args, flag[0], flag[1])
		}
	}
	return append(args, o.Arguments...)
}

// Load validates a parsed file.
func Load(top *document.Node, options Options) (*Deployment, error) {
	l := &loader{base: options.BaseOf(top.File), expressions: map[*document.Node]*expr.Expression{}}
	invocation := options.invocation(top.File)
	given := top
	if options.Translate != nil {
		var err error
		top, err = options.Translate(given)
		if err != nil {
			return nil, err
		}
	}
	if version := l.String(top.Get("version")); version != "" && version != formatVersion {
		return nil, top.Get("version").
			Errorf("this tfgate reads version %s of the format, not %s", formatVersion, version)
	}
	anchors := slices.DeleteFunc(slices.Clone(top.Keys()), func(key string) bool { return !anchorKey.MatchString(key) })
	l.Only(top, slices.Concat(names(topKeys), anchors)...)
	l.plainKeys(top, topKeys)
	if len(top.Get("stacks").Keys()) == 0 {
		l.Fail(top, "there are no stacks%s", hintAtLastStack(top))
	}

	l.base = cmp.Or(l.path(top.Get("base_path")), l.base)
	d := &Deployment{
		Base: l.base, Name: l.name(l.Need(top, "name")), Environments: l.Keys(top.Get("environments")),
		Binary: l.String(top.Get("binary_path")), Invocation: invocation,
		IsImported: top != given, File: invocation[0], top: top, options: options,
	}
	if strings.Contains(d.Binary, "/") {
		d.Binary = l.resolve(d.Binary)
	}
	if given := top.Get("state_dir"); given != nil && l.String(given) == "" {
		l.Fail(given, "state_dir is empty, as an unset variable gives; name a folder, or leave the key out")
	}
	d.WorkDir = l.resolve(cmp.Or(options.WorkDir, l.String(top.Get("work_dir")), ".tfgate"))
	d.StateDir = l.resolve(cmp.Or(options.StateDir, l.String(top.Get("state_dir")), filepath.Join(".tfgate", "state")))
	d.NamesStateDir = options.StateDir != "" || l.String(top.Get("state_dir")) != ""
	d.Warnings = l.Strings(top.Get(WarningsKey))
	l.expand(d, top)
	l.checkLifts()
	d.Gitops = l.gitops(top.Get("gitops"), d)
	d.Ledger = l.ledger(top.Get("ledger"))
	d.Forget = l.Strings(top.Get("forget"))
	l.checkHistory(d, top.Get("forget"))
	if l.Err == nil {
		l.readRetire(d, top.Get("retire"))
		l.link(d, top.Get("environments"))
		l.checkRetire(d, top.Get("retire"))
	}
	if l.Err != nil {
		return nil, l.Err
	}
	return d, nil
}

var validName = regexp.MustCompile(`^\w[\w-]*$`)

type loader struct {
	document.Reader
	base string
	// lifts says of each whether it has taken anything away.
	lifts       map[*document.Node]bool
	expressions map[*document.Node]*expr.Expression
}

func (l *loader) name(n *document.Node) string {
	name := l.String(n)
	if n != nil {
		l.checkName(n, name)
	}
	return name
}

// Names become folders, state keys and workspaces.
func (l *loader) checkName(at *document.Node, name string) {
	if !validName.MatchString(name) && !isTemplate(name) || strings.Contains(name, "/") {
		l.Fail(at, "%q is no valid name; use ASCII letters, digits, '-' and '_'", name)
	}
}

func (l *loader) resolve(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.base, path)
}

func (l *loader) path(n *document.Node) string { return l.resolve(l.String(n)) }

// fileName reads the path of a file in the stack's folder.
func (l *loader) fileName(n *document.Node) string {
	name := l.String(n)
	if name != "" && !filepath.IsLocal(name) {
		l.Fail(n, "%s must be a relative path within the stack's folder", n.Name)
	}
	return name
}

func (l *loader) paths(n *document.Node) (paths []string) {
	for _, item := range l.Items(n) {
		paths = append(paths, l.path(item))
	}
	return paths
}
