package stack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/engine"
)

// We name the workspace in TF_WORKSPACE for each command, so the selection in the project never changes.

const defaultWorkspace = "default"

// Workspace is the name of the workspace in use.
func (s *Stack) Workspace() string { return s.workspace }

func (s *Stack) selectionFile() string { return filepath.Join(s.config.DataDir, "environment") }

func (s *Stack) selectedWorkspace() string {
	content, _ := os.ReadFile(s.selectionFile()) // absent until one is selected
	return cmp.Or(strings.TrimSpace(string(content)), defaultWorkspace)
}

func (s *Stack) chooseWorkspace() error {
	if s.config.StateFile != "" && s.module.Backend != "" && s.module.Backend != localBackend {
		return fmt.Errorf("state_file works only with the local backend, and %s uses %q", s.config.Dir, s.module.Backend)
	}
	if name := s.fixedRemoteWorkspace(); name != "" {
		s.workspace = defaultWorkspace
		if given := cmp.Or(s.config.Workspace, name); given != name && given != defaultWorkspace {
			return fmt.Errorf("workspace %q is asked for, but workspaces.name fixes it as %q; use a prefix or tags for several", given, name)
		}
		return nil
	}
	s.workspace = cmp.Or(s.config.Workspace, os.Getenv("TF_WORKSPACE"))
	if s.workspace == "" {
		s.workspace = s.selectedWorkspace()
		if s.workspace != defaultWorkspace && !s.config.FollowSelection {
			return fmt.Errorf("workspace %q is selected in %s, and the task names none; set workspace: %s, or workspace: default",
				s.workspace, s.config.Dir, s.workspace)
		}
	}
	if s.workspace != url.PathEscape(s.workspace) || strings.HasPrefix(s.workspace, "-") || strings.Trim(s.workspace, ".") == "" {
		return fmt.Errorf("%q is no valid workspace name; use letters, digits, '-' and '_'", s.workspace)
	}
	return nil
}

// initWorkspace is one that exists, since init fails in any other.
func (s *Stack) initWorkspace() string {
	if s.isRemote() {
		return s.workspaceVariable()
	}
	return defaultWorkspace
}

func (s *Stack) workspaceVariable() string {
	if s.fixedRemoteWorkspace() != "" {
		return ""
	}
	return s.workspace
}

func (s *Stack) program() engine.Program {
	if s.standIn != nil {
		return s.standIn.terraform
	}
	return s.terraform
}

// inWorkspace is the Terraform for commands that use the state.
func (s *Stack) inWorkspace() engine.Program {
	return s.program().With("TF_WORKSPACE=" + s.workspaceVariable())
}

func (s *Stack) workspaceExists(ctx context.Context) (bool, error) {
	if s.workspace == defaultWorkspace {
		return true, nil
	}
	if s.spared {
		return false, nil
	}
	b, err := s.backend()
	if err != nil {
		return false, err
	}
	if b.Type == localBackend {
		return pathExists(s.localWorkspaceDir(b)), nil
	}
	names, err := s.program().With("TF_WORKSPACE="+s.initWorkspace()).Workspaces(ctx, s.inputs.earlyFlags...)
	return slices.Contains(names, s.workspace), err
}

// spareWorkspace keeps the commands that follow from creating the workspace, as even `plan` and `output` would.
func (s *Stack) spareWorkspace(ctx context.Context) error {
	exists, err := s.workspaceExists(ctx)
	if exists || err != nil || s.spared {
		return err
	}
	s.spared = true
	b, err := s.backend()
	if err != nil {
		return err
	}
	if b.Type == localBackend {
		// Remove takes a folder only while it is empty.
		for dir := s.localWorkspaceDir(b); !pathExists(dir); dir = filepath.Dir(dir) {
			s.cleanups = append(s.cleanups, func() { _ = os.Remove(dir) })
		}
		return nil
	}
	if s.standIn != nil {
		if b, err = readBackend(s.standIn.dataDir); err != nil {
			return err
		}
	}
	empty := s.emptyBackend()
	empty.Hash = b.Hash
	s.standIn, err = s.newStandIn(empty)
	return err
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// PurgeWorkspace deletes the workspace, unless it is the default one, and reports whether there was one to delete.
func (s *Stack) PurgeWorkspace(ctx context.Context) (bool, error) {
	if s.workspace == defaultWorkspace {
		return false, nil
	}
	exists, err := s.workspaceExists(ctx)
	if !exists || err != nil || s.config.DryRun {
		return exists, err
	}
	// Terraform refuses to delete the workspace that it is in, or one that still has resources.
	args := slices.Concat([]string{"workspace", "delete", "-no-color"}, s.lockFlags(), s.inputs.earlyFlags, []string{s.workspace})
	if _, err := s.terraform.With("TF_WORKSPACE="+defaultWorkspace).Run(ctx, nil, args...); err != nil {
		return false, err
	}
	if s.selectedWorkspace() == s.workspace {
		return true, os.Remove(s.selectionFile())
	}
	return true, nil
}
