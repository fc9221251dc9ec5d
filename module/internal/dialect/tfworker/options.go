package tfworker

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

const defaultPrefix = "terraform/state/{deployment}"

// optionVariables holds each option, with the environment variable that the worker takes it from, if there is one.
var optionVariables = map[string]string{
	"deployment":            "",
	"backend_config":        "",
	"config_var":            "",
	"config_file":           "",
	"terraform_modules_dir": "",
	"b64_encode":            "WORKER_B64_ENCODE",
	"backend":               "WORKER_BACKEND",
	"backend_bucket":        "WORKER_BACKEND_BUCKET",
	"backend_prefix":        "WORKER_BACKEND_PREFIX",
	"backend_region":        "WORKER_BACKEND_REGION",
	"terraform_bin":         "WORKER_TERRAFORM_BIN",
	"repository_path":       "WORKER_REPOSITORY_PATH",
	"aws_profile":           "AWS_PROFILE",
	"aws_region":            "AWS_DEFAULT_REGION",
	"aws_access_key_id":     "AWS_ACCESS_KEY_ID",
	"aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
	"aws_session_token":     "AWS_SESSION_TOKEN",
	"aws_role_arn":          "AWS_ROLE_ARN",
	"aws_external_id":       "AWS_EXTERNAL_ID",
	"gcp_creds_path":        "GCP_CREDS_PATH",
	"gcp_project":           "GCP_PROJECT",
	"gcp_region":            "GCP_REGION",
}

// These change no plan.
var idleOptions = []string{
	"clean", "show_output", "stream_output", "color", "log_level", "log_format", "working_dir", "provider_cache",
	"strict_locking", "create_backend_bucket", "backend_use_all_remotes", "run_id", "apply", "tf_apply", "plan",
	"plan_failures", "fail_on_plan_error",
}

var refusedOptions = map[string]string{
	"destroy":        "give the task state: absent",
	"plan_destroy":   "give the task state: absent, in check mode",
	"limit":          "name those in the task's stacks",
	"target":         "run tfgate convert, and set targets on the stack",
	"force":          "set always_apply on the definition",
	"plan_file_path": "give the task plan_dir",
	"backend_plans":  "give the task plan_dir",
}

var defaultOptions = map[string]any{"aws_region": "us-east-1", "gcp_region": "us-east-1a"}

// readOptions lets the command line beat all else. Up to 0.11 the file beat the environment, and since then it is the other way.
func (t *translator) readOptions(root *document.Node) {
	inFile := root.Get("worker_options")
	inherited := root.Map()
	for name, variable := range optionVariables {
		isForSDK := name == "aws_role_arn" && t.Env["AWS_WEB_IDENTITY_TOKEN_FILE"] != ""
		if value := t.Env[variable]; value != "" && !isForSDK {
			inherited.Set(name, value)
		}
	}
	t.Keys(inFile)
	t.given = document.Merge(root.Map(), inFile, root.From("worker_options", t.WorkerOptions))
	t.options = document.Merge(inherited, t.given)
	if t.isCurrent {
		t.options = document.Merge(root.Map(), inFile, inherited, root.From("worker_options", t.WorkerOptions))
	}
	for _, name := range []string{"backend", "backend_bucket", "backend_prefix"} {
		if one, other := t.String(inFile.Get(name)), t.String(
			inherited.Get(name),
		); one != "" && other != "" && one != other &&
			t.WorkerOptions[name] == nil {
			t.Fail(
				inFile.Get(name),
				"%s is %q here and %q in %s, and the worker's versions disagree on which wins; remove one",
				name,
				one,
				other,
				optionVariables[name],
			)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(refusedOptions)) {
		t.Refuse(t.options, name, refusedOptions[name])
		if variable := "WORKER_" + strings.ToUpper(name); !slices.Contains(
			[]string{"", "0", "false"},
			strings.ToLower(t.Env[variable]),
		) {
			t.Fail(root, "%s is not supported; unset it, and %s", variable, refusedOptions[name])
		}
	}
	if apply := t.given.Get("apply"); apply.IsSet() && !t.Bool(apply) {
		t.Fail(apply, "apply: false is not supported; remove it, and run with --check")
	}
	t.Only(
		t.options,
		slices.Concat(
			slices.Sorted(maps.Keys(optionVariables)),
			idleOptions,
			slices.Collect(maps.Keys(refusedOptions)),
		)...)
}

func (t *translator) option(name string) string { return t.String(t.options.Get(name)) }

// configVars reads --config-var, as a map or as a list of NAME=VALUE.
func (t *translator) configVars() *document.Node {
	given := t.options.Get("config_var")
	if given.IsMap() {
		return given
	}
	vars := t.options.Map()
	for _, item := range t.Items(given) {
		name, value, isPair := strings.Cut(t.String(item), "=")
		vars.Set(name, value)
		if !isPair {
			t.Fail(item, "config_var needs NAME=VALUE")
		}
	}
	return vars
}

var oldPlaceholder = regexp.MustCompile(`^//\s*(\S*)\s*//`)

// substitute replaces each value of the form //option//.
func (t *translator) substitute(n *document.Node) *document.Node {
	switch {
	case n.IsMap():
		replaced := n.Map()
		for _, key := range n.Keys() {
			replaced.Set(key, t.substitute(n.Get(key)))
		}
		return replaced
	case n.IsList():
		return n
	}
	match := oldPlaceholder.FindStringSubmatch(t.String(n))
	if match == nil {
		return n
	}
	name := strings.ReplaceAll(match[1], "-", "_")
	if t.isCurrent {
		if _, isOption := optionVariables[name]; isOption {
			t.Warn(
				n,
				"%s is plain text to the worker since 0.11; for the option's value, write {{ %s }}",
				match[0],
				name,
			)
		}
		return n
	}
	if value := t.options.Get(name); value.IsSet() {
		return n.From(n.Name, value.Plain())
	}
	if defaultOptions[name] == nil {
		t.Fail(n, "%s needs the option %s; set it in worker_options", match[0], name)
	}
	t.Warn(n, "%s is the worker's default, %v, since worker_options has no %s", match[0], defaultOptions[name], name)
	return n.From(n.Name, defaultOptions[name])
}
