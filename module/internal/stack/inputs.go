package stack

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// inputs is the variables and backend settings of a run. They reach Terraform in private files, never in its arguments.
type inputs struct {
	// given holds the variables that the task sets, directly or by a file.
	given map[string]any
	// sources holds every value that a variable has anywhere, the weakest source first.
	sources []map[string]any
	// ambient names the variables that the environment or an auto-loaded file sets.
	ambient []string
	// backend holds the settings that the task adds to the backend block.
	backend map[string]any

	planFlags, backendFlags []string
	// earlyFlags go to every command but plan and apply.
	earlyFlags []string
}

// values gives each variable the value of its strongest source.
func (in inputs) values() map[string]any {
	values := map[string]any{}
	for _, source := range in.sources {
		maps.Copy(values, source)
	}
	return values
}

func (s *Stack) prepareInputs() error {
	if err := s.prepareBackend(); err != nil {
		return err
	}
	direct, err := s.directVariables()
	if err != nil {
		return err
	}
	in := &s.inputs
	ambient, err := s.module.AmbientValues()
	if err != nil {
		return err
	}
	for _, source := range ambient {
		in.ambient = slices.AppendSeq(in.ambient, maps.Keys(source))
	}
	in.given, in.sources = maps.Clone(direct), slices.Concat([]map[string]any{s.module.Defaults()}, ambient, []map[string]any{direct})
	if in.planFlags, err = s.variableFlags("variables", direct); err != nil {
		return err
	}
	for _, file := range s.config.VariableFiles {
		values, err := tfconfig.ReadValues(s.Path(file))
		if err != nil {
			return fmt.Errorf("reading a variables file: %w", err)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if _, overlaps := s.config.Variables[name]; overlaps && !s.config.FilesOverrideQuietly {
				s.Warn(fmt.Sprintf("variable %q is set in variables and in %s; the file wins", name, file))
			}
		}
		maps.Copy(in.given, values)
		in.sources, in.planFlags = append(in.sources, values), append(in.planFlags, "-var-file="+s.Path(file))
	}
	s.learnSecretVariables()
	in.earlyFlags, err = s.variableFlags("early", s.earlyValues())
	return err
}

func (s *Stack) directVariables() (map[string]any, error) {
	direct := map[string]any{}
	maps.Copy(direct, s.config.Variables)
	for _, name := range slices.Sorted(maps.Keys(direct)) {
		variable, declared := s.module.Variables[name]
		if !declared {
			hint := suggest.Hint(name, slices.Collect(maps.Keys(s.module.Variables)))
			return nil, fmt.Errorf("variable %q is not declared in %s%s", name, s.config.Dir, hint)
		}
		var err error
		if direct[name], err = variable.Accept(direct[name]); err != nil {
			return nil, fmt.Errorf("variable %q: %w", name, err)
		}
	}
	return direct, nil
}

func (s *Stack) earlyValues() map[string]any {
	early, values := s.module.EarlyVariables(), maps.Clone(s.inputs.given)
	maps.DeleteFunc(values, func(name string, _ any) bool { return !slices.Contains(early, name) })
	return values
}

// applyVariableFlags passes again what the plan does not carry: ephemeral variables, and those of the backend.
func (s *Stack) applyVariableFlags(planned *Planned) ([]string, error) {
	values := s.earlyValues()
	for name, variable := range s.module.Variables {
		value, isSet := s.inputs.given[name]
		if planned.archive != nil && !variable.Ephemeral {
			var recorded cty.Value
			if recorded, isSet = planned.archive.Variables[name]; isSet {
				value = jsonvalue.Plain(recorded, nil)
			}
		}
		// OpenTofu reads the auto-loaded files again, and fails if the plan overrode one of their values.
		overridden := slices.Contains(s.inputs.ambient, name) && engine.TakesVariablesAtApply(planned.Version)
		if isSet && (variable.Ephemeral || overridden) {
			values[name] = value
		}
	}
	return s.variableFlags("apply", values)
}

func (s *Stack) variableFlags(name string, values map[string]any) ([]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	path := filepath.Join(s.private, name+".tfvars.json")
	return []string{"-var-file=" + path}, writeValues(path, values)
}

// writeValues writes JSON, in which Terraform evaluates nothing.
func writeValues(path string, values map[string]any) error {
	encoded, err := json.MarshalIndent(values, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

// learnSecretVariables runs again after init, which may have fetched a module that declares more of them.
func (s *Stack) learnSecretVariables(more ...map[string]any) {
	for _, path := range s.module.SecretPaths(s.config.DataDir) {
		for _, source := range slices.Concat(s.inputs.sources, more) {
			var value any = source
			for _, key := range path {
				if entries, isMap := value.(map[string]any); isMap {
					value = entries[key]
				}
			}
			s.Secrets.Add(value)
		}
	}
}

// Backend settings that take an object or a list, which `-backend-config=key=value` reads from a string.
var structuredSettings = []string{
	"assume_role", "assume_role_with_web_identity", "endpoints", "headers",
	"allowed_account_ids", "forbidden_account_ids", "shared_config_files", "shared_credentials_files",
}

func (s *Stack) prepareBackend() error {
	settings := map[string]any{}
	for key, value := range s.config.Init.BackendConfig {
		if text, isText := value.(string); isText && slices.Contains(structuredSettings, key) {
			if parsed, isValid := tfconfig.ParseLiteral(text); isValid {
				value = parsed
			}
		}
		settings[key] = value
	}
	s.Secrets.AddCredentials(s.module.BackendSettings)
	s.Secrets.AddCredentials(settings)

	if len(settings) > 0 {
		file := hclwrite.NewEmptyFile()
		if err := tfconfig.WriteSettings(file.Body(), settings, tfconfig.IsBackendBlock); err != nil {
			return fmt.Errorf("backend_config: %w", err)
		}
		path, err := s.writePrivate("backend.hcl", file.Bytes())
		if err != nil {
			return err
		}
		s.inputs.backendFlags = []string{"-backend-config=" + path}
	}
	for i, file := range s.config.Init.BackendFiles {
		values, err := tfconfig.ReadValues(s.Path(file))
		if err != nil {
			return fmt.Errorf("reading a backend configuration file: %w", err)
		}
		s.Secrets.AddCredentials(values)
		maps.Copy(settings, values)
		// Terraform takes a path with "=" in it for a key and a value.
		link, err := s.linkPrivate(fmt.Sprint("backend-", i), s.Path(file))
		if err != nil {
			return err
		}
		s.inputs.backendFlags = append(s.inputs.backendFlags, "-backend-config="+link)
	}
	if len(settings) > 0 && s.module.Backend == "" {
		return fmt.Errorf("backend settings are given, but %s has no backend block, so the state would stay on this disk; "+
			`add one, such as terraform { backend "s3" {} }`, s.config.Dir)
	}
	s.inputs.backend = settings
	return nil
}
