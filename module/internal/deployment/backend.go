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

	role      map[string]any
	deriveKey bool
}

func (l *loader) backend(n, role *document.Node, d *Deployment, id string) Backend {
	l.Only(n, "type", "config", "prefix", "derive_key")
	b := Backend{Type: l.String(n.Get("type")), Config: l.Values(n.Get("config")), role: l.Values(role)}
	b.deriveKey = !n.Get("derive_key").IsSet() || l.Bool(n.Get("derive_key"))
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
	derived := map[string]any{}
	if kind == "s3" && len(b.role) > 0 {
		derived["assume_role"] = maps.Clone(b.role)
	}
	switch {
	case kind == "local":
		derived["path"], derived["workspace_dir"] = filepath.Join(b.LocalDir, file), filepath.Join(b.LocalDir, "workspaces")
	case !b.deriveKey:
	case kind == "s3", kind == "azurerm":
		derived["key"] = path.Join(b.Place, file)
	case kind == "gcs":
		derived["prefix"] = b.Place
	case kind == "consul":
		derived["path"] = b.Place
	}
	return derived
}
