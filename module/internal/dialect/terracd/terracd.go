// Package terracd translates terracd's config.yml into a deployment of one stack.
package terracd

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Where terracd keeps the state of a configuration with no backend, in its data folder.
const localState = "state/terraform.tfstate"

var (
	knownKeys = []string{
		"command", "random_jitter", "recurrence", "backend_migration", "terraform_path", "working_directory",
		"data_path", "timeouts", "state_store", "cache", "metrics", "sources", "termination_hooks",
	}
	notInName = regexp.MustCompile(`\W`)
)

type translator struct{ importing.Translator }

// Translate converts a terracd file.
func Translate(top *document.Node, setting importing.Setting) (*document.Node, error) {
	t := &translator{importing.Translator{Setting: setting}}
	t.Only(top, knownKeys...)
	working := t.String(top.Get("working_directory"))
	root := tree.From(t.Current, working)
	formerRoot := tree.From(t.Base, working)
	// tfgate 1.0 kept the state and its own files there.
	if tree.Exists(filepath.Join(formerRoot, ".tfgate")) && !tree.Exists(filepath.Join(root, localState)) {
		root = formerRoot
	}
	data := tree.From(t.Current, cmp.Or(t.String(top.Get("data_path")), root))
	stateIn := func(dir string) *document.Node { return top.Map("path", filepath.Join(dir, localState)) }

	timeouts := t.Only(
		top.Get("timeouts"),
		"terraform_init", "terraform_plan", "terraform_apply", "terraform_destroy", "terraform_pull",
		"terraform_push", "wait",
	)
	phases := top.Map()
	for _, phase := range []string{"init", "plan", "apply", "destroy"} {
		phases.Set(phase, timeouts.Get("terraform_"+phase))
	}
	stack := top.Map(
		"sources", t.sources(top),
		"overlay", true,
		"stands_in", filepath.Join(root, "work"),
		"timeouts", phases,
		"versions_file", t.versionsFile(top.Get("cache")),
		// terracd starts each run in a new folder, with init -upgrade, and adds nothing to a backend block.
		"provider_upgrade", true,
		"module_rules", true,
		"look_up", []any{},
		"backend", top.Map(
			"type", "local",
			"derive_key", false,
			"config", stateIn(data),
			"or", []any{top.Map("config", stateIn(formerRoot))},
		),
	)
	name := notInName.ReplaceAllString(strings.TrimSuffix(filepath.Base(top.File), filepath.Ext(top.File)), "_")
	return t.Finish(top.Map(
		"name", name,
		"base_path", root,
		"binary_path", t.program(top.Get("terraform_path")),
		"stacks", top.Map("main", stack),
		"gitops", t.gitops(top),
	))
}

// program leaves a bare name to PATH.
func (t *translator) program(n *document.Node) *document.Node {
	if strings.Contains(t.String(n), "/") {
		return t.Path(n)
	}
	return n
}

// versionsFile passes over the caches in S3, which only save time.
func (t *translator) versionsFile(cache *document.Node) *document.Node {
	t.Only(cache, "versions_file", "providers", "git_sources")
	t.Only(cache.Get("providers"), "versions_file", "s3")
	return cmp.Or(cache.Get("providers", "versions_file"), cache.Get("versions_file"))
}

func (t *translator) gitops(top *document.Node) *document.Node {
	gitops := top.Map(
		"command", top.Get("command"), "random_jitter", top.Get("random_jitter"), "wait", top.Get("timeouts", "wait"),
		"metrics", t.metrics(top.Get("metrics")), "fail_with_hooks", true,
	)
	t.addStore(gitops, top.Get("state_store"))
	t.addHooks(gitops, top.Get("termination_hooks"))
	// terracd never skips a wait.
	if recurrence := t.Only(top.Get("recurrence"), "min_interval", "git_triggers"); recurrence.IsMap() &&
		t.String(top.Get("command")) != "wait" {
		gitops.Set("recurrence", document.Merge(recurrence, recurrence.Map("destroy_once", true)))
	}
	if migration := top.Get("backend_migration"); migration.IsMap() {
		gitops.Set(
			"backend_migration",
			document.Merge(migration, migration.Map("next_backend", t.Path(migration.Get("next_backend")))),
		)
	}
	return gitops
}

func (t *translator) addHooks(gitops, given *document.Node) {
	if !given.IsSet() {
		return
	}
	hooks := given.Map()
	for _, result := range t.Keys(given) {
		hook := t.Only(given.Get(result), "command", "http_call")
		if command := hook.Get("command"); command.IsMap() {
			if hook.Get("http_call").IsSet() {
				t.Warn(hook, "terracd runs only the command of a hook that has an http_call too, and so does tfgate")
			}
			hook = hook.Map(
				"command", document.Merge(command, command.Map("command", t.program(command.Get("command")))),
			)
		} else if call := hook.Get("http_call"); call.IsMap() {
			hook = hook.Map("http_call", document.Merge(call, call.Map("any_status", true)))
		}
		hooks.Set(result, hook)
	}
	gitops.Set("hooks", hooks)
	gitops.Set("hooks_dir", t.Current)
}

func (t *translator) metrics(metrics *document.Node) *document.Node {
	if !t.Only(metrics, "job_name", "pushgateway", "collector", "include_providers").IsSet() {
		return nil
	}
	t.Refuse(metrics, "include_providers", "remove it; the lock file has the providers' versions")
	collector := t.Only(metrics.Get("collector"), "prometheus_pushgateway", "prometheus_remote_write")
	t.Refuse(collector, "prometheus_remote_write", "use prometheus_pushgateway")
	gateway := cmp.Or(collector.Get("prometheus_pushgateway"), metrics.Get("pushgateway"))
	return metrics.Map(
		"job_name", metrics.Get("job_name"),
		"pushgateway", t.withAuthPaths(gateway),
		"terracd_timestamp", true,
	)
}

func (t *translator) withAuthPaths(n *document.Node) *document.Node {
	auth := n.Get("auth")
	if !auth.IsMap() {
		return n
	}
	located := auth.Map()
	for _, key := range auth.Keys() {
		located.Set(key, t.Path(auth.Get(key)))
	}
	return document.Merge(n, n.Map("auth", located))
}

func (t *translator) sources(top *document.Node) (sources []any) {
	for _, source := range t.Items(t.Need(top, "sources")) {
		t.Only(source, "dir", "repo", "backend_http")
		switch {
		case len(source.Keys()) != 1:
			t.Fail(source, "a source has one key: dir, repo or backend_http")
		case source.Get("dir") != nil:
			source = source.Map("dir", t.Path(source.Get("dir")))
		case source.Get("repo") != nil:
			source = source.Map("git", t.repository(source.Get("repo")))
		}
		sources = append(sources, source)
	}
	// terracd lays its generated backend files over all the others.
	isBackend := func(source any) int { return len(source.(*document.Node).Get("backend_http").Keys()) }
	slices.SortStableFunc(sources, func(a, b any) int { return min(isBackend(a), 1) - min(isBackend(b), 1) })
	return sources
}

func (t *translator) repository(repo *document.Node) *document.Node {
	// exec chooses the git program, which is all that we use.
	t.Only(repo, "url", "ref", "path", "auth", "gpg_public_keys_paths", "exec")
	auth := t.Only(repo.Get("auth"), "ssh_key_path", "known_hosts_path", "ssh", "https")
	password := t.Path(t.Only(auth.Get("https"), "password_auth").Get("password_auth"))
	if auth.Get("ssh") != nil {
		auth = t.Only(auth.Get("ssh"), "ssh_key_path", "known_hosts_path", "user")
	}
	keyrings := []any{}
	for _, path := range t.Items(repo.Get("gpg_public_keys_paths")) {
		keyrings = append(keyrings, t.Path(path))
	}
	return repo.Map(
		"url", withUser(t.String(t.Need(repo, "url")), t.String(auth.Get("user"))),
		"ref", repo.Get("ref"),
		"path", repo.Get("path"),
		"submodules", false,
		"ssh_key", t.Path(auth.Get("ssh_key_path")),
		"known_hosts", t.Path(auth.Get("known_hosts_path")),
		"keyrings", keyrings,
		"password_auth", password,
	)
}

func withUser(address, user string) string {
	if user == "" {
		return address
	}
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "ssh" {
		parsed.User = url.User(user)
		return parsed.String()
	}
	if host, _, isShort := strings.Cut(address, ":"); isShort && !strings.Contains(address, "://") {
		return user + "@" + address[strings.Index(host, "@")+1:]
	}
	return address
}

// addStore adds nothing for the store in a file, which is our default.
func (t *translator) addStore(gitops, store *document.Node) {
	t.Only(store, "fs", "etcd", "s3")
	inFile := t.Bool(t.Only(store.Get("fs"), "enabled").Get("enabled"))
	for _, kind := range []string{"etcd", "s3"} {
		given := store.Get(kind)
		if !given.IsSet() {
			continue
		}
		if inFile {
			t.Fail(store, "state_store names both fs and %s; keep one", kind)
		}
		settings := given.Map()
		for _, key := range t.Keys(given) {
			settings.Set(strings.ToLower(key), given.Get(key)) // terracd's manual writes "Endpoints"
		}
		gitops.Set(kind, t.withAuthPaths(settings))
	}
}
