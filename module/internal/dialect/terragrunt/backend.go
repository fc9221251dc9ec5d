package terragrunt

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// With these Terragrunt makes the bucket. Terraform would refuse them.
var ownSettings = map[string]*regexp.Regexp{
	"s3": regexp.MustCompile(
		`^((s3_bucket|dynamodb_table)_tags|skip_(accesslogging_)?bucket_.*|accesslogging_.*|bucket_sse_.*|` +
			`disable_bucket_update|enable_lock_table_ssencryption|disable_aws_client_checksums)$`,
	),
	"gcs": regexp.MustCompile(`^(project|location|gcs_bucket_labels|skip_bucket_.*|enable_bucket_policy_only)$`),
}

func (c *conversion) addBackend(u *unit) {
	remote := u.config.RemoteState
	if remote == nil || remote.Backend == "local" {
		c.addLocalState(u)
		return
	}
	place := u.placeOf("remote_state")
	if remote.Encryption != nil {
		c.refuse(place, "remote_state.encryption: write OpenTofu's encryption block with a generate block instead")
	}
	c.isFixed(remote.Backend, place, "remote_state.backend")
	u.set(remote.Backend, "backend", "type")
	for key, value := range remote.Config {
		if own := ownSettings[remote.Backend]; value == nil || own != nil && own.MatchString(key) {
			continue
		}
		if key == "lock_table" && remote.Backend == "s3" {
			key = "dynamodb_table"
		}
		u.set(c.carried(value, "remote_state"), "backend", "config", key)
	}
	// Terraform's own default must count then, and no key of ours.
	if key := terraform.KeySetting(remote.Backend); key != "" && remote.Config[key] == nil {
		u.set(false, "backend", "derive_key")
	}
}

// addLocalState keeps a state where it is, so that both tools find it.
func (c *conversion) addLocalState(u *unit) {
	place := u.placeOf("remote_state")
	name := "terraform.tfstate"
	if remote := u.config.RemoteState; remote != nil && c.isFixed(remote.Config, place, "the state's path") {
		given, _ := remote.Config["path"].(string)
		name = cmp.Or(given, name)
	}
	if own := u.ownStatePath(); u.config.RemoteState == nil && own != "" {
		c.refuseStateInCache(u, own)
		return
	}
	found := []string{name}
	if !filepath.IsAbs(name) {
		found = statesOf(u, filepath.Base(name))
	}
	for i, path := range found {
		found[i] = c.relative(path)
	}
	switch {
	case len(found) == 0:
		return
	case len(found) > 1:
		c.refuse(
			place,
			"%s has several local states: %s; move away all but the one that is in use",
			c.relative(u.dir),
			strings.Join(found, ", "),
		)
	case strings.Contains(found[0], cacheDir):
		c.warn(
			place,
			"the state of %s is %s, which goes with that cache; give the stack a backend, with init_migrate_state",
			c.relative(u.dir),
			found[0],
		)
	}
	u.set("local", "backend", "type")
	u.set(found[0], "backend", "config", "path")
}

// statesOf lists the files of this name that hold anything: those in the unit's cache, or else the one beside it.
// Terragrunt copies the latter into the cache, and works on that copy.
func statesOf(u *unit, name string) (paths []string) {
	holdsState := func(path string) bool {
		content, _ := os.ReadFile(path) // there may be no such file
		return !terraform.ParseState(content).Empty()
	}
	cache := tree.From(u.dir, cmp.Or(u.config.DownloadDir, cacheDir))
	_ = tree.Walk(context.Background(), cache, func(below string, found fs.DirEntry) error { // there may be no cache
		path := filepath.Join(cache, below)
		switch {
		case found.Name() == ".terraform" || found.Name() == ".git":
			return fs.SkipDir
		case found.Name() == name && holdsState(path):
			paths = append(paths, path)
		}
		return nil
	})
	if beside := filepath.Join(u.dir, name); paths == nil && holdsState(beside) {
		return []string{beside}
	}
	return paths
}

// ownStatePath is the path in a block of the local backend, in the module or in a generated file. It may be empty.
func (u *unit) ownStatePath() string {
	var texts []string
	for _, generated := range u.config.Generate {
		if text, _ := generated.Contents.(string); generated.Disable != true {
			texts = append(texts, text)
		}
	}
	for _, dir := range u.folders() {
		names, _ := fs.Glob(os.DirFS(dir), "*.tf") // the pattern is valid
		for _, name := range names {
			content, _ := os.ReadFile(filepath.Join(dir, name)) // Terraform reports one that it cannot read
			texts = append(texts, string(content))
		}
	}
	for _, text := range texts {
		backend, settings := tfconfig.BackendIn([]byte(text))
		if path, _ := settings["path"].(string); backend == "local" && path != "" {
			return path
		}
	}
	return ""
}

// refuseStateInCache serves a block whose path starts in Terragrunt's cache, and would start elsewhere for us.
func (c *conversion) refuseStateInCache(u *unit, path string) {
	if filepath.IsAbs(path) {
		return
	}
	for _, found := range statesOf(u, filepath.Base(path)) {
		c.refuse(
			u.placeOf("generate"),
			"its backend block has the relative path %s, so its state is %s; give the block an absolute path, and move it there",
			path,
			c.relative(found),
		)
	}
}
