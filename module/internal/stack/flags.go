package stack

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

// passedFlags is what the user passes around our options: in extra_args, and in TF_CLI_ARGS and its like.
type passedFlags struct {
	config Config
	// init holds all of init's.
	init []terraform.Flag
	// forPlan holds those of the apply that only a plan obeys, and apply the rest of them.
	forPlan, apply []terraform.Flag
}

// The apply of a saved plan passes over these without a word.
var planningFlags = []string{
	"target", "target-file", "exclude", "exclude-file", "replace", "invoke", "refresh", "refresh-only", "var",
	"var-file",
}

func readFlags(config Config) (passedFlags, error) {
	common, commonErr := terraform.FlagsIn(config.Env, "TF_CLI_ARGS")
	init, initErr := terraform.FlagsIn(config.Env, "TF_CLI_ARGS_init")
	apply, applyErr := terraform.FlagsIn(config.Env, "TF_CLI_ARGS_apply")
	if err := cmp.Or(commonErr, initErr, applyErr); err != nil {
		return passedFlags{}, err
	}
	f := passedFlags{config: config, init: slices.Concat(common, init, terraform.ParseFlags(config.ExtraArgs.Init))}
	if config.LockFile == ReadOnly {
		f.init = append(f.init, terraform.Flag{Name: "lockfile", Value: ReadOnly})
	}
	for _, flag := range f.init {
		if flag.Name == "force-copy" || flag.Name == "migrate-state" {
			return f, fmt.Errorf("init flag %s can overwrite state, even in a dry run; use init_migrate_state", flag)
		}
	}
	for _, flag := range slices.Concat(apply, terraform.ParseFlags(config.ExtraArgs.Apply)) {
		switch {
		// The run has its own direction, and CheckFlagsAreUsed refuses the other.
		case flag.Name == "destroy":
		case slices.Contains(planningFlags, flag.Name):
			f.forPlan = append(f.forPlan, flag)
		default:
			f.apply = append(f.apply, flag)
		}
	}
	return f, nil
}

func (f passedFlags) reconfigures() bool {
	return f.config.Reconfigure || slices.Contains(f.init, terraform.Flag{Name: "reconfigure"})
}

func (f passedFlags) upgrades() bool {
	isUpgrade := func(flag terraform.Flag) bool { return flag.Name == "upgrade" && flag.Value != "false" }
	return f.config.Upgrade || slices.ContainsFunc(f.init, isUpgrade)
}

func (f passedFlags) namesPluginDirs() bool {
	isDir := func(flag terraform.Flag) bool { return flag.Name == "plugin-dir" }
	return len(f.config.PluginDirs) > 0 || slices.ContainsFunc(f.init, isDir)
}

func (f passedFlags) keepsLockFile() bool {
	return slices.Contains(f.init, terraform.Flag{Name: "lockfile", Value: ReadOnly})
}

// plan gives the flags of `plan`, but for its variables and its file.
func (f passedFlags) plan() []string {
	flags := slices.Concat(f.config.ExtraArgs.Plan, terraform.Arguments(f.forPlan), f.run())
	if f.config.Destroy {
		flags = append(flags, "-destroy")
	}
	if isOff(f.config.Refresh) {
		flags = append(flags, "-refresh=false")
	}
	for _, target := range f.config.Targets {
		flags = append(flags, "-target="+target)
	}
	for _, address := range f.config.Replace {
		flags = append(flags, "-replace="+address)
	}
	return flags
}

// asked gives the addresses that the run is to target and to replace, by the flag's name.
func (f passedFlags) asked() map[string][]string {
	asked := map[string][]string{"target": slices.Clone(f.config.Targets), "replace": slices.Clone(f.config.Replace)}
	for _, flag := range f.forPlan {
		if flag.Name == "target" || flag.Name == "replace" {
			asked[flag.Name] = append(asked[flag.Name], flag.Value)
		}
	}
	return asked
}

// IsTargeted reports whether a plan may leave out a part of the configuration.
func (c Config) IsTargeted() bool {
	flags := terraform.ParseFlags(slices.Concat(c.ExtraArgs.Plan, c.ExtraArgs.Apply))
	return len(c.Targets) > 0 || slices.ContainsFunc(flags, func(flag terraform.Flag) bool {
		return slices.Contains(
			[]string{"target", "target-file", "exclude", "exclude-file", "refresh-only", "invoke"},
			flag.Name,
		)
	})
}

// FlagValues lists the values of the flags that the user passes, any of which may be the path of a file.
func (c Config) FlagValues() (values []string) {
	flags := terraform.ParseFlags(slices.Concat(c.ExtraArgs.Init, c.ExtraArgs.Plan, c.ExtraArgs.Apply))
	for _, variable := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"} {
		more, _ := terraform.FlagsIn(c.Env, variable) // opening the stack reports one that cannot be read
		flags = append(flags, more...)
	}
	for _, flag := range flags {
		values = append(values, flag.Value)
	}
	return values
}

// applySaved gives the flags for applying a saved plan. An ephemeral variable must be given again, where that is allowed.
func (f passedFlags) applySaved(release terraform.Release) []string {
	flags := slices.Clone(f.apply)
	for _, flag := range f.forPlan {
		if (flag.Name == "var" || flag.Name == "var-file") && release.AtLeast("1.10.0") &&
			(!release.OpenTofu || release.TakesVariablesAtApply()) {
			flags = append(flags, flag)
		}
	}
	return slices.Concat(terraform.Arguments(flags), f.run())
}

// run gives the flags of every plan and apply.
func (f passedFlags) run() []string {
	flags := slices.Concat(f.color(), f.lock(), f.state())
	if f.config.Parallelism != nil {
		flags = append(flags, fmt.Sprint("-parallelism=", *f.config.Parallelism))
	}
	return flags
}

func (f passedFlags) color() []string {
	if f.config.Color {
		return nil
	}
	return []string{"-no-color"}
}

func (f passedFlags) lock() (flags []string) {
	if isOff(f.config.Lock) {
		flags = append(flags, "-lock=false")
	}
	if f.config.LockTimeout.Duration > 0 {
		flags = append(flags, fmt.Sprintf("-lock-timeout=%ds", int(f.config.LockTimeout.Seconds())))
	}
	return flags
}

func (f passedFlags) state() []string {
	if f.config.StateFile == "" {
		return nil
	}
	return []string{"-state=" + f.config.path(f.config.StateFile)}
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

// SteeringFlag says what makes a plan differ from the whole configuration as it stands, if anything does.
func (s *Stack) SteeringFlag() string {
	for _, flag := range terraform.ParseFlags(s.flags.plan()) {
		if flag.Name != "refresh" && slices.Contains(planningFlags, flag.Name) || flag.Name == "destroy" {
			return "it has the flag -" + flag.Name
		}
	}
	if s.flags.upgrades() {
		return "it upgrades its providers"
	}
	if s.workspace.onServer {
		return "its workspace on the server has variables of its own"
	}
	return ""
}
