package gitsource

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

// verify trusts the keyrings alone: it runs gpg in an empty home.
func verify(ctx context.Context, git process.Program, commit string, keyrings []string) error {
	home, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if err := os.WriteFile(
		filepath.Join(home, "gpg.conf"),
		[]byte("no-autostart\nno-auto-key-retrieve\n"),
		0o600,
	); err != nil {
		return err
	}
	gpg := process.Program{Path: "gpg", Env: git.Env}.With("GNUPGHOME=" + home)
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
	run, err := git.With("GNUPGHOME="+home).
		Run(ctx, nil, "-c", "gpg.program=gpg", "-c", "gpg.openpgp.program=gpg", "verify-commit", "--raw", commit)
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
