package engine

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// A configuration that lists or packs a folder is to find the user's files there, and none of tfgate's.

// wantsCopy is true where the file alone says that a stack runs in a copy.
func wantsCopy(d *deployment.Definition) bool {
	return d.Copy != nil && *d.Copy || d.TemplateVariables != nil
}

// mustLeaveHome finds what the file does not say: that a stack would not get the right result in its own folder.
func mustLeaveHome(ctx context.Context, s *site, set inputs.Set) (bool, error) {
	// A clone's path changes with its ref, and a copy's does not.
	if s.sources.IsClone() && set.UsesPlace {
		return true, nil
	}
	// There each stack keeps the files that it writes, and nobody looks for them in a clone.
	if s.sources.IsClone() && set.MayWrite() && s.n.Copy == nil && sharesSource(s.n) {
		return true, nil
	}
	seen := seenInOwnFolders(ctx, s, set)
	switch {
	case seen == "":
		return false, nil
	case s.n.Copy == nil && !set.UsesPlace && !set.RunsPrograms && len(set.Owned()) == 0:
		return true, nil // nothing tells this copy from the folder
	}
	return false, fmt.Errorf("its configuration lists or packs a folder that holds tfgate's own %s; "+
		"leave that out of the pattern, put work_dir, state_dir and plan_dir elsewhere, or set copy: true",
		s.sources.Label(seen))
}

func sharesSource(n *node) bool {
	return slices.ContainsFunc(n.run.nodes, func(other *node) bool {
		return other != n && other.tracked.Source == n.tracked.Source
	})
}

// seenInOwnFolders finds a file of work_dir, state_dir or a round that the plan would find, or will in the next run.
func seenInOwnFolders(ctx context.Context, s *site, set inputs.Set) (seen string) {
	d := s.n.run.deployment
	stateDir := tree.Resolved(d.StateDir)
	for _, path := range []string{
		filepath.Join(s.root, "folder.json"), filepath.Join(s.dataDir(), "terraform.tfstate"),
		filepath.Join(stateDir, d.Name+".ledger.json"),
	} {
		if set.Sees(path) == inputs.Surely {
			return path
		}
	}
	for _, dir := range s.n.run.ownPaths() {
		if seen != "" || !set.Reaches(dir) || tree.Contains(dir, set.Dir) {
			continue
		}
		_ = tree.Walk(ctx, dir, func(name string, found fs.DirEntry) error { // what cannot be read is not seen either
			if path := filepath.Join(dir, name); !found.IsDir() && set.Sees(path) == inputs.Surely {
				seen = path
				return fs.SkipAll
			}
			return nil
		})
	}
	return seen
}

func seesAny(set inputs.Set, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return set.Sees(filepath.Join(set.Dir, name)) != inputs.Unseen
	})
}

// mustHideFromPlan reports whether the plan is made while our files are away. A backend's block can be, but the plan
// needs the others.
func mustHideFromPlan(t *stackTurn) (bool, error) {
	names := t.needs.Names()
	if !seesAny(t.set, names) {
		return false, nil
	}
	needed := slices.Sorted(maps.Keys(t.needs.Files))
	needed = slices.DeleteFunc(needed, func(name string) bool { return name == tfconfig.BackendFile })
	isEncrypted := t.node.Module.HasEncryption || t.config.Env["TF_ENCRYPTION"] != ""
	isOnServer := t.at.Backend == "remote" || t.at.Backend == "cloud"
	remedy := "move what the deployment generates into the stack's own files"
	if len(needed) == 0 && t.at.NeedsBlock && (isEncrypted || isOnServer) {
		needed = []string{tfconfig.BackendFile}
		remedy = fmt.Sprintf("give the stack a block of its own, as in terraform { backend %q {} }", t.at.Backend)
	}
	if len(needed) == 0 {
		return !isOnServer, nil
	}
	for _, name := range names {
		if t.set.Sees(filepath.Join(t.set.Dir, name)) == inputs.Surely && !t.inCopy {
			return false, fmt.Errorf(
				"its configuration lists or packs its own folder, and would take tfgate's %s with it; "+
					"leave out tfgate_* and .tfgate-run, keep what it takes in a folder of its own, or %s",
				name,
				remedy,
			)
		}
	}
	return false, nil
}

// reachesOthers reports whether a plan writes where stacks in other folders may, or would find our files there.
func reachesOthers(s *site, set inputs.Set) bool {
	if s.inCopy || len(s.n.run.nodes) == 1 {
		return false
	}
	if set.WritesOutsideAtPlan() {
		return true
	}
	for _, home := range s.n.run.homes {
		if home == set.Dir || !set.Reaches(home) {
			continue
		}
		for _, name := range workdir.PassingFiles() {
			if set.Sees(filepath.Join(home, name)) != inputs.Unseen {
				return true
			}
		}
	}
	return false
}

// checkNoSecret guards the few texts that must stand in a generated file as they are.
func checkNoSecret(n *node, files map[string][]byte) error {
	for _, text := range n.site.generated.literals {
		if n.Secrets.HoldsDeclared(text) {
			return fmt.Errorf(
				"a template among its providers or locals holds a secret, which would lie in %s during the run; "+
					"give that as a variable, or set copy: true",
				n.site.label("."),
			)
		}
	}
	if block := string(files[tfconfig.BackendFile]); strings.Contains(block, "cloud {") &&
		n.Secrets.HoldsDeclared(block) {
		return fmt.Errorf("its cloud block holds a token, which would lie in %s during the run; "+
			"give that in the environment, as TF_TOKEN_HOST, or set copy: true", n.site.label("."))
	}
	return nil
}
