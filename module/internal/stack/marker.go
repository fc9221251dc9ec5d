package stack

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

const (
	markerFile    = "tfgate.json"
	markerVersion = 1
)

// initInputs is, as digests, what an init was given. Terraform says when providers or modules need an init,
// but it is silent about backend values, and would go on with the old state.
type initInputs struct {
	Version int `json:"version"`
	// Tool covers the binary's path and the backend block.
	Tool string `json:"tool"`
	// Settings covers what the task passes to init. It is empty if that is nothing.
	Settings string `json:"settings"`
	// Record covers Terraform's own record of the backend, which an init by hand changes.
	Record string `json:"record"`
}

// marker is our record of the last init.
type marker struct {
	initInputs
	// Provisional says that the backend binds no later run: the first init was that of a dry run, or of a migration
	// that has yet to find a state.
	Provisional bool `json:"provisional,omitempty"`
	// Release is that of the program whose file has the stamp Binary.
	Binary  string            `json:"binary,omitempty"`
	Release terraform.Release `json:"release,omitzero"`
	// HasRun says that tfgate has run here for real, so that CheckSpelling has nothing left to find.
	HasRun bool `json:"has_run,omitempty"`
}

func readMarker(dataDir string) (last marker, found bool) {
	content, err := os.ReadFile(filepath.Join(dataDir, markerFile))
	return last, err == nil && json.Unmarshal(content, &last) == nil
}

func (m marker) write(dataDir string) error {
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dataDir, markerFile), content, 0o600)
}

func (p *project) initInputs() initInputs {
	record, _ := os.ReadFile(filepath.Join(p.config.DataDir, backendRecord)) // absent without a backend block
	current := initInputs{
		Version: markerVersion,
		Tool:    digest.OfValues(p.cli.Path, p.module.Backend, p.module.BackendSettings),
		Record:  digest.Of(record),
	}
	flags := slices.DeleteFunc(terraform.Arguments(p.flags.init), func(flag string) bool { return flag == "-no-color" })
	names := p.module.SettingsVariables()
	if len(p.backend.settings)+len(p.config.PluginDirs)+len(flags)+len(names) == 0 {
		return current
	}
	settings := []any{p.backend.settings, p.config.PluginDirs, flags}
	for _, flag := range flags {
		content, _ := os.ReadFile(p.config.path(flag[strings.Index(flag, "=")+1:])) // most flags name no file
		settings = append(settings, content)
	}
	for _, name := range names {
		for _, source := range p.variables.sources {
			settings = append(settings, source[name])
		}
	}
	current.Settings = digest.OfValues(settings...)
	return current
}

func (p *project) needsInit() bool {
	if p.config.Upgrade || pathExists(filepath.Join(p.config.DataDir, undoFile)) {
		return true
	}
	if p.module.CallsModules() && !pathExists(filepath.Join(p.config.DataDir, "modules")) {
		return true
	}
	current := p.initInputs()
	last, found := readMarker(p.config.DataDir)
	if !found {
		return current.Settings != "" || !p.initialisedByHand()
	}
	// A task with no settings of its own uses the project as it stands, as the CLI does.
	if current.Settings == "" && !p.config.Reconfigure && !last.Provisional {
		current.Settings = last.Settings
	}
	return current != last.initInputs
}

func (p *project) initialisedByHand() bool {
	traces := []string{"providers", "plugins", "modules"}
	if p.module.Backend != "" {
		traces = []string{backendRecord}
	}
	return slices.ContainsFunc(traces, func(name string) bool {
		return pathExists(filepath.Join(p.config.DataDir, name))
	})
}
