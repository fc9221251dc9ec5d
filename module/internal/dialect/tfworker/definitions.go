package tfworker

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

var kindsOfVars = []string{"terraform_vars", "remote_vars", "template_vars"}

// stacks chains the definitions, since the worker runs them in the order of the file.
func (t *translator) stacks(root *document.Node) *document.Node {
	definitions := t.Need(root, "definitions")
	t.Only(root.Get("global_vars"), kindsOfVars...)
	if t.Err != nil {
		return nil
	}
	known := []string{
		"path", "remote_path_options", "always_apply", "always_include", "hooks_disable_remotes", "ignore_global_vars",
		"squelch_plan_output", "squelch_apply_output",
	}
	for _, kind := range kindsOfVars {
		known = append(known, kind, "use_global_"+kind, "ignored_global_"+kind)
	}
	stacks := definitions.Map()
	for i, name := range t.Keys(definitions) {
		definition := t.Only(definitions.Get(name), known...)
		stack := definition.Map(
			"sources", []any{t.source(definition)},
			"stands_in", t.placeOf(definition),
			"always_apply", definition.Get("always_apply"),
			"optional_variables", t.typed(t.vars(root, definition, "terraform_vars")),
			"template_variables", t.templateVariables(root, definition),
		)
		stack.Set("always_include", definition.Get("always_include"))
		if t.Bool(definition.Get("hooks_disable_remotes")) {
			stack.Set("worker_hooks", stack.Map("remotes", false))
		}
		if i > 0 {
			stack.Set("after", []any{definitions.Keys()[i-1]})
		}
		t.addRemotes(stack, t.vars(root, definition, "remote_vars"), definitions.Keys()[:i])
		stacks.Set(name, stack)
	}
	return stacks
}

// vars lays a definition's own over the global ones that it takes.
func (t *translator) vars(root, definition *document.Node, kind string) *document.Node {
	only := t.Strings(definition.Get("use_global_" + kind))
	ignored := t.Strings(definition.Get("ignored_global_" + kind))
	taken := definition.Map()
	for _, globals := range []*document.Node{root.Get(kind), root.Get("global_vars", kind)} {
		for _, name := range t.Keys(globals) {
			if !t.Bool(definition.Get("ignore_global_vars")) && !slices.Contains(ignored, name) &&
				(len(only) == 0 || slices.Contains(only, name)) {
				taken.Set(name, globals.Get(name))
			}
		}
	}
	t.Keys(definition.Get(kind))
	return over(taken, definition.Get(kind))
}

// typed gives each variable the value that the worker's tfvars file does: all is text, but for a boolean at the top.
func (t *translator) typed(vars *document.Node) *document.Node {
	typed := vars.Map()
	for _, name := range vars.Keys() {
		switch value := vars.Get(name).Plain().(type) {
		case bool:
			typed.Set(name, value)
		case string:
			// The worker puts it between quotes, so a backslash is Terraform's escape. With what is no valid string then, it failed.
			if read, isValid := tfconfig.ParseLiteral(`"` + value + `"`); isValid {
				typed.Set(name, read)
			} else {
				typed.Set(name, value)
			}
		default:
			typed.Set(name, t.asTexts(vars.Get(name)))
		}
	}
	return typed
}

func (t *translator) asTexts(n *document.Node) any {
	switch {
	case n.IsMap():
		texts := n.Map()
		for _, key := range n.Keys() {
			texts.Set(key, t.asTexts(n.Get(key)))
		}
		return texts
	case n.IsList():
		texts := []any{}
		for _, item := range t.Items(n) {
			texts = append(texts, t.asTexts(item))
		}
		return texts
	case !n.IsSet():
		t.Warn(n, `%s has no value, which the worker passes as the text "None"`, n.Name)
		return "None"
	}
	return strings.Trim(strings.Trim(t.String(n), `"`), "'")
}

func (t *translator) templateVariables(root, definition *document.Node) *document.Node {
	variables := root.From("template_variables", secret.Public(t.Values(t.options)))
	variables.Set("var", over(t.vars(root, definition, "template_vars"), t.configVars()))
	return variables
}

var (
	remoteOutput = regexp.MustCompile(`^([\w-]+)\.outputs(\b.*)$`)
	simpleOutput = regexp.MustCompile(`^\.[\w-]+(\.[\w-]+|\[\d+\])*$`)
)

// addRemotes makes an input of what comes from an earlier definition. Any other is read as the worker reads it.
func (t *translator) addRemotes(stack, remotes *document.Node, earlier []string) {
	inputs := remotes.Map()
	locals := remotes.Map()
	for _, name := range remotes.Keys() {
		remote := remotes.Get(name)
		switch parts := remoteOutput.FindStringSubmatch(t.String(remote)); {
		case parts == nil:
			t.Warn(
				remote,
				"remote_vars.%s lacks the form DEFINITION.outputs.NAME, which Terraform has needed since 0.12",
				name,
			)
			locals.Set(name, fmt.Sprintf("${data.terraform_remote_state.%s}", t.String(remote)))
		case slices.Contains(earlier, parts[1]) && simpleOutput.MatchString(parts[2]):
			// The worker reads it with terraform_remote_state, which marks nothing.
			inputs.Set(name, remote.Map("from", remote, "as", "local", "sensitive", false))
		default:
			locals.Set(name, fmt.Sprintf("${data.terraform_remote_state.%s}", parts[0]))
		}
	}
	stack.Set("inputs", inputs)
	stack.Set("locals", locals)
}

var gitAddress = regexp.MustCompile(`^(\w+://|[\w.-]+@[\w.-]+:)`)

func (t *translator) source(definition *document.Node) *document.Node {
	path := t.String(t.Need(definition, "path"))
	options := t.Only(definition.Get("remote_path_options"), "branch", "sub_path")
	within := t.String(options.Get("sub_path"))
	if gitAddress.MatchString(path) {
		return definition.Map(
			"git",
			definition.Map(
				"url", path,
				"ref", cmp.Or(t.String(options.Get("branch")), "master"),
				"path", within,
				"submodules", false,
			),
		)
	}
	// The worker reads even an absolute path as one within the repository, if it is there.
	dir := t.inRepository(definition, path)
	if !tree.Exists(dir) && filepath.IsAbs(path) && tree.Exists(path) {
		dir = path
	}
	return definition.Map("dir", filepath.Join(dir, within))
}

func (t *translator) inRepository(at *document.Node, path string) string {
	return t.Locate(at, filepath.Join(cmp.Or(t.option("repository_path"), "."), path))
}

const modulesDir = "terraform-modules"

// placeOf puts a definition two levels below the shared modules, as the worker does. It is nil if there are none.
func (t *translator) placeOf(definition *document.Node) *document.Node {
	modules := t.inRepository(definition, modulesDir)
	if given := t.options.Get("terraform_modules_dir"); t.String(given) != "" {
		modules = t.String(t.Path(given))
		if filepath.Base(modules) != modulesDir || !tree.Exists(modules) {
			t.Fail(given, "terraform_modules_dir must be a folder named %s; a link of that name will do", modulesDir)
		}
	}
	if !tree.Exists(modules) {
		return nil
	}
	return definition.From("stands_in", filepath.Join(filepath.Dir(modules), "definitions", definition.Name))
}
