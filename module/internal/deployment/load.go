package deployment

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment/realm"
	"github.com/tfgate/tfgate/module/internal/deployment/runway"
	"github.com/tfgate/tfgate/module/internal/deployment/terracd"
	"github.com/tfgate/tfgate/module/internal/deployment/tfworker"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/expr"
	"github.com/tfgate/tfgate/module/internal/importing"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// MostStacks is the limit on stacks, counted in every environment.
const MostStacks = 5000

const formatVersion = "1"

// Options is what a task or the command line adds to the file.
type Options struct {
	// Base is where relative paths start. By default it is the file's folder.
	Base              string
	WorkDir, StateDir string
	// WorkerOptions stands for terraform-worker's command line.
	WorkerOptions map[string]any
	// Other tools' files also depend on where the command was typed, and on the environments that the run has chosen.
	Current      string
	Environments []string
}

// Translate returns the file in our format, which its top-level keys tell from the others.
func Translate(top *document.Node, options Options) (*document.Node, error) {
	setting := options.setting(top.File)
	switch {
	case top.Get("stacks") != nil:
	case top.Get("terraform") != nil:
		return tfworker.Translate(top, setting)
	case top.Get("globals") != nil || top.Get("action_order") != nil:
		return realm.Translate(top, setting)
	case top.Get("deployments") != nil:
		return runway.Translate(top, setting)
	case isTerracd(top):
		return terracd.Translate(top, setting)
	}
	return top, nil
}

// JinjaContext is what another tool would give the Jinja in this text, or nil.
func JinjaContext(file, text string, options Options) *tfworker.Context {
	return tfworker.ContextOf(file, text, options.setting(file))
}

func (o Options) setting(file string) importing.Setting {
	setting := importing.Setting{Base: o.base(file), Current: o.Current, Env: process.Inherited(), Environments: o.Environments, WorkerOptions: o.WorkerOptions}
	if o.Base != "" || o.Current == "" {
		setting.Current = setting.Base
	}
	return setting
}

func isTerracd(top *document.Node) bool {
	return top.Get("stacks") == nil && (top.Get("sources") != nil || top.Get("terraform_path") != nil)
}

func (o Options) base(file string) string {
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
	public := secret.Public(o.WorkerOptions)
	for _, name := range slices.Sorted(maps.Keys(public)) {
		args = append(args, "--worker-option", fmt.Sprint(name, "=", public[name]))
	}
	return args
}

// Load validates a parsed file.
func Load(top *document.Node, options Options) (*Deployment, error) {
	l := &loader{base: options.base(top.File), expressions: map[*document.Node]*expr.Expression{}}
	fromTerracd, invocation := isTerracd(top), options.invocation(top.File)
	given := top
	top, err := Translate(top, options)
	if err != nil {
		return nil, err
	}
	if len(options.WorkerOptions) > 0 && (top == given || given.Get("terraform") == nil) {
		return nil, given.Errorf("worker_options is given, and this is no file of terraform-worker's")
	}
	if version := l.String(top.Get("version")); version != "" && version != formatVersion {
		return nil, top.Get("version").Errorf("this tfgate reads version %s of the format, not %s", formatVersion, version)
	}
	anchors := slices.DeleteFunc(slices.Clone(top.Keys()), func(key string) bool { return !anchorKey.MatchString(key) })
	l.Only(top, slices.Concat(names(topKeys), anchors)...)
	if l.plainKeys(top, topKeys); len(top.Get("stacks").Keys()) == 0 {
		l.Fail(top, "there are no stacks%s", hintAtLastStack(top))
	}

	l.base = cmp.Or(l.path(top.Get("base_path")), l.base)
	d := &Deployment{
		Base: l.base, Name: l.name(l.Need(top, "name")), Environments: l.Keys(top.Get("environments")),
		Binary: l.String(top.Get("binary_path")), FromTerracd: fromTerracd, Invocation: invocation,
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
	d.Warnings = l.Strings(top.Get(importing.WarningsKey))
	l.expand(d, top)
	l.checkLifts()
	d.Gitops, d.Ledger, d.Forget = l.gitops(top.Get("gitops"), d), l.ledger(top.Get("ledger")), l.Strings(top.Get("forget"))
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
