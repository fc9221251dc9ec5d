package gitsource

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

var (
	commitID = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)
	sha256ID = regexp.MustCompile(`^[0-9a-f]{64}\s`)
)

// fetch returns the commit that ref names.
func fetch(ctx context.Context, git process.Program, url, ref string) (string, error) {
	if err := create(ctx, git, url); err != nil {
		return "", err
	}
	name := "FETCH_HEAD"
	_, err := git.Run(ctx, nil, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref)
	// No server resolves a short id, and not every one hands out a commit that no ref points at.
	if err != nil && commitID.MatchString(ref) {
		const wholeHistory = "--depth=2147483647"
		name = ref
		_, err = git.Run(ctx, nil, "fetch", "--quiet", wholeHistory, "--no-tags", "--", url,
			"+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
	}
	if err != nil {
		return "", err
	}
	run, err := git.Run(ctx, nil, "rev-parse", "--verify", name+"^{commit}")
	if err != nil && ctx.Err() == nil {
		return "", errors.New("it is no branch or tag there, and not the start of exactly one commit's id")
	}
	return strings.TrimSpace(run.Stdout), err
}

// create makes an empty repository with the hash function of the one at url.
func create(ctx context.Context, git process.Program, url string) error {
	if _, err := os.Stat(filepath.Join(git.Dir, ".git", "index")); err == nil {
		return nil
	}
	if err := errors.Join(os.RemoveAll(git.Dir), os.MkdirAll(git.Dir, 0o700)); err != nil {
		return err
	}
	refs, err := git.Run(ctx, nil, "ls-remote", "--heads", "--tags", "--", url)
	if err != nil {
		return err
	}
	args := []string{"init", "--quiet", "--template="}
	if sha256ID.MatchString(refs.Stdout) {
		args = append(args, "--object-format=sha256")
	}
	_, err = git.Run(ctx, nil, args...)
	return err
}

// checkOut leaves alone the files that git does not track, unless a checkout that was cut short may have left some.
func checkOut(ctx context.Context, git process.Program, commit string) error {
	unfinished := filepath.Join(git.Dir, ".git", "tfgate-unfinished")
	_, err := os.Stat(unfinished)
	wasCutShort := err == nil
	if err := os.WriteFile(unfinished, nil, 0o600); err != nil {
		return err
	}
	if _, err := git.Run(ctx, nil, "checkout", "--quiet", "--force", "--detach", commit); err != nil {
		return err
	}
	if wasCutShort {
		if _, err := git.Run(ctx, nil, "clean", "--quiet", "-ffdx"); err != nil {
			return err
		}
	}
	return os.Remove(unfinished)
}
