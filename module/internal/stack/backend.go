package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// backendInputs is what the task adds to the backend block.
type backendInputs struct {
	settings map[string]any
	flags    []string
}

func readBackendInputs(p *project) (backendInputs, error) {
	in := backendInputs{settings: tfconfig.ParseBackendSettings(p.config.BackendConfig)}
	p.Secrets.AddCredentials(p.module.BackendSettings)
	p.Secrets.AddCredentials(in.settings)

	if len(in.settings) > 0 {
		content, err := tfconfig.BackendSettingsFile(in.settings)
		if err != nil {
			return in, fmt.Errorf("backend_config: %w", err)
		}
		path, err := p.private.write("backend.hcl", content)
		if err != nil {
			return in, err
		}
		in.flags = []string{"-backend-config=" + path}
	}
	for i, file := range p.config.BackendFiles {
		values, err := tfconfig.ReadSettings(p.config.path(file))
		if err != nil {
			return in, fmt.Errorf("reading a backend configuration file: %w", err)
		}
		p.Secrets.AddCredentials(values)
		maps.Copy(in.settings, values)
		// Terraform takes a path with "=" in it for a key and a value.
		link := filepath.Join(p.private.dir, fmt.Sprint("backend-", i, filepath.Ext(file)))
		if err := os.Symlink(p.config.path(file), link); err != nil {
			return in, err
		}
		in.flags = append(in.flags, "-backend-config="+link)
	}
	if len(in.settings) > 0 && p.module.Backend == "" {
		return in, fmt.Errorf(
			"backend settings are given, but %s has no backend block, so the state would stay on this disk; "+
				`add one, such as terraform { backend "s3" {} }`,
			p.config.Dir,
		)
	}
	return in, nil
}

// backendRecord is the file in which Terraform records the backend of a data folder.
const backendRecord = "terraform.tfstate"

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

// RecordedPlace is the backend that a real run last initialised a data folder with, if there was one with a block.
// dir is where Terraform ran.
func RecordedPlace(dataDir, dir, workspace string, env process.Env) (at state.Place, isRecorded bool) {
	last, _ := readMarker(dataDir)
	b, err := readBackend(dataDir)
	if err != nil || last.Provisional || b.Hash == "0" || pathExists(filepath.Join(dataDir, undoFile)) {
		return at, false
	}
	return b.place(dir, workspace, env), true
}

func (b backend) place(dir, workspace string, env process.Env) state.Place {
	if b.isLocal() {
		return state.InFolder(dir, workspace, b.Config)
	}
	return state.NewPlace(b.Type, workspace, withoutNulls(b.Config), env)
}

// withoutNulls leaves out what Terraform records for each setting that was not given.
func withoutNulls(settings map[string]any) map[string]any {
	given := map[string]any{}
	for key, value := range settings {
		if nested, isMap := value.(map[string]any); isMap {
			value = withoutNulls(nested)
		}
		if value != nil {
			given[key] = value
		}
	}
	return given
}

func localBackendAt(path, workspaceDir any) backend {
	return backend{
		planfile.Backend{
			Type:   terraform.LocalBackend,
			Config: map[string]any{"path": path, "workspace_dir": workspaceDir},
		},
		"0",
	}
}

func (b backend) isLocal() bool { return b.Type == terraform.LocalBackend }

func (b backend) setting(key, fallback string) string {
	value, _ := b.Config[key].(string)
	return cmp.Or(value, fallback)
}

// standIn is a data folder with the project's providers and modules, and another backend or none.
type standIn struct {
	dir     string
	backend backend
}

func (s standIn) create(dataDir string) error {
	if err := errors.Join(os.RemoveAll(s.dir), os.MkdirAll(s.dir, 0o700)); err != nil {
		return err
	}
	for _, name := range []string{"providers", "plugins", "modules", "plugin_path"} {
		if shared := filepath.Join(dataDir, name); pathExists(shared) {
			if err := os.Symlink(shared, filepath.Join(s.dir, name)); err != nil {
				return err
			}
		}
	}
	if s.backend.Type == "" {
		return nil
	}
	record, err := json.Marshal(map[string]any{"version": 3, "backend": s.backend})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, backendRecord), record, 0o600)
}

// newStandIn makes one in the private folder.
func (p *project) newStandIn(b backend) (*standIn, error) {
	dir, err := os.MkdirTemp(p.private.dir, "data-")
	if err != nil {
		return nil, err
	}
	made := &standIn{dir, b}
	return made, made.create(p.config.DataDir)
}

// on returns the CLI against the stand-in's backend. Without a stand-in that is the CLI itself.
func (s *standIn) on(cli terraform.CLI) terraform.CLI {
	if s == nil {
		return cli
	}
	return cli.With("TF_DATA_DIR=" + s.dir)
}

// emptyBackend is a backend with no state, that nobody else sees.
func (p *project) emptyBackend() backend {
	return localBackendAt(
		filepath.Join(p.private.dir, "empty.tfstate"),
		filepath.Join(p.private.dir, "empty.tfstate.d"),
	)
}

// pullFrom reads a workspace's state in a backend, and does not create the workspace, as even `state pull` would.
func (p *project) pullFrom(ctx context.Context, b backend, workspace string) (terraform.State, error) {
	settings, needsNoListing := terraform.InDefaultWorkspace(b.Type, b.Config, workspace)
	b.Config = settings
	data, err := p.newStandIn(b)
	if err != nil {
		return terraform.State{}, err
	}
	cli := data.on(p.cli)
	if needsNoListing {
		return cli.In("").PullState(ctx)
	}
	names, err := cli.In(p.workspace.forInit()).Workspaces(ctx)
	if err != nil || !slices.Contains(names, workspace) {
		return terraform.State{}, err
	}
	return cli.In(workspace).PullState(ctx)
}
