// Package gitsource fetches a stack's sources with the git program, and checks who signed them.
package gitsource

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
)

// Clones is a folder of clones, one for each repository and ref. Its user keeps other runs out of it.
type Clones struct {
	Dir string
	// Commits holds the commit of each repository and ref. Each is fetched once, so all stacks see the same one.
	Commits map[string]string
}

// Checkout returns the folder that holds the source's files.
func (c *Clones) Checkout(ctx context.Context, source deployment.Git) (string, error) {
	ref := cmp.Or(source.Ref, "HEAD")
	key := digest.OfValues(source.URL, ref)[:16]
	git := engine.Program{Path: "git", Dir: filepath.Join(c.Dir, key)}.With("GIT_TERMINAL_PROMPT=0", "GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=")
	if c.Commits[key] == "" {
		commit, err := fetch(ctx, git.With(sshCommand(source)...), source.URL, ref)
		if err != nil {
			return "", fmt.Errorf("fetching %s of %s: %w", ref, source.URL, err)
		}
		c.Commits[key] = commit
	}
	if len(source.Keyrings) > 0 {
		if err := verify(ctx, git, c.Commits[key], source.Keyrings); err != nil {
			return "", fmt.Errorf("commit %.12s of %s: %w", c.Commits[key], source.URL, err)
		}
	}
	dir := filepath.Join(git.Dir, source.Path)
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("%s of %s has no folder %s", ref, source.URL, source.Path)
	}
	return dir, nil
}

func fetch(ctx context.Context, git engine.Program, url, ref string) (commit string, err error) {
	if err := os.MkdirAll(git.Dir, 0o700); err != nil {
		return "", err
	}
	var run engine.Run
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref},
		{"checkout", "--quiet", "--force", "--detach", "FETCH_HEAD"},
		{"clean", "--quiet", "-ffdx"},
		{"rev-parse", "HEAD"},
	} {
		if run, err = git.Run(ctx, nil, args...); err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(run.Stdout), nil
}

// sshCommand holds ssh to the given key and known hosts. The paths travel in variables, since git hands the command to a shell.
func sshCommand(source deployment.Git) []string {
	if source.SSHKey == "" && source.KnownHosts == "" {
		return nil
	}
	command := "ssh -o BatchMode=yes -o ControlPath=none"
	if source.SSHKey != "" {
		command += ` -o IdentitiesOnly=yes -o IdentityAgent=none -i "$TFGATE_SSH_KEY"`
	}
	if source.KnownHosts != "" {
		command += ` -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o GlobalKnownHostsFile=/dev/null -o "UserKnownHostsFile=\"$TFGATE_KNOWN_HOSTS\""`
	}
	return []string{"GIT_SSH_COMMAND=" + command, "TFGATE_SSH_KEY=" + source.SSHKey, "TFGATE_KNOWN_HOSTS=" + source.KnownHosts}
}

// verify trusts the keyrings alone: it runs gpg in an empty home.
func verify(ctx context.Context, git engine.Program, commit string, keyrings []string) error {
	home, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if err := os.WriteFile(filepath.Join(home, "gpg.conf"), []byte("no-autostart\nno-auto-key-retrieve\n"), 0o600); err != nil {
		return err
	}
	gpg := engine.Program{Path: "gpg"}.With("GNUPGHOME=" + home)
	for _, keyring := range keyrings {
		err := filepath.WalkDir(keyring+trailingSlashIfDir(keyring), func(path string, _ fs.DirEntry, err error) error {
			if info, _ := os.Stat(path); err == nil && info != nil && !info.IsDir() {
				_, err = gpg.Run(ctx, nil, "--batch", "--quiet", "--import", "--", path)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("reading keyring %s: %w", keyring, err)
		}
	}
	run, err := git.With(gpg.Env...).Run(ctx, nil, "-c", "gpg.program=gpg", "-c", "gpg.openpgp.program=gpg", "verify-commit", "--raw", commit)
	switch {
	case err == nil && strings.Contains(run.Stderr, "[GNUPG:] GOODSIG "):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case run.Stderr == "":
		return fmt.Errorf("it is not signed, and the source names keyrings")
	case strings.Contains(run.Stderr, "[GNUPG:] NO_PUBKEY "):
		return fmt.Errorf("its signer is in none of the keyrings %s", strings.Join(keyrings, ", "))
	}
	return fmt.Errorf("it has no good OpenPGP signature: %s", strings.TrimSpace(run.Stderr))
}

// trailingSlashIfDir lets the walk enter a folder that is itself a link.
func trailingSlashIfDir(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "/"
	}
	return ""
}
