package gitsource

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/process"
)

// Remotes asks each repository once where a ref points. The zero value is ready, and is safe for concurrent use.
type Remotes struct{ answers sync.Map }

// IsCurrent reports whether the clone that Terraform made of a module's source is what a fresh one would be.
// Where git cannot tell, it is not.
func (r *Remotes) IsCurrent(ctx context.Context, env process.Env, clone, source string) bool {
	git := gitIn(clone, env)
	head, err := git.Run(ctx, nil, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return false
	}
	commit := strings.TrimSpace(head.Stdout)
	_, query, _ := strings.Cut(source, "?")
	parameters, _ := url.ParseQuery(query) // Terraform has taken it
	ref := cmp.Or(parameters.Get("ref"), "HEAD")
	ask := sync.OnceValues(func() (process.Run, error) {
		return git.Run(ctx, nil, "ls-remote", "--", "origin", ref, ref+"^{}")
	})
	shared, _ := r.answers.LoadOrStore(source, ask)
	listed, err := shared.(func() (process.Run, error))()
	if err != nil {
		return false
	}
	if listed.Stdout == "" {
		return strings.HasPrefix(commit, ref)
	}
	return pointsAt(listed.Stdout, ref) == commit
}

// pointsAt picks from what ls-remote lists as git does: a tag before a branch.
func pointsAt(listed, ref string) string {
	commits := map[string]string{}
	for line := range strings.Lines(listed) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[name] = commit
	}
	tag := "refs/tags/" + ref
	return cmp.Or(commits[ref+"^{}"], commits[ref], commits[tag+"^{}"], commits[tag], commits["refs/heads/"+ref])
}
