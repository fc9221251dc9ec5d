// Package terracd translates terracd's config.yml into a deployment of one stack.
package terracd

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Where terracd keeps the state of a configuration with no backend, in its working directory.
const localState = "state/terraform.tfstate"

var (
	// These have the same name and shape under our key gitops.
	sameKeys  = []string{"command", "random_jitter", "recurrence", "backend_migration"}
	otherKeys = []string{"terraform_path", "working_directory", "timeouts", "state_store", "cache", "metrics", "sources", "termination_hooks"}
	notInName = regexp.MustCompile(`\W`)
)

type translator struct{ document.Reader }

// Translate converts a terracd file.
func Translate(top *document.Node) (*document.Node, error) {
	t := &translator{}
	t.Only(top, slices.Concat(sameKeys, otherKeys)...)
	timeouts := t.Only(top.Get("timeouts"), "terraform_init", "terraform_plan", "terraform_apply", "terraform_destroy", "wait")
	phases := top.Map()
	for _, phase := range []string{"init", "plan", "apply", "destroy"} {
		phases.Set(phase, timeouts.Get("terraform_"+phase))
	}
	stack := top.Map(
		"sources", t.sources(top), "timeouts", phases,
		"versions_file", t.Only(top.Get("cache"), "versions_file").Get("versions_file"),
		// terracd starts each run in a new folder, and adds nothing to a backend block.
		"init_reconfigure", true,
		"backend", top.Map("type", "local", "derive_key", false, "config", top.Map("path", localState)),
	)

	gitops := top.Map("wait", timeouts.Get("wait"), "etcd", t.etcd(top.Get("state_store")), "hooks", top.Get("termination_hooks"))
	for _, key := range sameKeys {
		gitops.Set(key, top.Get(key))
	}
	if metrics := top.Get("metrics"); metrics.IsSet() {
		gitops.Set("metrics", document.Merge(t.Only(metrics, "job_name", "pushgateway"), metrics.Map("terracd_timestamp", true)))
	}
	name := notInName.ReplaceAllString(strings.TrimSuffix(filepath.Base(top.File), filepath.Ext(top.File)), "_")
	return top.Map(
		"name", name, "base_path", top.Get("working_directory"), "binary_path", top.Get("terraform_path"),
		"stacks", top.Map("main", stack), "gitops", gitops,
	), t.Err
}

func (t *translator) sources(top *document.Node) (sources []any) {
	for _, source := range t.Items(t.Need(top, "sources")) {
		if len(t.Only(source, "dir", "repo", "backend_http").Keys()) != 1 {
			t.Fail(source, "a source has one key: dir, repo or backend_http")
		}
		if repo := t.Only(source.Get("repo"), "url", "ref", "path", "auth", "gpg_public_keys_paths"); repo != nil {
			auth := t.Only(repo.Get("auth"), "ssh_key_path", "known_hosts_path")
			source = source.Map("git", repo.Map(
				"url", repo.Get("url"), "ref", repo.Get("ref"), "path", repo.Get("path"), "ssh_key", auth.Get("ssh_key_path"),
				"known_hosts", auth.Get("known_hosts_path"), "keyrings", repo.Get("gpg_public_keys_paths"),
			))
		}
		sources = append(sources, source)
	}
	return sources
}

// etcd returns nil for the store in a file, which is our default.
func (t *translator) etcd(store *document.Node) *document.Node {
	t.Only(store, "fs", "etcd")
	inFile, given := t.Bool(t.Only(store.Get("fs"), "enabled").Get("enabled")), store.Get("etcd")
	if !given.IsSet() {
		return nil
	}
	if inFile {
		t.Fail(store, "state_store names both fs and etcd; keep one")
	}
	etcd := given.Map()
	for _, key := range t.Keys(given) {
		etcd.Set(strings.ToLower(key), given.Get(key)) // terracd's manual writes "Endpoints"
	}
	return etcd
}
