package workdir

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Override files, since they may stand beside a block of the same kind in the sources.
const (
	backendFile   = "tfgate_backend_override.tf"
	providersFile = "tfgate_providers_override.tf.json"
	localsFile    = "tfgate_locals.tf.json"
)

// WriteBackend generates the backend block.
func (f *Folder) WriteBackend(kind string, settings map[string]any) error {
	content, err := tfconfig.BackendBlock(kind, settings)
	if err != nil {
		return err
	}
	return f.Generate(backendFile, content)
}

// AddBackend adds a generated source that holds a backend block.
func (s *Sources) AddBackend(path, origin, kind string, settings map[string]any) error {
	content, err := tfconfig.BackendBlock(kind, settings)
	if err != nil {
		return err
	}
	s.AddText(path, origin, content, 0o600)
	return nil
}

// RemoveBackend lets the sources' own backend block count again.
func (f *Folder) RemoveBackend() error { return os.RemoveAll(filepath.Join(f.Dir, backendFile)) }

// WriteProviders generates requirements and provider blocks. In JSON, the provider's schema decides what is a block.
func (f *Folder) WriteProviders(requirements, configs map[string]any) error {
	content := map[string]any{}
	if len(requirements) > 0 {
		content["terraform"] = map[string]any{"required_providers": requirements}
	}
	if len(configs) > 0 {
		content["provider"] = tfconfig.Literal(configs)
	}
	return f.WriteJSON(providersFile, content)
}

// LocalVariable names the variable that carries the value of a generated local.
func LocalVariable(name string) string { return "tfgate_" + name }

// WriteLocals generates a local for each name. The values come in variables, so a saved plan is bound to them.
func (f *Folder) WriteLocals(names []string) error {
	if len(names) == 0 {
		return nil
	}
	variables, locals := map[string]any{}, map[string]any{}
	for _, name := range names {
		variables[LocalVariable(name)], locals[name] = map[string]any{}, "${var."+LocalVariable(name)+"}"
	}
	return f.WriteJSON(localsFile, map[string]any{"variable": variables, "locals": locals})
}

// WriteJSON generates a JSON file, unless it would be empty.
func (f *Folder) WriteJSON(name string, content map[string]any) error {
	if len(content) == 0 {
		return nil
	}
	encoded, err := json.MarshalIndent(content, "", "  ")
	if err != nil {
		return err
	}
	return f.Generate(name, encoded)
}
