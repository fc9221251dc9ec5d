package stack

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// What is given is used. These refuse a setting that something else would beat, or that would change the plan from outside.

// CheckInherited refuses an environment that would plan something other than the run's own settings say.
func (c Config) CheckInherited() error {
	variables := []string{"TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"}
	if c.Destroy {
		variables = append(variables, "TF_CLI_ARGS_destroy")
	}
	for _, variable := range variables {
		flags, err := terraform.FlagsIn(c.Env, variable)
		if err != nil {
			return err
		}
		for _, flag := range flags {
			if setting := settingFor(flag); setting != "" {
				return fmt.Errorf("%s has the flag -%s, which changes what is planned; take it out, and use %s",
					variable, flag.Name, setting)
			}
		}
	}
	return nil
}

// settingFor names what takes the place of a flag that changes the plan. It is empty for any other flag.
func settingFor(flag terraform.Flag) string {
	switch flag.Name {
	case "refresh":
		if flag.Value == "false" {
			return "refresh: false"
		}
	case "destroy":
		if flag.Value != "false" {
			return "state: absent"
		}
	case "target":
		return "targets"
	case "replace":
		return "replace"
	case "var":
		return "variables"
	case "var-file":
		return "variables_files"
	case "state", "state-out":
		return "state_file, or a backend"
	case "target-file", "exclude", "exclude-file", "invoke", "refresh-only":
		return "extra_args"
	}
	return ""
}

// CheckFlagsAreUsed refuses a variable in extra_args, which comes first on the command line, if another place sets it too.
func (c Config) CheckFlagsAreUsed(module *tfconfig.Module) error {
	for _, flag := range terraform.ParseFlags(slices.Concat(c.ExtraArgs.Plan, c.ExtraArgs.Apply)) {
		var values map[string]any
		switch flag.Name {
		case "destroy":
			if flag.Value != "false" && !c.Destroy {
				return errors.New("extra_args has the flag -destroy, and the run is to apply; use state: absent")
			}
		case "var":
			name, text, _ := strings.Cut(flag.Value, "=")
			value, _ := module.Variables[name].FromText(text) // Terraform reports one that does not parse
			values = map[string]any{name: value}
		case "var-file":
			values, _ = tfconfig.ReadVariables(c.path(flag.Value)) // likewise
		}
		if len(values) == 0 {
			continue
		}
		set, _, err := collectVariables(c, module)
		if err != nil {
			return err
		}
		if name := firstClash(module, set.given, values); name != "" {
			return fmt.Errorf("variable %q has one value in extra_args, and another in variables or variables_files, "+
				"which would win; remove one", name)
		}
	}
	return nil
}

// CheckOptionsAreUsed refuses a task's value that one of its own files would beat.
func (c Config) CheckOptionsAreUsed(module *tfconfig.Module) error {
	for _, file := range c.VariableFiles {
		values, _ := tfconfig.ReadVariables(c.path(file)) // opening the project says what is wrong with it
		if name := firstClash(module, c.Variables, values); name != "" {
			return fmt.Errorf(
				"variable %q has one value in variables, and another in %s, which would win; remove one",
				name,
				file,
			)
		}
	}
	given := tfconfig.ParseBackendSettings(c.BackendConfig)
	for _, file := range c.BackendFiles {
		values, _ := tfconfig.ReadSettings(c.path(file)) // likewise
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if value, isSet := values[key]; isSet && fmt.Sprint(value) != fmt.Sprint(given[key]) {
				return fmt.Errorf(
					"the backend's %s has one value in backend_config, and another in %s, which would win; remove one",
					key,
					file,
				)
			}
		}
	}
	return nil
}

func firstClash(module *tfconfig.Module, one, other map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(one)) {
		variable, isDeclared := module.Variables[name]
		if value, isSet := other[name]; isSet && isDeclared && !variable.Equal(one[name], value) {
			return name
		}
	}
	return ""
}
