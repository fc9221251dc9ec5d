package task

import (
	"fmt"
	"slices"
	"strings"
)

// An unset variable gives an empty string, and a filter that matches nothing an empty list. For these options, "not given"
// would widen the run, skip an approval or a rule, drop values, or lead to another state.
var neverEmpty = []string{
	"backend_config_files", "base_path", "environments", "forbid", "plan_digest", "plan_dir", "plan_file", "policies",
	"project_path", "realm_destination", "runway_tags", "stacks", "state_dir", "state_file", "targets",
	"variables_files", "workspace",
}

// The modules that we replace take an empty list of targets for none. The engine refuses that in a destroy.
var mayBeEmptyList = []string{"backend_config_files", "forbid", "policies", "targets", "variables_files"}

func (r request) checkNoneIsEmpty() error {
	for _, name := range neverEmpty {
		isEmpty := isBlank(r.Given(name))
		if items, isList := r.Given(name).([]any); isList {
			isEmpty = len(items) == 0 && !slices.Contains(mayBeEmptyList, name) || slices.ContainsFunc(items, isBlank)
		}
		if isEmpty {
			return fmt.Errorf(
				"option %q is empty, as an unset variable gives; give it a value, or leave the option out",
				name,
			)
		}
	}
	return nil
}

// checkNoneIsNull serves a variable that has nothing after its colon. Our own plugins send null for "not given".
func (r request) checkNoneIsNull() error {
	names := []string{"environments", "plan_digest", "plan_dir", "plan_file", "stacks", "workspace"}
	if r.Given("state") == absent || r.Given("destroy") != nil {
		names = append(names, "targets")
	}
	for _, name := range names {
		if r.IsNull(name) {
			return fmt.Errorf(
				"option %q is null, as a variable with no value gives; give it a value, or leave the option out",
				name,
			)
		}
	}
	return nil
}

func isBlank(value any) bool {
	text, isText := value.(string)
	return isText && strings.Trim(text, ", \t\r\n") == ""
}
