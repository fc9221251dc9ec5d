// Package tfworker translates terraform-worker's configuration into a deployment.
package tfworker

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
)

type translator struct {
	importing.Translator
	// options holds them all, and given those that did not come from the environment.
	options, given *document.Node
	// isCurrent is set for a file with keys that came with 0.12.
	isCurrent bool
}

func newTranslator(root *document.Node, setting importing.Setting) *translator {
	t := &translator{Translator: importing.Translator{Setting: setting}}
	requires := func(name string) bool { return root.Get("providers", name, "requirements") != nil }
	hasRequirements := slices.ContainsFunc(root.Get("providers").Keys(), requires)
	t.isCurrent = hasRequirements || root.Get("global_vars") != nil || root.Get("parallel_options") != nil
	t.readOptions(root)
	return t
}

// Translate converts a worker file.
func Translate(top *document.Node, setting importing.Setting) (*document.Node, error) {
	root, err := mergeFiles(top, setting)
	if err != nil {
		return nil, err
	}
	t := newTranslator(root, setting)
	t.Only(top, "terraform")
	// The worker has not read plugins since 0.10.
	t.Only(
		root,
		"worker_options", "providers", "definitions", "terraform_vars", "remote_vars", "template_vars", "global_vars",
		"parallel_options", "handlers", "plugins",
	)
	t.Refuse(root, "handlers", "use policies, report and tfgate comment, or a task of the playbook")
	root = t.substitute(root)

	name := cmp.Or(t.option("deployment"), strings.TrimSuffix(filepath.Base(top.File), filepath.Ext(top.File)))
	style := "0.10"
	variablesFile := "worker.auto.tfvars"
	if t.isCurrent {
		style = "0.12"
		variablesFile = "worker_generated.auto.tfvars"
	}
	defaults := root.Map(
		"backend", t.backend(name),
		"providers", t.providers(root),
		"env", t.environment(),
		"look_up", []any{},
		"variables_rank", variablesFile,
		"template_style", "worker",
		"remote_states", true,
		"update_modules", true,
		"worker_hooks", root.Map("style", style, "base64", t.options.Get("b64_encode")),
	)
	// Up to 0.10.2 every definition got this variable, and later none. One that cannot do without it is that old.
	if t.option("deployment") != "" {
		defaults.Set("fallback_variables", root.Map("deployment", name))
	}
	if t.option("aws_role_arn") != "" {
		defaults.Set(
			"assume_role",
			root.Map(
				"role_arn", t.options.Get("aws_role_arn"),
				"external_id", t.options.Get("aws_external_id"),
				"everywhere", true,
			),
		)
	}
	return t.Finish(
		top.Map(
			"name", name,
			"binary_path", t.options.Get("terraform_bin"),
			"defaults", defaults,
			"stacks", t.stacks(root),
		),
	)
}

// environment holds the options that reach Terraform so. What the environment gave is there already.
func (t *translator) environment() *document.Node {
	env := t.options.Map()
	for _, name := range []string{"aws_profile", "aws_region", "aws_access_key_id", "aws_secret_access_key", "aws_session_token"} {
		if variable := optionVariables[name]; t.option(name) != t.Env[variable] {
			env.Set(variable, t.options.Get(name))
		}
	}
	if t.option("aws_region") == "" {
		env.Set("AWS_DEFAULT_REGION", defaultOptions["aws_region"])
	}
	env.Set("GOOGLE_APPLICATION_CREDENTIALS", t.Path(t.options.Get("gcp_creds_path")))
	env.Set("GOOGLE_PROJECT", t.given.Get("gcp_project"))
	env.Set("GOOGLE_REGION", t.given.Get("gcp_region"))
	return env
}

func (t *translator) backend(name string) *document.Node {
	kind := t.Choice(t.options.Get("backend"), "s3", "gcs", "local")
	prefix := cmp.Or(t.option("backend_prefix"), defaultPrefix)
	filled := strings.ReplaceAll(prefix, "{deployment}", name)
	backend := t.options.Map("type", kind, "prefix", filled)
	config := t.options.Map()
	if kind != "local" {
		// A guess would miss the existing state, and the plan would create everything again.
		if t.option("backend_bucket") == "" ||
			t.option("deployment") == "" && strings.Contains(prefix, "{deployment}") {
			t.Fail(t.options, "the state cannot be found without what the worker took from its command line: "+
				"set backend_bucket and deployment (or backend: local) in worker_options, in the file or in the task")
		}
		config.Set("bucket", t.options.Get("backend_bucket"))
		// Up to 0.11, only the default prefix was filled in.
		if prefix != defaultPrefix && prefix != filled {
			backend.Set("or", []any{backend.Map("prefix", prefix)})
		}
	}
	if kind == "s3" {
		config = document.Merge(config, config.Map("region", t.backendRegion(), "encrypt", true))
		if t.options.Get("backend_config", "dynamodb_table") == nil {
			config.Set("use_lockfile", true)
			backend.Set("optional_locks", true)
			if t.option("deployment") != "" {
				config.Set("dynamodb_table", "terraform-"+name)
			} else {
				t.Warn(
					t.options,
					"without the option deployment, the worker's lock table is not known, and is not used",
				)
			}
		}
	}
	backend.Set("config", document.Merge(config, t.options.Get("backend_config")))
	return backend
}

// backendRegion was aws_region up to 0.11. A wrong one is an error, and never an empty state.
func (t *translator) backendRegion() string {
	if t.isCurrent {
		return cmp.Or(t.option("backend_region"), "us-east-1")
	}
	return cmp.Or(t.option("backend_region"), t.option("aws_region"), "us-east-1")
}
