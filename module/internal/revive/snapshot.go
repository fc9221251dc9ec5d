package revive

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/gitsource"
)

// snapshot is one commit, in a repository that has it.
type snapshot struct {
	commit string
	// url is where a run fetches it from, and reader where it can be read now.
	url    string
	reader checkout.Checkout
	// temporary is set if that is a clone of ours.
	temporary string
}

// open finds a commit in the checkout's own repository or, if that is worth a fetch, in one of its remotes.
func (r Reviver) open(ctx context.Context, commit string, mayFetch bool) (_ *snapshot, isAtHand bool) {
	if _, err := r.Checkout.Ask(ctx, "cat-file", "-e", "--end-of-options", commit+"^{commit}"); err == nil {
		return &snapshot{commit: commit, url: r.Checkout.Repository(), reader: r.Checkout}, true
	}
	if !mayFetch {
		return nil, false
	}
	for _, url := range r.Checkout.Remotes(ctx) {
		dir, err := os.MkdirTemp("", "tfgate-")
		if err != nil {
			break
		}
		old := &snapshot{commit: commit, url: url, temporary: dir}
		clones := gitsource.Clones{Dir: dir, Env: r.Checkout.Env, Commits: map[string]string{}}
		source := old.source(".")
		source.NoSubmodules = true
		if clone, err := clones.Checkout(ctx, source); err == nil {
			old.reader = checkout.Checkout{Top: clone.Dir, Env: r.Checkout.Env}
			return old, true
		}
		old.close()
	}
	return nil, false
}

func (s *snapshot) close() { _ = os.RemoveAll(s.temporary) }

func (s *snapshot) source(path string) deployment.Git {
	return deployment.Git{URL: s.url, Ref: s.commit, Path: path}
}

func (s *snapshot) read(ctx context.Context, path string) (string, error) {
	return s.reader.Ask(ctx, "cat-file", "blob", s.commit+":"+path)
}

// has is false for a path outside the checkout.
func (s *snapshot) has(ctx context.Context, path string) bool {
	if path == "." {
		return true
	}
	_, err := s.reader.Ask(ctx, "cat-file", "-e", s.commit+":"+path)
	return err == nil && !filepath.IsAbs(path)
}
