package state

import (
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Place is a backend with all its settings, and a workspace in it.
type Place struct {
	Kind, Workspace string
	Settings        map[string]any
	// Address has no name if only Terraform can work it out.
	Address terraform.Address
}

// NewPlace works out the address. The local backend's paths must be absolute.
func NewPlace(kind, workspace string, settings map[string]any, env process.Env) Place {
	address := terraform.AddressOf(kind, settings, workspace, env)
	return Place{Kind: kind, Workspace: workspace, Settings: settings, Address: address}
}

// InFile is the place of one state file.
func InFile(path string) Place {
	return NewPlace(terraform.LocalBackend, terraform.DefaultWorkspace, map[string]any{"path": path}, nil)
}

// InFolder is where the local backend keeps a workspace, when its relative paths start at dir. settings may be nil.
func InFolder(dir, workspace string, settings map[string]any) Place {
	paths := map[string]any{}
	for key, fallback := range map[string]string{"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"} {
		path, _ := settings[key].(string)
		if path == "" {
			path = fallback
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		paths[key] = path
	}
	return NewPlace(terraform.LocalBackend, workspace, paths, nil)
}

// IsLocal is true for a file on this disk.
func (p Place) IsLocal() bool { return p.Kind == terraform.LocalBackend }

// IsOnServer is true where HCP Terraform or its like has the state.
func (p Place) IsOnServer() bool { return p.Kind == "remote" || p.Kind == "cloud" }

// Is reports whether both have one address, however their paths are spelt.
func (p Place) Is(other Place) bool {
	return p.Address == other.Address || p.Address.Real() == other.Address.Real()
}
