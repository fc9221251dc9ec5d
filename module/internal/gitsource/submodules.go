package gitsource

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

// fetchSubmodules checks out each at the commit that its parent names. A relative address starts at url.
func fetchSubmodules(ctx context.Context, git process.Program, url string) error {
	if !hasFile(git.Dir, ".gitmodules") {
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
		if _, err := git.Run(ctx, nil, slices.Concat(settings, []string{"submodule", "--quiet"}, command)...); err != nil {
			return fmt.Errorf("its submodules: %w\nIf the stack reads none of them, set submodules: false on the source", err)
		}
	}
	return nil
}

func hasFile(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
