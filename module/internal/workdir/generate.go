package workdir

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Override files, since they may stand beside a block of the same kind in the sources.
const (
	backendFile   = "tfgate_backend_override.tf"
	providersFile = "tfgate_providers_override.tf.json"
	localsFile    = "tfgate_locals.tf.json"
	aliasesFile   = "tfgate_providers_aliases.tf.json"
	statesFile    = "tfgate_remote_states.tf.json"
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
func (f *Folder) WriteProviders(requirements, configs map[string]any, aliases map[string][]any) error {
	content := map[string]any{}
	if len(requirements) > 0 {
		content["terraform"] = map[string]any{"required_providers": requirements}
	}
	if len(configs) > 0 {
		content["provider"] = configs
	}
	// An override cannot declare an alias.
	if len(aliases) > 0 {
		if err := f.WriteJSON(aliasesFile, map[string]any{"provider": aliases}); err != nil {
			return err
		}
	}
	return f.WriteJSON(providersFile, content)
}

// LocalVariable names the variable that carries the value of a generated local.
func LocalVariable(name string) string { return "tfgate_" + name }

// WriteLocals generates a local for each name. The values come in variables, so a saved plan is bound to them.
// It adds the locals in more, whose texts are templates.
func (f *Folder) WriteLocals(names []string, more map[string]any) error {
	content, variables, locals := map[string]any{}, map[string]any{}, map[string]any{}
	maps.Copy(locals, more)
	for _, name := range names {
		variables[LocalVariable(name)], locals[name] = map[string]any{}, "${var."+LocalVariable(name)+"}"
	}
	for kind, blocks := range map[string]map[string]any{"variable": variables, "locals": locals} {
		if len(blocks) > 0 {
			content[kind] = blocks
		}
	}
	return f.WriteJSON(localsFile, content)
}

// WriteRemoteStates generates a data source of each name.
func (f *Folder) WriteRemoteStates(states map[string]any) error {
	if len(states) == 0 {
		return nil
	}
	return f.WriteJSON(statesFile, map[string]any{"data": map[string]any{"terraform_remote_state": states}})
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
