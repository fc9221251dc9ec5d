package engine

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/gitsource"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Fetched modules lie where plain Terraform puts them, in the folder's .terraform, since their path.module ends up in
// state. So the stacks of a folder share them, and each one's data folder gets a copy of the list.

// moduleCache keeps those modules equal to what a new agent would fetch. The zero value is ready.
type moduleCache struct {
	remotes gitsource.Remotes
	// fresh holds each module that this run has fetched, or has found to be current.
	fresh sync.Map
}

type fetchedIn struct {
	dir, key, source, version string
}

func keyOf(set inputs.Set, call tfconfig.Call) fetchedIn {
	return fetchedIn{set.Dir, call.Key, call.Source, call.Version}
}

// stampFile tells what the modules of a folder were last fetched for.
func stampFile(s *site, set inputs.Set) string {
	return filepath.Join(filepath.Dir(s.root), ".modules-"+digest.Short(digest.OfValues(set.Dir)))
}

func stampOf(found surveyed) []byte {
	manifest, _ := os.ReadFile(tfconfig.ManifestIn(found.node.DataDir)) // absent before the first fetch
	return []byte(digest.OfValues(found.set.Calls, manifest))
}

// areReady reports whether the folder has the modules that the stack is to run with.
func (m *moduleCache) areReady(ctx context.Context, s *site, found surveyed) bool {
	if saved := s.n.saved; saved != nil && saved.HasModules() {
		return saved.HasModulesIn(ctx, found.set.Dir)
	}
	if len(found.set.Fetched) == 0 || s.released != nil {
		return true
	}
	last, _ := os.ReadFile(stampFile(s, found.set)) // absent before the first fetch
	return slices.Equal(last, stampOf(found)) && len(m.stale(ctx, s, found.set)) == 0
}

// stale lists the modules that are missing, or that a fetch might give another content.
func (m *moduleCache) stale(ctx context.Context, s *site, set inputs.Set) (calls []tfconfig.Call) {
	for _, call := range set.Fetched {
		_, isFresh := m.fresh.Load(keyOf(set, call))
		switch {
		case !tree.IsDir(packageOf(set, call)) || call.Dir != "" && !tree.Contains(inputs.FetchedModules, call.Dir):
			calls = append(calls, call)
		// Only a plan needs the newest.
		case isFresh || !s.n.isSelected || s.n.run.Approved.Digest != "":
		case !s.n.UpdateModules && (call.IsPinned() || m.isCurrent(ctx, s, set, call)):
			m.fresh.Store(keyOf(set, call), true)
		default:
			calls = append(calls, call)
		}
	}
	return calls
}

func packageOf(set inputs.Set, call tfconfig.Call) string {
	return filepath.Join(set.Dir, inputs.FetchedModules, call.Key)
}

// isCurrent asks git. Terraform clones a source once, and copies that for its other calls, without the repository.
func (m *moduleCache) isCurrent(ctx context.Context, s *site, set inputs.Set, call tfconfig.Call) bool {
	for _, other := range append([]tfconfig.Call{call}, set.Fetched...) {
		clone := packageOf(set, other)
		if repositoryOf(other) == repositoryOf(call) && tree.IsDir(filepath.Join(clone, ".git")) {
			return m.remotes.IsCurrent(ctx, s.n.config.Env, clone, other.Source)
		}
	}
	return false
}

// repositoryOf is a source without the folder within it.
func repositoryOf(call tfconfig.Call) string {
	address, query, _ := strings.Cut(strings.Replace(call.Source, "://", ":", 1), "?")
	address, _, _ = strings.Cut(address, "//")
	return address + "?" + query
}

// fetch needs the folder alone. It gives the survey with the modules.
func (m *moduleCache) fetch(ctx context.Context, s *site, config stack.Config, found surveyed) (surveyed, error) {
	if saved := s.n.saved; saved != nil && saved.HasModules() {
		if err := saved.PutBackModules(ctx, found.set.Dir); err != nil {
			return found, err
		}
		return s.survey(ctx, config)
	}
	for _, call := range m.stale(ctx, s, found.set) {
		if err := os.RemoveAll(packageOf(found.set, call)); err != nil {
			return found, err
		}
	}
	if err := removeLinksIn(filepath.Join(found.node.DataDir, "modules")); err != nil {
		return found, err
	}
	if err := stack.FetchModules(ctx, config, s.n.Observer); err != nil {
		return found, err
	}
	dir := found.set.Dir
	found, err := s.survey(ctx, config)
	if err != nil || found.set.Dir != dir {
		return found, err
	}
	for _, call := range found.set.Fetched {
		m.fresh.Store(keyOf(found.set, call), true)
	}
	return found, os.WriteFile(stampFile(s, found.set), stampOf(found), 0o600)
}

// removeLinksIn serves a copy whose stack ran in place before.
func removeLinksIn(modules string) error {
	entries, _ := os.ReadDir(modules) // absent before the first fetch
	for _, entry := range entries {
		path := filepath.Join(modules, entry.Name())
		if strings.Contains(tree.LinkTarget(path), "/"+inputs.FetchedModules+"/") {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// showModules gives a data folder the folder's list of modules, and a link to each, by which the copy finds them.
func showModules(found surveyed, dataDir string) error {
	if len(found.set.Fetched) == 0 || dataDir == found.node.DataDir {
		return nil
	}
	modules := filepath.Join(dataDir, "modules")
	if err := os.RemoveAll(modules); err != nil {
		return err
	}
	if err := tree.Copy(tfconfig.ManifestIn(found.node.DataDir), tfconfig.ManifestIn(dataDir)); err != nil {
		return err
	}
	for _, call := range found.set.Fetched {
		target := filepath.Join(found.set.Dir, workdir.DataDir, "modules", call.Key)
		if err := os.Symlink(target, filepath.Join(modules, call.Key)); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}
