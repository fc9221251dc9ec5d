package terragrunt

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

type hook struct {
	Commands, Execute []string
	If                any
	WorkingDir        string   `json:"working_dir"`
	RunOnError        any      `json:"run_on_error"`
	OnErrors          []string `json:"on_errors"`
}

type extraArguments struct {
	Commands, Arguments []string
	Required            []string       `json:"required_var_files"`
	Optional            []string       `json:"optional_var_files"`
	Env                 map[string]any `json:"env_vars"`
}

// inOrder names the blocks of one kind as Terragrunt runs them, which its JSON does not keep.
func inOrder[T any](u *unit, kind string, blocks map[string]T) (names []string) {
	for _, f := range slices.Backward(u.files) {
		for _, outer := range f.body.Blocks {
			for _, block := range outer.Body.Blocks {
				name := strings.Join(block.Labels, "")
				if _, isMerged := blocks[name]; isMerged && block.Type == kind && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func hasAny(commands []string, wanted ...string) bool {
	return slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(wanted, command) })
}

// These come before any plan.
var preparing = []string{"terragrunt-read-config", "init-from-module", "init"}

func (c *conversion) addHooks(u *unit) {
	given := u.config.Terraform
	hooks := map[string][]any{}
	for _, kind := range []struct {
		name  string
		hooks map[string]hook
	}{{"after_hook", given.AfterHook}, {"before_hook", given.BeforeHook}, {"error_hook", given.ErrorHook}} {
		for _, name := range inOrder(u, kind.name, kind.hooks) {
			one := kind.hooks[name]
			place := u.placeOf("terraform", kind.name, name)
			moments := momentsOf(kind.name, one)
			if len(moments) == 0 || !c.isFixed(one, place, fmt.Sprintf("%s %q", kind.name, name)) || one.If == false {
				continue
			}
			picksErrors := func(pattern string) bool { return strings.Trim(pattern, ".*^$") != "" }
			if slices.ContainsFunc(one.OnErrors, picksErrors) {
				c.refuse(place, "error_hook %q: on_failure runs for every error; set on_errors to [\".*\"]", name)
			}
			if one.readsContext(u) {
				c.refuse(
					place,
					"%s %q reads TG_CTX_*; use TFGATE_STACK or TFGATE_DESTROY, or pass it an argument",
					kind.name,
					name,
				)
			}
			if slices.Contains(moments, "before_apply") {
				c.warn(
					place,
					"before_hook %q now runs after the plan; if it builds what the plan reads, move it to before_plan",
					name,
				)
			}
			if strings.Contains(fmt.Sprint(one.Execute, one.WorkingDir), c.dir) || one.runsInUnit() {
				c.warn(place, "%s %q has this checkout's own path in it", kind.name, name)
			}
			for _, moment := range moments {
				hooks[moment] = append(hooks[moment], one.command(u, moment))
			}
		}
	}
	for moment, commands := range hooks {
		u.set(commands, "hooks", moment)
	}
}

// momentsOf is empty for a hook of a command that tfgate never runs.
func momentsOf(kind string, h hook) (moments []string) {
	changes := hasAny(h.Commands, "apply", "destroy")
	switch {
	case kind == "error_hook":
	case hasAny(h.Commands, preparing...), kind == "before_hook" && hasAny(h.Commands, "plan"):
		moments = []string{"before_plan"}
	case kind == "before_hook" && changes:
		moments = []string{"before_apply"}
	case kind == "after_hook" && hasAny(h.Commands, "plan"):
		moments = []string{"after_plan"}
	}
	if kind == "after_hook" && changes {
		moments = append(moments, "after_apply")
	}
	if (kind == "error_hook" || kind == "after_hook" && h.RunOnError == true) &&
		(changes || hasAny(h.Commands, "plan")) {
		moments = append(moments, "on_failure")
	}
	return moments
}

// readsContext reports whether the command, or a script that it names, reads what only Terragrunt sets.
func (h hook) readsContext(u *unit) bool {
	return slices.ContainsFunc(h.Execute, func(word string) bool {
		script, _ := os.ReadFile(u.fileAt(word)) // most words are no file
		return strings.Contains(word+string(script), "TG_CTX_")
	})
}

func (h hook) runsInUnit() bool {
	return h.WorkingDir == "" && hasAny(h.Commands, "terragrunt-read-config", "init-from-module")
}

// command is a list of words, or a line where it needs a folder or a direction.
func (h hook) command(u *unit, moment string) any {
	var steps []string
	applies := hasAny(h.Commands, "apply")
	destroys := hasAny(h.Commands, "destroy")
	if moment != "before_apply" && moment != "after_apply" {
		applies = applies || hasAny(h.Commands, "plan")
	}
	switch {
	case hasAny(h.Commands, preparing...) || applies == destroys:
	case applies:
		steps = append(steps, `[ -z "$TFGATE_DESTROY" ] || exit 0`)
	default:
		steps = append(steps, `[ -n "$TFGATE_DESTROY" ] || exit 0`)
	}
	if h.runsInUnit() {
		steps = append(steps, "cd "+process.Quote(u.dir))
	} else if h.WorkingDir != "" {
		steps = append(steps, "cd "+process.Quote(h.WorkingDir))
	}
	var words []any
	var quoted []string
	for _, word := range h.Execute {
		words = append(words, word)
		quoted = append(quoted, process.Quote(word))
	}
	if steps == nil {
		return words
	}
	return strings.Join(append(steps, strings.Join(quoted, " ")), "; ")
}

// tfgate gives these itself, or they only change what is printed.
var idleFlag = regexp.MustCompile(
	`^(input|auto-approve|no-color|compact-warnings|out|detailed-exitcode|concise|reconfigure)$`,
)

func (c *conversion) addArguments(u *unit) {
	all := u.config.Terraform.ExtraArguments
	var files []any
	flags := map[string][]any{}
	for _, name := range inOrder(u, "extra_arguments", all) {
		given := all[name]
		place := u.placeOf("terraform", "extra_arguments", name)
		what := fmt.Sprintf("extra_arguments %q", name)
		if !hasAny(given.Commands, "init", "plan", "apply", "destroy") ||
			!c.isFixed([]any{given.Arguments, given.Required, given.Optional}, place, what) {
			continue
		}
		for _, variable := range slices.Sorted(maps.Keys(given.Env)) {
			u.set(c.carried(given.Env[variable], what), "env", variable)
			if input, isInput := strings.CutPrefix(variable, "TF_VAR_"); isInput {
				u.dropInput(input)
			}
		}
		for _, flag := range given.flags(u) {
			switch {
			case idleFlag.MatchString(flag.Name):
			case flag.Name == "lock-timeout":
				u.set(flag.Value, "lock_timeout")
			case flag.Name == "upgrade":
				u.set(flag.Value != "false", "provider_upgrade")
			case hasAny(given.Commands, "init") && !hasAny(given.Commands, "plan", "apply", "destroy"):
				flags["init"] = append(flags["init"], flag.String())
			case !hasAny(given.Commands, "apply") && flag.Name != "parallelism" && flag.Name != "lock":
				c.refuse(
					place,
					"%s gives -%s to %s and not to apply, and tfgate applies the plan that it shows; give it to all",
					what,
					flag.Name,
					strings.Join(given.Commands, ", "),
				)
			case !hasAny(given.Commands, "apply"):
			case flag.Name == "var-file" && u.fileAt(flag.Value) == "":
				c.refuse(place, "%s: there is no file %s in the unit or beside its module", what, flag.Value)
			case flag.Name == "var-file":
				files = append(files, c.relative(u.fileAt(flag.Value)))
			default:
				if variable, _, _ := strings.Cut(flag.Value, "="); flag.Name == "var" {
					u.dropInput(variable)
				}
				flags["plan"] = append(flags["plan"], flag.String())
			}
		}
	}
	for command, list := range flags {
		u.set(list, "extra_args", command)
	}
	if files != nil {
		u.set(files, "variables_files")
	}
}

// flags gives the arguments, and then the files of variables, as Terragrunt does.
func (e extraArguments) flags(u *unit) []terraform.Flag {
	flags := terraform.ParseFlags(e.Arguments)
	optional := slices.DeleteFunc(slices.Clone(e.Optional), func(path string) bool { return u.fileAt(path) == "" })
	for _, path := range slices.Concat(e.Required, optional) {
		flags = append(flags, terraform.ParseFlags([]string{"-var-file=" + path})...)
	}
	return flags
}

// fileAt finds a file that Terraform is given, in its folder of the unit's files and the module's. It may be empty.
func (u *unit) fileAt(path string) string {
	for _, dir := range u.folders() {
		if tree.IsFile(tree.From(dir, path)) {
			return tree.From(dir, path)
		}
	}
	return ""
}

// dropInput removes one that something stronger sets.
func (u *unit) dropInput(name string) {
	variables, _ := u.settings["optional_variables"].(map[string]any)
	delete(variables, name)
	delete(u.wired, name)
}
