package checkout

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Plans, reports and states hold values. They are listed in .git/info/exclude, which is no part of any commit, and
// which a `!` line in a .gitignore beats. Whoever cannot write there cannot run `git add` either.

// KeepOut has git pass over path, with a glob at its end, unless it does so already.
func KeepOut(ctx context.Context, env process.Env, path, glob string) {
	if e := exclusionOf(env, path, glob); e.isNeeded(ctx) {
		e.add()
	}
}

// KeepStatesOut leaves a repository alone that has states committed, since its next one would be lost.
func KeepStatesOut(ctx context.Context, env process.Env, path, glob string) {
	e := exclusionOf(env, path, glob)
	if !e.isNeeded(ctx) {
		return
	}
	committed, _ := e.Ask(ctx, "--no-literal-pathspecs", "ls-files", "--", "*.tfstate") // without git, none is
	if committed == "" {
		e.add()
	}
}

type exclusion struct {
	Checkout
	// example is a path that the pattern matches.
	pattern, example string
}

var specialInPattern = regexp.MustCompile(`[\\*?\[ ]`)

func exclusionOf(env process.Env, path, glob string) exclusion {
	path, _ = filepath.Abs(path) // the caller has used it
	c := Find(path, env)
	within := c.Within(path)
	return exclusion{
		c,
		"/" + specialInPattern.ReplaceAllString(within, `\$0`) + glob,
		within + strings.ReplaceAll(glob, "*", "x"),
	}
}

// file is shared by all worktrees of a repository.
func (e exclusion) file() string {
	common, _ := os.ReadFile(filepath.Join(e.GitDir(), "commondir")) // only a worktree has one
	return filepath.Join(tree.From(e.GitDir(), cmp.Or(strings.TrimSpace(string(common)), ".")), "info", "exclude")
}

func (e exclusion) isNeeded(ctx context.Context) bool {
	if e.Top == "" {
		return false
	}
	listed, _ := os.ReadFile(e.file()) // there may be none
	if slices.Contains(strings.Split(string(listed), "\n"), e.pattern) {
		return false
	}
	_, err := e.Ask(
		context.WithoutCancel(ctx),
		"--no-literal-pathspecs",
		"check-ignore",
		"--quiet",
		"--",
		"./"+e.example,
	)
	return err != nil
}

func (e exclusion) add() {
	_ = os.Mkdir(filepath.Dir(e.file()), 0o755)
	file, err := os.OpenFile(e.file(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.WriteString("\n# tfgate: this may hold secrets\n" + e.pattern + "\n")
}
