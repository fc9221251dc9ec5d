// Package tfworker translates terraform-worker's configuration into a deployment.
package tfworker

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

const defaultPrefix = "terraform/state/{deployment}"

// Options that the worker hands to Terraform in its environment.
var environmentOptions = [][2]string{
	{"aws_profile", "AWS_PROFILE"}, {"aws_region", "AWS_DEFAULT_REGION"}, {"aws_access_key_id", "AWS_ACCESS_KEY_ID"},
	{"aws_secret_access_key", "AWS_SECRET_ACCESS_KEY"}, {"aws_session_token", "AWS_SESSION_TOKEN"},
	{"gcp_creds_path", "GOOGLE_APPLICATION_CREDENTIALS"}, {"gcp_project", "GOOGLE_PROJECT"}, {"gcp_region", "GOOGLE_REGION"},
}

type translator struct {
	document.Reader
	options *document.Node
}

// Translate converts a worker file. commandLine holds options that beat the file's worker_options.
func Translate(top *document.Node, commandLine map[string]any) (*document.Node, error) {
	t := &translator{}
	root := t.Need(t.Only(top, "terraform"), "terraform")
	t.Only(root, "worker_options", "providers", "terraform_vars", "definitions")
	known := []string{
		"deployment", "backend", "backend_bucket", "backend_prefix", "backend_region", "backend_config",
		"terraform_bin", "repository_path", "aws_role_arn", "aws_external_id",
	}
	env := root.Map()
	t.options = document.Merge(t.Only(root.Get("worker_options"), root.Get("worker_options").Keys()...), root.From("worker_options", commandLine))
	for _, pair := range environmentOptions {
		known = append(known, pair[0])
		env.Set(pair[1], t.options.Get(pair[0]))
	}
	t.Only(t.options, known...)

	name := cmp.Or(t.option("deployment"), strings.TrimSuffix(filepath.Base(top.File), filepath.Ext(top.File)))
	defaults := root.Map("backend", t.backend(name), "providers", t.providers(root), "variables", root.Get("terraform_vars"), "env", env)
	if t.option("aws_role_arn") != "" {
		defaults.Set("assume_role", t.options.Map("role_arn", t.options.Get("aws_role_arn"), "external_id", t.options.Get("aws_external_id")))
	}
	stacks := t.stacks(t.Need(root, "definitions"))
	return top.Map("name", name, "binary_path", t.options.Get("terraform_bin"), "defaults", defaults, "stacks", stacks), t.Err
}

func (t *translator) option(name string) string { return t.String(t.options.Get(name)) }

func (t *translator) backend(name string) *document.Node {
	kind, prefix := t.Choice(t.options.Get("backend"), "s3", "gcs", "local"), cmp.Or(t.option("backend_prefix"), defaultPrefix)
	config := t.options.Map()
	if kind != "local" {
		// A guess would miss the existing state, and the plan would create everything again.
		if t.option("backend_bucket") == "" || t.option("deployment") == "" && strings.Contains(prefix, "{deployment}") {
			t.Fail(t.options, "the state cannot be found without what the worker took from its command line: "+
				"set backend_bucket and deployment (or backend: local) in worker_options, in the file or in the task")
		}
		config.Set("bucket", t.options.Get("backend_bucket"))
	}
	if kind == "s3" {
		region := cmp.Or(t.option("backend_region"), t.option("aws_region"), "us-east-1")
		config = document.Merge(config, config.Map("region", region, "encrypt", true))
		if t.options.Get("backend_config", "dynamodb_table") == nil {
			config.Set("use_lockfile", true)
		}
	}
	config = document.Merge(config, t.options.Get("backend_config"))
	return t.options.Map("type", kind, "prefix", strings.ReplaceAll(prefix, "{deployment}", name), "config", config)
}

func (t *translator) providers(root *document.Node) *document.Node {
	providers := root.Map()
	for _, name := range t.Keys(root.Get("providers")) {
		provider := t.Only(root.Get("providers", name), "vars", "source")
		config := provider.Map()
		for _, key := range t.Keys(provider.Get("vars")) {
			if key != "version" {
				config.Set(key, provider.Get("vars", key))
			}
		}
		providers.Set(name, provider.Map("source", provider.Get("source"), "version", provider.Get("vars", "version"), "config", config))
	}
	return providers
}

// stacks chains the definitions, since the worker runs them in the order of the file.
func (t *translator) stacks(definitions *document.Node) *document.Node {
	if t.Err != nil {
		return nil
	}
	stacks := definitions.Map()
	for i, name := range t.Keys(definitions) {
		definition := t.Only(definitions.Get(name), "path", "terraform_vars", "remote_vars")
		// The worker reads even an absolute path as one within the repository.
		path := filepath.Join(cmp.Or(t.option("repository_path"), "."), t.String(t.Need(definition, "path")))
		stack := definition.Map("path", path, "optional_variables", definition.Get("terraform_vars"))
		if i > 0 {
			stack.Set("after", []any{definitions.Keys()[i-1]})
		}
		if remote := definition.Get("remote_vars"); remote.IsSet() {
			inputs := remote.Map()
			for _, local := range t.Keys(remote) {
				inputs.Set(local, remote.Get(local).Map("from", remote.Get(local), "as", "local"))
			}
			stack.Set("inputs", inputs)
		}
		stacks.Set(name, stack)
	}
	return stacks
}
