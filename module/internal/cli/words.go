package cli

import (
	"regexp"
	"strings"
)

// The engine words its advice for a module's options. These put the command line's own words in their place.

var forAnyTarget = strings.NewReplacer(
	"state: planned makes",
	"tfgate plan --out makes",
	"plan again with state: planned",
	"plan again with --out",
	"plan with state: planned, outside check mode",
	"apply it with --auto-approve",
	"with state: absent, or tfgate destroy",
	"with tfgate destroy",
	"with state: absent",
	"with tfgate destroy",
	"use state: absent",
	"use tfgate destroy",
	"with state: present",
	"with tfgate apply",
	"with destroy: true, or --destroy",
	"with --destroy",
	"with destroy: true",
	"with --destroy",
	"plan_file ",
	"the plan ",
	"leave out plan_file",
	"leave out --out",
	"without plan_dir",
	"with --auto-approve",
	"state_dir and plan_dir",
	"state_dir and --out",
	"set binary_path: ",
	"give --binary ",
	"set binary_path",
	"give --binary",
	"binary_path: exec",
	"--binary: exec",
	"fail_on_changes is set",
	"--fail-on-changes is given",
	"give environments (tf_environments, or -e)",
	"give -e",
	"when stacks names it",
	"when -s names it",
	"name it in stacks (tf_stacks, or -s ",
	"name it (-s ",
	"worker_options is given",
	"--worker-option is given",
	"runway_tags",
	"--tag",
	"realm_destination",
	"--destination",
	"the task's environments",
	"-e",
	"the task's stacks",
	"-s",
	"this task",
	"this command",
	"the task's",
	"the command's",
	"the task",
	"the command",
	"the option replace",
	"--replace",
)

// A deployment file has these as keys.
var forProject = strings.NewReplacer(
	"set workspace: ",
	"give --workspace ",
	"or workspace: ",
	"or --workspace ",
	"with workspace: ",
	"with --workspace ",
	"; set workspace",
	"; give --workspace",
	"set init_reconfigure",
	"give --reconfigure",
	"or init_migrate_state",
	"or --migrate-state",
	"use init_migrate_state",
	"use --migrate-state",
	"init_migrate_state",
	"--migrate-state",
	"in backend_config",
	"in --backend-config",
	"backend_config: ",
	"--backend-config: ",
	"Set lock_timeout",
	"Give --lock-timeout",
	"set data_dir",
	"set TF_DATA_DIR",
)

// A line that Terraform has printed, or that quotes the user's own file, stays as it is.
var quotedLine = regexp.MustCompile(`^\s|^Error: |^Warning: `)

func (s *source) inOwnWords(message string) string {
	var reworded strings.Builder
	for line := range strings.Lines(message) {
		if !quotedLine.MatchString(line) {
			line = forAnyTarget.Replace(line)
		}
		if !quotedLine.MatchString(line) && s.Project != nil {
			line = forProject.Replace(line)
		}
		reworded.WriteString(line)
	}
	return reworded.String()
}
