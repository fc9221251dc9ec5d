package gitsource

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// fetchSubmodules checks out each at the commit that its parent names. A relative address starts at url.
func fetchSubmodules(ctx context.Context, git process.Program, url string) error {
	if !tree.Exists(filepath.Join(git.Dir, ".gitmodules")) {
		return nil
	}
	if _, err := git.Run(ctx, nil, "config", "--", "remote.origin.url", url); err != nil {
		return err
	}
	var settings []string
	// Git refuses this to a repository from elsewhere, which could otherwise read any on this machine.
	if filepath.IsAbs(url) || strings.HasPrefix(url, "file://") {
		settings = append(settings, "-c", "protocol.file.allow=always")
	}
	for _, command := range [][]string{{"sync", "--recursive"}, {"update", "--init", "--recursive", "--force"}} {
		if _, err := git.Run(
			ctx,
			nil,
			slices.Concat(settings, []string{"submodule", "--quiet"}, command)...); err != nil {
			return fmt.Errorf(
				"its submodules: %w\nIf the stack reads none of them, set submodules: false on the source",
				err,
			)
		}
	}
	return nil
}

// removeFormerSubmodules takes away the files of each that its parent no longer has, which a checkout leaves.
// What runs have written there stays.
func removeFormerSubmodules(ctx context.Context, git process.Program) error {
	if !tree.Exists(filepath.Join(git.Dir, ".git", "modules")) {
		return nil
	}
	var checkedOut []string
	err := tree.Walk(ctx, git.Dir, func(name string, found fs.DirEntry) error {
		if found.Name() == ".git" && !found.IsDir() {
			checkedOut = append(checkedOut, filepath.Join(git.Dir, filepath.Dir(name)))
		}
		if found.Name() == ".git" || found.Name() == workdir.DataDir {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A parent comes before what is in it, so that goes with it.
	slices.Sort(checkedOut)
	for _, dir := range checkedOut {
		if err := removeIfFormer(ctx, git, dir); err != nil {
			return fmt.Errorf("removing the former submodule %s: %w", tree.Relative(git.Dir, dir), err)
		}
	}
	return nil
}

func removeIfFormer(ctx context.Context, git process.Program, dir string) error {
	parent := gitIn(tree.Repository(filepath.Dir(dir)), git.Env)
	name := tree.Relative(parent.Dir, dir)
	listed, err := parent.Run(ctx, nil, "--literal-pathspecs", "ls-files", "--stage", "-z", "--", name)
	const modeOfSubmodule = "160000 "
	isListed := strings.HasSuffix(listed.Stdout, "\t"+name+"\x00")
	if err != nil || isListed && strings.HasPrefix(listed.Stdout, modeOfSubmodule) {
		return err
	}
	tracked, err := gitIn(dir, git.Env).Run(ctx, nil, "ls-files", "-z")
	if err != nil {
		return err
	}
	for _, file := range append(namesIn(tracked.Stdout), ".git") {
		_ = os.Remove(filepath.Join(dir, file)) // a submodule of its own has its turn later
	}
	tree.PruneEmpty(dir)
	// Files of the parent's own may have taken its place.
	_, err = parent.Run(ctx, nil, "checkout", "--quiet", "--force", "--detach", "HEAD")
	return err
}
