// Package checkout is what git knows of the folder that a deployment file lies in.
package checkout

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Checkout is a working tree. The zero value is a folder that git knows nothing of.
type Checkout struct {
	// Top has no link in it.
	Top string
	Env process.Env
	// Stash is set where a pipeline has brought the files without their repository.
	Stash *Stash
}

// Stash is what a pipeline says of its commit.
type Stash struct {
	Commit, URL string
	// History is a bare repository. It may not exist.
	History string
}

// Find gives the one that holds dir.
func Find(dir string, env process.Env) Checkout {
	return Checkout{Top: tree.Repository(tree.Resolved(dir)), Env: env}
}

// GitDir is the folder that `git clean` never touches. It is empty if there is none.
func (c Checkout) GitDir() string {
	if c.Top == "" || c.Stash != nil {
		return ""
	}
	dir := filepath.Join(c.Top, ".git")
	pointer, _ := os.ReadFile(dir) // only a worktree and a submodule have a file there
	if path, isPointer := strings.CutPrefix(string(pointer), "gitdir: "); isPointer {
		return tree.From(c.Top, strings.TrimSpace(path))
	}
	return dir
}

// Repository is the folder that git can fetch this checkout's commits from.
func (c Checkout) Repository() string {
	if c.Stash != nil {
		return c.Stash.History
	}
	return c.Top
}

// Ask runs git in the repository, and changes nothing there. It fails where there is none.
func (c Checkout) Ask(ctx context.Context, args ...string) (string, error) {
	path, err := process.Find("git", c.Env)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(c.Repository()); err != nil {
		return "", err
	}
	env := c.Env.With(
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=",
	)
	run, err := process.Program{Path: path, Dir: c.Repository(), Env: env}.Run(ctx, nil, args...)
	return run.Stdout, err
}

// Commit is empty if there is none.
func (c Checkout) Commit(ctx context.Context) string {
	if c.Stash != nil {
		return c.Stash.Commit
	}
	printed, _ := c.Ask(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	return strings.TrimSpace(printed)
}

// Within gives a path from the top, and otherwise whole.
func (c Checkout) Within(path string) string {
	if resolved := tree.Resolved(path); c.Top != "" && tree.Contains(c.Top, resolved) {
		return tree.Relative(c.Top, resolved)
	}
	return path
}

// Lacks reports whether the checkout is known not to descend from a commit. A shallow one may.
func (c Checkout) Lacks(ctx context.Context, commit string) bool {
	shallow, _ := c.Ask(ctx, "rev-parse", "--is-shallow-repository")
	if commit == "" || strings.TrimSpace(shallow) != "false" {
		return false
	}
	_, err := c.Ask(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, c.Commit(ctx))
	return err != nil
}

// HasEdits reports whether any tracked file differs from the commit.
func (c Checkout) HasEdits(ctx context.Context) bool {
	if c.Stash != nil {
		return false
	}
	printed, _ := c.Ask(ctx, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
	return printed != ""
}

// Remotes gives their URLs, which may hold credentials.
func (c Checkout) Remotes(ctx context.Context) (urls []string) {
	if c.Stash != nil {
		return strings.Fields(c.Stash.URL)
	}
	printed, _ := c.Ask(ctx, "config", "--local", "--get-regexp", `^remote\..*\.url$`)
	for line := range strings.Lines(printed) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, url)
	}
	return urls
}

// A folder on this disk says nothing of whose the repository is.
var hostedRepository = regexp.MustCompile(
	`^(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:)/*(?:.*/)??([^/]+/)?(?:_git/)?([^/]+?)(?:\.git)?/*$`,
)

// NamesOf gives each hosted repository as OWNER/NAME, which is the same over SSH, over HTTPS and on a mirror.
func NamesOf(urls []string) (names []string) {
	for _, url := range urls {
		match := hostedRepository.FindStringSubmatch(url)
		if match != nil && !strings.HasPrefix(url, "file:") {
			names = append(names, strings.ToLower(match[1]+match[2]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
