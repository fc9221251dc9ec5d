package stack

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
)

const (
	markerFile    = "tfgate.json"
	markerVersion = 1
)

// marker records, as digests, what the last init was given. Terraform says when providers or modules need an init,
// but it is silent about backend values, and would go on with the old state.
type marker struct {
	Version int `json:"version"`
	// Tool covers the binary and the backend block.
	Tool string `json:"tool"`
	// Settings covers what the task passes to init. It is empty if that is nothing.
	Settings string `json:"settings"`
	// Record covers Terraform's own record of the backend, which an init by hand changes.
	Record string `json:"record"`
}

func (s *Stack) currentMarker() marker {
	record, _ := os.ReadFile(filepath.Join(s.config.DataDir, backendRecord)) // absent without a backend block
	current := marker{
		Version: markerVersion,
		Tool:    digest.OfValues(s.terraform.Path, s.module.Backend, s.module.BackendSettings),
		Record:  digest.Of(record),
	}
	flags := slices.DeleteFunc(s.foreignInitFlags(), func(flag string) bool { return flag == "-no-color" })
	if len(s.inputs.backend)+len(s.config.Init.PluginDirs)+len(flags)+len(s.module.EarlyVariables()) == 0 {
		return current
	}
	settings := []any{s.inputs.backend, s.config.Init.PluginDirs, flags}
	for _, flag := range flags {
		content, _ := os.ReadFile(s.Path(flag[strings.Index(flag, "=")+1:])) // most flags name no file
		settings = append(settings, content)
	}
	for _, name := range s.module.EarlyVariables() {
		for _, source := range s.inputs.sources {
			settings = append(settings, source[name])
		}
	}
	current.Settings = digest.OfValues(settings...)
	return current
}

func (s *Stack) needsInit() bool {
	if s.config.Init.Upgrade {
		return true
	}
	current := s.currentMarker()
	var last marker
	content, err := os.ReadFile(filepath.Join(s.config.DataDir, markerFile))
	if err != nil || json.Unmarshal(content, &last) != nil {
		return current.Settings != "" || !s.initialisedByHand()
	}
	// A task with no settings of its own uses the project as it stands, as the CLI does.
	if current.Settings == "" && !s.config.Init.Reconfigure {
		current.Settings = last.Settings
	}
	return current != last
}

func (s *Stack) initialisedByHand() bool {
	traces := []string{"providers", "plugins", "modules"}
	if s.module.Backend != "" {
		traces = []string{backendRecord}
	}
	return slices.ContainsFunc(traces, func(name string) bool {
		return pathExists(filepath.Join(s.config.DataDir, name))
	})
}

func (s *Stack) writeMarker() error {
	content, err := json.Marshal(s.currentMarker())
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(s.config.DataDir, markerFile), content, 0o600)
}
