package deployment

import (
	"slices"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// This file is the one list of the deployment file's keys.

var topKeys = []key{
	optional("version", text, "The version of the format: 1."),
	required("name", text, "Part of every state key."),
	optional("binary_path", text, "By default terraform, else tofu."),
	optional("base_path", text, "Where relative paths start. By default the file's folder."),
	optional("work_dir", text, "Where data folders, copies, clones and providers are kept."),
	optional("state_dir", text, "Where the stacks with no backend keep their state."),
	optional("ledger", &shape{short: flag, keys: []key{
		required(
			"backend",
			record(required("type", text, ""), optional("config", values, "")),
			"A backend for the ledger alone.",
		),
	}}, "The record of what was applied where. false turns it off."),
	optional("forget", texts, "The ids or names of removed stacks that are no longer to be reported."),
	optional("retire", texts, "The ids or names of stacks to destroy, whether or not the file still has them."),
	optional("defaults", record(settingKeys...), "Settings for every stack."),
	optional("environments", dictionary(record(append([]key{
		optional("after", texts, "Environments whose stacks all come first, in a run that has both."),
		optional("keep", flag, "Never destroy its stacks."),
		optional(
			"stacks",
			dictionary(record(slices.Concat(inEnvironmentKeys, settingKeys)...)),
			"Settings for one stack in this environment.",
		),
	}, settingKeys...)...)), "Each environment, by name."),
	required("stacks", dictionary(&shape{
		keys: slices.Concat(stackKeys, forEachKeys, settingKeys),
		schema: object{
			"anyOf": []any{
				object{"required": []string{"path"}},
				object{"required": []string{"sources"}},
				object{"required": []string{"for_each"}},
			},
		},
	}), "Each stack, by name."),
	optional("gitops", record(gitopsKeys...), "Settings for unattended runs."),
}

// runKeys are decoded into stack.Settings, like the options of the same names.
var runKeys = []key{
	optional("workspace", text, "The workspace."),
	optional("variables_files", listOf(filePath), "Files that beat variables."),
	optional("check_destroy", flag, "Refuse a plan that deletes a resource."),
	optional("forbid", listOf(record(
		required("address", text, "* matches any text."),
		optional("operations", listOf(choice(plan.Operations...)), ""),
		optional("provider", text, ""),
	)), "Refuse a plan that does these things. The lists of all places add up."),
	optional("policies", listOf(filePath), "Folders of Rego, which conftest judges each plan by."),
	optional("timeouts", record(
		optional("init", duration, ""),
		optional("plan", duration, ""),
		optional("apply", duration, ""),
		optional("destroy", duration, ""),
	), "A limit for each phase."),
	optional("lock_timeout", duration, "How long to wait for the state's lock."),
	optional("init_migrate_state", flag, "When the state's address has changed, move the state there."),
	optional("provider_upgrade", flag, "Always run init -upgrade."),
	optional("lockfile", choice(stack.ReadOnly), "A provider that the lock file lacks is an error."),
	optional("targets", texts, "Plan only these addresses."),
	optional("replace", texts, "Replace these addresses, in every run."),
	optional("parallelism", count, "How many operations Terraform runs at once."),
	optional("refresh", flag, "Read the real objects before planning. True by default."),
	optional(
		"extra_args",
		record(optional("init", texts, ""), optional("plan", texts, ""), optional("apply", texts, "")),
		"Further flags for each command.",
	),
	optional("retry", record(
		required("errors", texts, "Regular expressions."),
		optional("attempts", count, "3 by default."),
		optional("delay", duration, "5s by default."),
	), "Plan and apply again after one of these errors."),
}

// settingKeys may be set in defaults, on an environment or on a stack.
var settingKeys = slices.Concat([]key{
	optional("backend", record(
		optional("type", text, "Such as s3, gcs or local."),
		optional("config", values, "The backend's settings."),
		optional("prefix", text, "The start of each derived key. By default the deployment's name."),
		optional("derive_key", flag, "Give each stack a state key of its own. True by default."),
		optional(
			"or",
			listOf(record(optional("prefix", text, ""), optional("config", values, ""))),
			"Other places, of which one that has the state is used.",
		),
		optional(
			"optional_locks",
			flag,
			"On s3, do without a lock table that is missing, and a lock file that this version lacks.",
		),
	), "Where the state is kept."),
	optional(
		"lift",
		texts,
		"The addresses of forbid rules, and the folders of policies, from wider places that do not hold here.",
	),
	optional(
		"init_reconfigure",
		consent,
		"Use the state's new address as it is: true for one change, or the addresses to let through.",
	),
	optional("providers", dictionary(record(
		optional("source", text, ""),
		optional("version", text, ""),
		optional("config", values, ""),
		optional("expressions", values, "More settings, whose texts are Terraform's templates."),
		optional("aliases", dictionary(values), "Such settings for each alias."),
		optional(
			"if_required",
			flag,
			"Leave it out of a stack whose required_providers, in any folder of it, name only others.",
		),
		optional("required_in", text, "For if_required, only this file counts."),
	)), "Generated provider blocks, by name."),
	optional("assume_role", record(append([]key{
		optional("everywhere", flag, "For all that Terraform and its scripts do in AWS."),
		optional("through", listOf(record(roleKeys...)), "With everywhere, the roles that are assumed first, in turn."),
	}, roleKeys...)...), "For the aws provider and the s3 backend."),
	optional(
		"aws_accounts",
		texts,
		"The run is refused unless the stack's credentials belong to one of these accounts.",
	),
	optional(
		"region",
		text,
		"AWS_REGION, and the region in the look-up of files. For the latter, by default the variable region.",
	),
	optional("variables", values, "Terraform's variables. A shared one reaches only the stacks that declare it."),
	optional("optional_variables", values, "Weaker than variables, and they need not be declared."),
	optional(
		"fallback_variables",
		dictionary(text),
		"Texts for the variables that have no default, and that nothing else sets.",
	),
	optional("always_include", flag, "Plan and apply the stack whichever others of its environment are selected."),
	optional(
		"variables_as_text",
		flag,
		"Variables and inputs count as TF_VAR_ would: if declared, below every file, and as text where there is no type.",
	),
	optional("env", dictionary(text), "Environment variables for Terraform."),
	optional("workspace_per_environment", flag, "Use a workspace named after the environment."),
	optional("skip_unconfigured", flag, "Skip a stack that has no variables for the environment."),
	optional("copy", flag, "Run the stack in a copy of its folder, where the files that it writes stay."),
	optional("watch", listOf(filePath), "Globs of further files that the stack reads."),
	optional("skip_with_data_sources", flag, "Let only_changed skip the stack, although it reads data sources."),
	optional("template_variables", values, "If set, the sources' *.j2 files are rendered, with these variables added."),
	optional(
		"hooks",
		record(hookKeys...),
		"Commands that run in the stack's folder. Each is a line for the shell, or a list of words.",
	),
	optional("generate", dictionary(text), "The text of files, by name, that the stack's folder has during a run."),
	optional("scripts", flag, "Run the stack's apply.sh or destroy.sh in place of Terraform."),
	optional("versions_file", text, "When this file changes, the stack's cached providers are dropped."),
}, runKeys, conventionKeys)

var roleKeys = []key{
	optional("role_arn", text, ""),
	optional("external_id", text, ""),
	optional("session_name", text, ""),
	optional("duration", text, ""),
}

// These may also be set for a stack in one environment.
var (
	sourcesKey = optional(
		"sources",
		listOf(&shape{keys: sourceKeys, schema: object{"minProperties": 1, "maxProperties": 1}}),
		"Sources to merge into one folder.",
	)
	inputsKey = optional("inputs", dictionary(&shape{short: outputReference, keys: []key{
		optional("from", outputReference, ""),
		optional("expr", text, "An HCL expression over STACK.outputs.NAME, with Terraform's functions."),
		optional("stub", anything, "Stands in for the value in a preview, and in a destroy whose source is gone."),
		optional("as", choice("variable", "local"), ""),
		optional("format", text, "A text in which %s stands for the value."),
		optional(
			"sensitive",
			flag,
			"false lets a sensitive output into a variable that is not declared so. true makes a local sensitive.",
		),
	}}), "Variables that come from other stacks' outputs.")
	afterKey   = optional("after", texts, "Stacks to follow, without taking a value.")
	followsKey = optional(
		"follows",
		texts,
		"Stacks that come first in a run that has both. It needs none of them.",
	)
	destroyFollowsKey = optional("destroy_follows", texts, "The same for a destroy.")
	keepKey           = optional("keep", flag, "Never destroy the stack.")
	movedFromKey      = optional("moved_from", text, "The stack's former name or id. Its state is moved, once.")
)

var inEnvironmentKeys = []key{sourcesKey, inputsKey, afterKey, followsKey, destroyFollowsKey, keepKey, movedFromKey}

// stackKeys may be set only on a stack.
var stackKeys = []key{
	optional("path", text, "The stack's folder."),
	sourcesKey,
	optional("scope", choice("environment", "global"), "A global stack exists once, not in each environment."),
	optional("environments", texts, "Only these environments have the stack."),
	inputsKey,
	afterKey,
	followsKey,
	destroyFollowsKey,
	optional("destroy_after", texts, "Stacks that must be gone first. By default those that need this one."),
	optional("bootstrap", flag, "The stack creates the bucket that holds its state."),
	keepKey,
	movedFromKey,
}

var forEachKeys = []key{
	optional("for_each", &shape{short: texts, values: record(slices.Concat(stackKeys, settingKeys)...)},
		"Makes a stack NAME-KEY for each key: a list of keys, or a map from each to its own settings."),
	optional("each", text, "The variable that gets the key."),
}

var consent = &shape{
	schema: object{"type": []string{"boolean", "string", "array", "null"}, "items": object{"type": "string"}},
	read:   func(l *loader, n *document.Node) any { return l.consent(n) },
}

var outputReference = &shape{
	schema: object{
		"type":        "string",
		"pattern":     `\.outputs\.|\{\{`,
		"description": "STACK.outputs.NAME, which may go on with keys and indexes.",
	},
	read: func(l *loader, n *document.Node) any { return l.String(n) },
}

var httpAddress = record(required("base", text, ""), optional("query_string", values, ""))

var sourceKeys = []key{
	optional("dir", text, ""),
	optional("git", record(
		required("url", text, ""), optional("ref", text, "A branch, tag or commit."), optional("path", text, ""),
		optional("ssh_key", text, ""), optional("known_hosts", text, ""),
		optional("password_auth", text, "A YAML file with username and password, for https."),
		optional("submodules", flag, "Fetch them too. True by default."),
		optional("keyrings", texts, "OpenPGP keys, one of which must have signed the commit."),
	), ""),
	optional(
		"module",
		record(required("source", text, ""), optional("version", text, "")),
		"As in a module block. Terraform fetches it.",
	),
	optional("backend_http", record(
		optional("filename", text, ""),
		required("address", httpAddress, ""),
		optional("lock_address", httpAddress, ""),
		optional("unlock_address", httpAddress, ""),
		optional("update_method", text, ""),
		optional("lock_method", text, ""),
		optional("unlock_method", text, ""),
	), ""),
}

var auth = record(
	optional("ca_cert", text, ""), optional("client_cert", text, ""), optional("client_key", text, ""),
	optional("password_auth", text, "A YAML file with username and password."),
)

var hook = record(
	optional("command", record(required("command", text, ""), optional("args", texts, "")), ""),
	optional("http_call", record(
		required("method", text, ""),
		required("endpoint", text, ""),
		optional("any_status", flag, "Any answer is a success."),
	), ""),
)

var gitopsKeys = []key{
	optional("command", choice(commands...), ""),
	optional("wait", duration, "How long the command wait holds the stacks."),
	optional("random_jitter", duration, "Sleep up to this long first."),
	optional("recurrence", record(
		optional("min_interval", duration, "Skip if the same command succeeded within this time."),
		optional("git_triggers", flag, "But run when a commit has changed."),
		optional("destroy_once", flag, "Skip every destroy that follows one."),
	), ""),
	optional("etcd", record(
		optional("prefix", text, ""), required("endpoints", texts, ""),
		optional("connection_timeout", duration, ""), optional("request_timeout", duration, ""),
		optional("retry_interval", duration, ""), optional("retries", count, ""),
		optional("lock_ttl", duration, "The run is stopped after this long."), optional("auth", auth, ""),
	), "Keep the run record and the lock in etcd."),
	optional("s3", record(
		required("endpoint", text, "Without a scheme, https."), required("bucket", text, ""),
		optional("path", text, ""), optional("region", text, "By default us-east-1."),
		optional("connection_timeout", duration, ""), optional("request_timeout", duration, ""),
		required("auth", record(
			optional("ca_cert", text, ""), required("key_auth", text, "A YAML file with access_key and secret_key."),
		), ""),
	), "Keep the run record in a bucket."),
	optional("backend_migration", record(
		optional("current_backend", text, "A file of the sources."),
		optional("next_backend", text, "The file that takes its place."),
	), ""),
	optional("hooks", record(
		optional("always", hook, "Replaces the others."),
		optional(Success, hook, ""),
		optional(Failure, hook, ""),
		optional(Skip, hook, ""),
	), ""),
	optional("hooks_dir", filePath, "Where a hook's command runs. By default base_path."),
	optional("fail_with_hooks", flag, "Fail the run if its hook or its push of metrics does."),
	optional("metrics", record(
		optional("job_name", text, ""),
		required("pushgateway", record(required("url", text, ""), optional("auth", auth, "")), ""),
		optional("terracd_timestamp", flag, "Push terracd's own metric too."),
	), ""),
}
