package runway

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

func (t *translator) terraformStack(v visit, m module, accounts []string) *document.Node {
	options := t.Only(t.fixed(m.Get("options")),
		"args", "terraform_backend_config", "terraform_version", "terraform_workspace", "terraform_write_auto_tfvars")
	configuration, _ := tfconfig.Load(
		m.dir,
		func() (bool, error) { return false, nil },
	) // a run says what is wrong with it
	env := t.fixed(document.Merge(t.env, t.asEnvironment(m.Get("env_vars"))))
	region := t.String(env.Get("AWS_REGION"))
	stack := m.Map(
		"path", m.dir,
		"region", region,
		"workspace", cmp.Or(t.String(options.Get("terraform_workspace")), t.environment),
		"env", withoutRegion(env, region),
		"skip_unconfigured", len(t.Keys(m.Get("parameters"))) == 0,
		"update_modules", true,
		"terraform_version", t.version(options, m.dir),
		"assume_role", chain(v.roles),
		// With no backend block, the state is in the module's folder.
		"backend", m.Map("type", "local", "derive_key", false, "config", m.Map(
			"path", filepath.Join(m.dir, "terraform.tfstate"),
			"workspace_dir", filepath.Join(m.dir, "terraform.tfstate.d"),
		)),
	)
	if accounts != nil {
		stack.Set("aws_accounts", listOf(accounts))
	}
	workspaces := remoteWorkspaces(configuration, workdir.BackendFile(m.dir, t.environment, region))
	if workspaces["name"] != nil {
		stack.Set("workspace", "default")
	}
	parameters := t.parametersOf(m, configuration)
	if t.Bool(options.Get("terraform_write_auto_tfvars")) || workspaces != nil {
		stack.Set("optional_variables", parameters)
		stack.Set("variables_rank", "runway-parameters.auto.tfvars.json")
	} else {
		for _, name := range parameters.Keys() {
			stack.Get("env").Set("TF_VAR_"+name, asVariable(parameters.Get(name)))
		}
	}
	t.addArguments(stack, options, region)
	return stack
}

func listOf[T any](items []T) []any {
	list := []any{}
	for _, item := range items {
		list = append(list, item)
	}
	return list
}

// withoutRegion leaves out what the setting region says already.
func withoutRegion(env *document.Node, region string) *document.Node {
	rest := env.Map()
	for _, name := range env.Keys() {
		isRegion := name == "AWS_REGION" || name == "AWS_DEFAULT_REGION"
		if !isRegion || env.Get(name).Plain() != region {
			rest.Set(name, env.Get(name))
		}
	}
	return rest
}

// chain gives the last role, which is reached through the others. It is nil if there is none.
func chain(roles []*document.Node) *document.Node {
	isSame := func(a, b *document.Node) bool { return a.Get("role_arn").Plain() == b.Get("role_arn").Plain() }
	roles = slices.CompactFunc(slices.Clone(roles), isSame)
	if len(roles) == 0 {
		return nil
	}
	last := roles[len(roles)-1]
	role := document.Merge(last, last.Map("everywhere", true))
	if len(roles) > 1 {
		role.Set("through", listOf(roles[:len(roles)-1]))
	}
	return role
}

// remoteWorkspaces is nil unless the backend is remote, and its block or its file has that setting.
func remoteWorkspaces(configuration *tfconfig.Module, backendFiles []string) map[string]any {
	if configuration == nil || configuration.Backend != "remote" {
		return nil
	}
	settings := configuration.BackendSettings
	for _, file := range backendFiles {
		if inFile := tfconfig.BackendSettingsIn(filepath.Join(configuration.Dir, file)); inFile["workspaces"] != nil {
			settings = inFile
		}
	}
	workspaces, _ := settings["workspaces"].(map[string]any)
	return workspaces
}

// parametersOf passes over one that cannot be looked up, if the module has no such variable. It may be another's.
func (t *translator) parametersOf(m module, configuration *tfconfig.Module) *document.Node {
	parameters := m.Map()
	for _, name := range t.Keys(m.Get("parameters")) {
		value := m.Get("parameters", name)
		if configuration != nil && firstFailure(value) != nil {
			if _, isDeclared := configuration.Variables[name]; !isDeclared {
				continue
			}
		}
		parameters.Set(name, t.fixed(value))
	}
	return parameters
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
			t.Fail(
				flag,
				"args.plan has %s and args.apply has not, and tfgate applies the plan that it shows; give it to both, or to neither",
				t.String(flag),
			)
		}
	}
	stack.Set("extra_args", stack.Map("apply", args.Get("apply")))

	backend := t.Only(
		options.Get("terraform_backend_config"),
		"bucket",
		"dynamodb_table",
		"region",
		"workspace_key_prefix",
	)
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
			wanted = (&document.Node{File: path, Line: 1}).From(
				"the version",
				strings.Trim(string(content), "\uFEFF \t\r\n"),
			)
		}
	}
	if wanted.IsSet() && !exactVersion.MatchString(t.String(wanted)) {
		t.Fail(
			wanted,
			"the version %s is not supported, since tfgate downloads nothing; name an exact one, such as 1.9.8",
			t.String(wanted),
		)
	}
	return wanted
}
