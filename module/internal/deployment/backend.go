package deployment

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Backend is where the deployment wants a stack's state.
type Backend struct {
	// Type is empty if the deployment leaves that to the stack.
	Type   string         `json:"type,omitempty"`
	Config map[string]any `json:"config,omitempty"`
	// Place is the stack's own corner of a shared backend, and LocalDir its folder on this disk.
	Place    string `json:"place"`
	LocalDir string `json:"-"`

	OptionalLocks bool `json:"optional_locks,omitempty"`
	// NamesPrefix says that the file has chosen the start of the derived key.
	NamesPrefix bool `json:"-"`

	id               string
	alternatives     []Backend
	role             map[string]any
	deriveKey        bool
	prefix, stateDir string
}

func (l *loader) backend(n, role *document.Node, d *Deployment, id string) Backend {
	b := Backend{Type: l.String(n.Get("type")), Config: l.Values(n.Get("config")), role: l.Values(role)}
	b.deriveKey = !n.Get("derive_key").IsSet() || l.Bool(n.Get("derive_key"))
	b.prefix = cmp.Or(l.String(n.Get("prefix")), d.Name)
	b.stateDir = d.StateDir
	if prefix := n.Get("prefix"); prefix.IsSet() && l.String(prefix) == "" {
		d.Warnings = append(
			d.Warnings,
			prefix.Errorf(`an empty prefix means the deployment's name, %q; for keys with no prefix, write prefix: "."`, d.Name).
				Error(),
		)
	}
	for _, key := range []string{"path", "workspace_dir"} {
		if b.Type == "local" && b.Config[key] != nil {
			b.Config[key] = l.path(n.Get("config", key))
		}
	}
	b.NamesPrefix = l.String(n.Get("prefix")) != ""
	b.OptionalLocks = l.Bool(n.Get("optional_locks"))
	for _, other := range l.Items(n.Get("or")) {
		b.alternatives = append(b.alternatives, l.backend(document.Merge(n, other, n.Map("or", []any{})), role, d, id))
	}
	return b.For(id)
}

// Alternatives lists where else the same stack's state may be.
func (b Backend) Alternatives() (others []Backend) {
	for _, other := range b.alternatives {
		others = append(others, other.For(b.id))
	}
	return others
}

// For returns the backend with the place that another id has in it.
func (b Backend) For(id string) Backend {
	b.id = id
	b.Place = path.Join(b.prefix, id)
	b.LocalDir = filepath.Join(b.stateDir, b.Place)
	return b
}

// IsFallback is true for a backend that only serves the folders which have no block of their own.
func (b Backend) IsFallback() bool {
	return b.Type == "" || b.Type == terraform.LocalBackend && (!b.deriveKey || len(b.Config) == 0)
}

// KeySetting names the setting that is derived for a backend of this type, if one is.
func (b Backend) KeySetting(kind string) string {
	if !b.deriveKey {
		return ""
	}
	return terraform.KeySetting(kind)
}

// Derived returns the settings that give the stack a state of its own in a backend of this type.
// Whatever the user sets beats them.
func (b Backend) Derived(kind string) map[string]any {
	const file = "terraform.tfstate"
	derived := map[string]any{}
	if kind == "s3" && len(b.role) > 0 {
		derived["assume_role"] = maps.Clone(b.role)
	}
	switch setting := b.KeySetting(kind); {
	case kind == "local":
		derived["path"] = filepath.Join(b.LocalDir, file)
		derived["workspace_dir"] = filepath.Join(b.LocalDir, "workspaces")
	case setting == "key":
		derived[setting] = path.Join(b.Place, file)
	case setting != "":
		derived[setting] = b.Place
	}
	return derived
}
