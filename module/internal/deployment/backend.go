package deployment

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Backend is where the deployment wants a stack's state.
type Backend struct {
	// Type is empty if the deployment leaves that to the stack.
	Type   string         `json:"type,omitempty"`
	Config map[string]any `json:"config,omitempty"`
	// Place is the stack's own corner of a shared backend, and LocalDir its folder on this disk.
	Place    string `json:"place"`
	LocalDir string `json:"-"`

	role map[string]any
}

func (l *loader) backend(n, role *document.Node, d *Deployment, id string) Backend {
	l.Only(n, "type", "config", "prefix")
	b := Backend{Type: l.String(n.Get("type")), Config: l.Values(n.Get("config")), role: l.Values(role)}
	b.Place = path.Join(cmp.Or(l.String(n.Get("prefix")), d.Name), id)
	b.LocalDir = filepath.Join(d.StateDir, b.Place)
	for _, key := range []string{"path", "workspace_dir"} {
		if b.Type == "local" && b.Config[key] != nil {
			b.Config[key] = l.path(n.Get("config", key))
		}
	}
	return b
}

// Derived returns the settings that give the stack a state of its own in a backend of this type.
// Whatever the user sets beats them.
func (b Backend) Derived(kind string) map[string]any {
	const file = "terraform.tfstate"
	switch kind {
	case "local":
		return map[string]any{"path": filepath.Join(b.LocalDir, file), "workspace_dir": filepath.Join(b.LocalDir, "workspaces")}
	case "s3":
		derived := map[string]any{"key": path.Join(b.Place, file)}
		if len(b.role) > 0 {
			derived["assume_role"] = maps.Clone(b.role)
		}
		return derived
	case "azurerm":
		return map[string]any{"key": path.Join(b.Place, file)}
	case "gcs":
		return map[string]any{"prefix": b.Place}
	case "consul":
		return map[string]any{"path": b.Place}
	}
	return map[string]any{}
}
