// Package gitsource fetches a stack's sources with the git program, and checks who signed them.
package gitsource

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Clones is a folder of clones, one for each repository and ref. Its user keeps other runs out of those that it uses.
// Stacks run in their clone, so the files that runs write into it stay.
type Clones struct {
	Dir string
	Env process.Env
	// Pinned holds the commits that an approved round was planned on.
	Pinned map[string]string
	// Commits holds the commit of each repository and ref. Each is fetched once, so all stacks see the same one.
	Commits map[string]string

	withSubmodules []string
}

// Key names the clone of a source.
func Key(source deployment.Git) string {
	return digest.OfValues(source.URL, cmp.Or(source.Ref, "HEAD"))[:16]
}

func (c *Clones) git(key string) process.Program { return gitIn(filepath.Join(c.Dir, key), c.Env) }

func gitIn(dir string, env process.Env) process.Program {
	env = env.With("GIT_TERMINAL_PROMPT=0", "GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=")
	return process.Program{Path: "git", Dir: dir, Env: env}
}

// Checkout returns the folder that holds the source's files.
func (c *Clones) Checkout(ctx context.Context, source deployment.Git) (workdir.Source, error) {
	key := Key(source)
	ref := cmp.Or(c.Pinned[key], source.Ref, "HEAD")
	git := c.git(key)
	online, err := withCredentials(git, source)
	if err != nil {
		return workdir.Source{}, err
	}
	if c.Commits[key] == "" {
		commit, err := fetch(ctx, online, source.URL, ref)
		if err == nil {
			err = checkOut(ctx, git, commit)
		}
		if err == nil {
			err = removeFormerSubmodules(ctx, git)
		}
		if err != nil {
			return workdir.Source{}, fmt.Errorf("fetching %s of %s: %w", ref, source.URL, err)
		}
		c.Commits[key] = commit
	}
	if len(source.Keyrings) > 0 {
		if err := verify(ctx, git, c.Commits[key], source.Keyrings); err != nil {
			return workdir.Source{}, fmt.Errorf("commit %.12s of %s: %w", c.Commits[key], source.URL, err)
		}
	}
	if !source.NoSubmodules && !slices.Contains(c.withSubmodules, key) {
		if err := fetchSubmodules(ctx, online, source.URL); err != nil {
			return workdir.Source{}, fmt.Errorf("fetching %s of %s: %w", ref, source.URL, err)
		}
		if err := removeFormerSubmodules(ctx, git); err != nil {
			return workdir.Source{}, err
		}
		c.withSubmodules = append(c.withSubmodules, key)
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(git.Dir, source.Path))
	if err != nil {
		return workdir.Source{}, fmt.Errorf("%s of %s has no folder %s", ref, source.URL, source.Path)
	}
	// A copy mirrors a clone with the repository's own name, whatever the ref.
	place := strings.Replace(dir, git.Dir, filepath.Join(c.Dir, repositoryName(source.URL)), 1)
	return workdir.Source{Dir: dir, Place: place, Label: source.URL + "//" + source.Path}, nil
}

func repositoryName(url string) string {
	url = strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
	url = strings.TrimRight(url, "/.")
	return cmp.Or(url[strings.LastIndexAny(url, "/:")+1:], "repository")
}

var inClone = regexp.MustCompile(`/git/([0-9a-f]{16})(/|$)`)

// Inherit copies what runs wrote into the clone that holds the folder from, to the clone that holds the folder to.
func (c *Clones) Inherit(ctx context.Context, from, to string) error {
	// The folder of clones may have moved since, so only the key counts.
	keyOf := func(dir string) string {
		match := inClone.FindStringSubmatch(dir)
		if match == nil {
			return ""
		}
		if _, err := os.Stat(filepath.Join(c.Dir, match[1], ".git")); err != nil {
			return ""
		}
		return match[1]
	}
	if keyOf(from) == "" || keyOf(to) == "" || keyOf(from) == keyOf(to) {
		return nil
	}
	old := c.git(keyOf(from))
	run, err := old.Run(ctx, nil, "ls-files", "--others", "-z")
	if err != nil {
		return err
	}
	for _, name := range namesIn(run.Stdout) {
		from := filepath.Join(old.Dir, name)
		// A name that ends so is a repository's, as that of a fetched module is.
		if strings.HasSuffix(name, "/") || strings.Contains("/"+name, "/"+workdir.DataDir+"/") || workdir.IsOurs(from) {
			continue
		}
		if err := tree.Copy(from, filepath.Join(c.git(keyOf(to)).Dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func namesIn(listed string) []string {
	return strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
}
