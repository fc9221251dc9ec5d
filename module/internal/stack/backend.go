package stack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/planfile"
)

const localBackend = "local"

// backend is Terraform's record of an initialised backend.
type backend struct {
	planfile.Backend
	// Hash covers the backend block. While it matches, Terraform uses the record and not the block.
	Hash json.Number `json:"hash"`
}

func readBackend(dataDir string) (backend, error) {
	var record struct{ Backend *backend }
	path := filepath.Join(dataDir, backendRecord)
	content, err := os.ReadFile(path)
	if err == nil && len(content) > 0 {
		err = jsonvalue.Decode(content, &record)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return backend{}, fmt.Errorf("reading %s: %w", path, err)
	}
	if record.Backend == nil || record.Backend.Type == "" {
		return localBackendAt(nil, nil), nil
	}
	return *record.Backend, nil
}

func localBackendAt(path, workspaceDir any) backend {
	return backend{planfile.Backend{Type: localBackend, Config: map[string]any{"path": path, "workspace_dir": workspaceDir}}, "0"}
}

func (b backend) setting(key, fallback string) string {
	value, _ := b.Config[key].(string)
	return cmp.Or(value, fallback)
}

// backend returns the backend that the project is initialised with.
func (s *Stack) backend() (backend, error) {
	recorded, err := readBackend(s.config.DataDir)
	s.Secrets.AddCredentials(recorded.Config)
	return recorded, err
}

// localWorkspaceDir is the folder that the local backend keeps for our workspace, if that is not the default one.
func (s *Stack) localWorkspaceDir(b backend) string {
	return s.Path(filepath.Join(b.setting("workspace_dir", "terraform.tfstate.d"), s.workspace))
}

// LocalState returns the path of the state file, or nothing if the backend is not the local one.
func (s *Stack) LocalState() (string, error) {
	b, err := s.backend()
	switch {
	case err != nil || b.Type != localBackend:
		return "", err
	case s.config.StateFile != "":
		return s.Path(s.config.StateFile), nil
	case s.workspace != defaultWorkspace:
		return filepath.Join(s.localWorkspaceDir(b), "terraform.tfstate"), nil
	}
	return s.Path(b.setting("path", "terraform.tfstate")), nil
}

func (s *Stack) checkStateWillLast() error {
	if s.config.Transient == "" {
		return nil
	}
	local, err := s.LocalState()
	resolved, _ := filepath.EvalSymlinks(s.config.Transient) // the project's path may have been resolved
	for _, transient := range []string{s.config.Transient, resolved} {
		if within, _ := filepath.Rel(transient, local); local != "" && filepath.IsLocal(within) {
			return fmt.Errorf("the state would be in %s, which the next build may lack; use a remote backend, or a path under tf_state_dir", local)
		}
	}
	return err
}

// standIn is a Terraform that runs in the project, with its providers and modules, but against another backend.
type standIn struct {
	terraform engine.Program
	dataDir   string
}

func (s *Stack) newStandIn(b backend) (*standIn, error) {
	dataDir, err := os.MkdirTemp(s.private, "data-")
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.config.DataDir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); slices.Contains([]string{"providers", "plugins", "modules", "plugin_path"}, name) {
			if err := os.Symlink(filepath.Join(s.config.DataDir, name), filepath.Join(dataDir, name)); err != nil {
				return nil, err
			}
		}
	}
	record, err := json.Marshal(map[string]any{"version": 3, "backend": b})
	if err != nil {
		return nil, err
	}
	err = os.WriteFile(filepath.Join(dataDir, backendRecord), record, 0o600)
	return &standIn{terraform: s.terraform.With("TF_DATA_DIR=" + dataDir), dataDir: dataDir}, err
}

// emptyBackend is a backend with no state, that nobody else sees.
func (s *Stack) emptyBackend() backend {
	return localBackendAt(filepath.Join(s.private, "empty.tfstate"), filepath.Join(s.private, "empty.tfstate.d"))
}

// RecordedLocalState is the state file that the data folder points at, if it points at the local backend.
func RecordedLocalState(dataDir, workspace string) string {
	b, err := readBackend(dataDir)
	if err != nil || b.Type != localBackend || b.setting("path", "") == "" {
		return ""
	}
	if workspace == defaultWorkspace {
		return b.setting("path", "")
	}
	return filepath.Join(b.setting("workspace_dir", ""), workspace, "terraform.tfstate")
}
