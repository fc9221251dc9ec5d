package runway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// stack is nil for a module that is not enabled here.
func (t *translator) stack(deployment, module *document.Node, region string) *document.Node {
	t.Only(module, "name", "path", "type", "class_path", "tags", "environments", "parameters", "options", "env_vars")
	path := t.String(module.Get("path"))
	if strings.Contains(path, "::") {
		t.Fail(module, "the remote path %s is not supported; check it out, or use a git source in tfgate's own format", path)
	}
	dir := tree.From(t.Base, path)
	shared := deployment.Map(
		"environments", deployment.Get("environments"), "parameters", deployment.Get("parameters"),
		"options", deployment.Get("module_options"), "env_vars", deployment.Get("env_vars"),
	)
	module = document.Merge(shared, module, t.ownFile(module, dir))
	if !t.isEnabled(module.Get("environments"), region) {
		return nil
	}
	t.requireTerraform(module, dir)
	options := t.Only(module.Get("options"), "args", "terraform_backend_config", "terraform_version", "terraform_workspace", "terraform_write_auto_tfvars")
	parameters, env := module.Get("parameters"), t.environmentOf(module)
	stack := module.Map(
		"path", dir, "region", region, "workspace", cmp.Or(t.String(options.Get("terraform_workspace")), t.environment), "env", env,
		"skip_unconfigured", len(t.Keys(parameters)) == 0, "update_modules", true, "terraform_version", t.version(options, dir), "assume_role", t.role(deployment),
		// With no backend block, the state is in the module's folder.
		"backend", module.Map("type", "local", "derive_key", false, "config", module.Map(
			"path", filepath.Join(dir, "terraform.tfstate"), "workspace_dir", filepath.Join(dir, "terraform.tfstate.d"),
		)),
	)
	if t.Bool(options.Get("terraform_write_auto_tfvars")) {
		stack.Set("optional_variables", parameters)
		stack.Set("variables_rank", "runway-parameters.auto.tfvars.json")
	} else {
		for _, name := range parameters.Keys() {
			env.Set("TF_VAR_"+name, asVariable(parameters.Get(name)))
		}
	}
	t.addArguments(stack, options, region)
	return stack
}

func (t *translator) ownFile(module *document.Node, dir string) *document.Node {
	path := filepath.Join(dir, "runway.module.yml")
	if !tree.Exists(path) {
		return nil
	}
	own, err := document.ReadFile(path)
	if err != nil {
		t.Fail(module, "%w", err)
	}
	t.refuseLookups(own)
	return t.Only(own.AsPython(), "environments", "parameters", "options", "env_vars")
}

var typesOfFolders = map[string]string{".cdk": "cdk", ".cfn": "cloudformation", ".sls": "serverless", ".web": "static", ".k8s": "kubernetes", ".tf": "terraform"}

func (t *translator) requireTerraform(module *document.Node, dir string) {
	t.Refuse(module, "class_path", "only Terraform modules are; leave this one to Runway")
	kind := cmp.Or(t.String(module.Get("type")), typesOfFolders[filepath.Ext(dir)])
	entries, err := os.ReadDir(dir)
	hasConfiguration := slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) == ".tf" })
	switch {
	case kind == "terraform", kind == "" && (hasConfiguration || err != nil):
	case kind == "":
		t.Fail(module, "the module in %s has no *.tf file, and only Terraform modules are supported; leave it to Runway", filepath.Base(dir))
	default:
		t.Fail(module, "the module type %s is not supported, only terraform; leave that module to Runway", kind)
	}
}

// environmentOf reads env_vars, in which a list is the parts of a path.
func (t *translator) environmentOf(module *document.Node) *document.Node {
	env := module.Map("DEPLOY_ENVIRONMENT", t.environment)
	for _, name := range t.Keys(module.Get("env_vars")) {
		value := module.Get("env_vars", name)
		if value.IsList() {
			value = value.From(name, tree.From(t.Base, filepath.Join(t.Strings(value)...)))
		}
		env.Set(name, value)
	}
	return env
}

// asVariable spells a parameter as Runway does for TF_VAR_.
func asVariable(value *document.Node) string {
	switch {
	case value.IsList():
		encoded, _ := json.Marshal(value) // plain data always encodes
		return string(encoded)
	case value.IsMap():
		var pairs []string
		for _, key := range value.Keys() {
			pairs = append(pairs, fmt.Sprintf(`%s = "%s"`, key, asPython(value.Get(key))))
		}
		return "{ " + strings.Join(pairs, ", ") + " }"
	}
	return asPython(value)
}

// asPython is Python's str().
func asPython(value *document.Node) string {
	inner := func(part *document.Node) string {
		if text, isText := part.Plain().(string); isText {
			return "'" + text + "'"
		}
		return asPython(part)
	}
	var parts []string
	switch {
	case value.IsList():
		for _, item := range new(document.Reader).Items(value) {
			parts = append(parts, inner(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.IsMap():
		for _, key := range value.Keys() {
			parts = append(parts, "'"+key+"': "+inner(value.Get(key)))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return cmp.Or(map[any]string{true: "True", false: "False", nil: "None"}[value.Plain()], fmt.Sprint(value.Plain()))
}

var idleFlag = regexp.MustCompile(`^--?(no-color|compact-warnings|input|parallelism|lock|lock-timeout)(=|$)`)

// addArguments gives init its flags in the environment, where they beat the backend block, as Runway's do.
func (t *translator) addArguments(stack, options *document.Node, region string) {
	args := options.Get("args")
	if args.IsList() {
		args = args.Map("apply", args)
	}
	apply := t.Strings(t.Only(args, "init", "plan", "apply").Get("apply"))
	for _, flag := range t.Items(args.Get("plan")) {
		if !slices.Contains(apply, t.String(flag)) && !idleFlag.MatchString(t.String(flag)) {
			t.Fail(flag, "args.plan has %s and args.apply has not, and tfgate applies the plan that it shows; give it to both, or to neither", t.String(flag))
		}
	}
	stack.Set("extra_args", stack.Map("apply", args.Get("apply")))

	backend := t.Only(options.Get("terraform_backend_config"), "bucket", "dynamodb_table", "region", "workspace_key_prefix")
	if backend.Get("bucket").IsSet() || backend.Get("dynamodb_table").IsSet() {
		backend = document.Merge(backend.Map("region", region), backend)
	}
	flags := []string{t.Env["TF_CLI_ARGS_init"]}
	for _, key := range backend.Keys() {
		flags = append(flags, process.Quote("-backend-config="+key+"="+t.String(backend.Get(key))))
		// Any of these switches the backend-* file off.
		stack.Set("look_up", []any{"variables"})
	}
	for _, flag := range t.Strings(args.Get("init")) {
		flags = append(flags, process.Quote(flag))
	}
	if len(flags) > 1 {
		stack.Get("env").Set("TF_CLI_ARGS_init", strings.TrimSpace(strings.Join(flags, " ")))
	}
}

var exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-\w+)?$`)

// version is nil if nothing asks for one.
func (t *translator) version(options *document.Node, dir string) *document.Node {
	wanted := options.Get("terraform_version")
	for _, folder := range []string{dir, filepath.Dir(dir)} {
		path := filepath.Join(folder, ".terraform-version")
		if content, err := os.ReadFile(path); err == nil && !wanted.IsSet() {
			wanted = (&document.Node{File: path, Line: 1}).From("the version", strings.Trim(string(content), "\uFEFF \t\r\n"))
		}
	}
	if wanted.IsSet() && !exactVersion.MatchString(t.String(wanted)) {
		t.Fail(wanted, "the version %s is not supported, since tfgate downloads nothing; name an exact one, such as 1.9.8", t.String(wanted))
	}
	return wanted
}

func (t *translator) role(deployment *document.Node) *document.Node {
	role := deployment.Get("assume_role")
	if role.IsSet() && !role.IsMap() {
		role = role.Map("arn", role)
	}
	if t.String(t.Only(role, "arn", "duration", "session_name", "post_deploy_env_revert").Get("arn")) == "" {
		return nil
	}
	return role.Map(
		"role_arn", role.Get("arn"), "session_name", cmp.Or(t.String(role.Get("session_name")), "runway"),
		"duration", cmp.Or(t.String(role.Get("duration")), "3600")+"s", "everywhere", true,
	)
}
