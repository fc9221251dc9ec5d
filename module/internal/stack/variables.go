package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// variables is the values of a run. They reach Terraform in private files, never in its arguments.
type variables struct {
	project *project
	// given holds the variables that the task sets, directly or by a file.
	given map[string]any
	// sources holds every value that a variable has anywhere, the weakest source first.
	sources []map[string]any
	// ambient names the variables that the environment or an auto-loaded file sets.
	ambient []string
	// direct holds those of given that no file sets.
	direct map[string]any
	// inFlags holds those of the user's own flags.
	inFlags   []map[string]any
	planFlags []string
}

func readVariables(p *project) (*variables, error) {
	v, direct, err := collectVariables(p.config, p.module)
	if err != nil {
		return nil, err
	}
	v.project = p
	if err := v.checkOwnFiles(); err != nil {
		return nil, err
	}
	v.inFlags = p.learnFromFlags()
	maps.Copy(direct, p.config.Furnishing.Variables)
	v.planFlags, err = p.private.variableFlags("variables", direct)
	if err != nil {
		return nil, err
	}
	for _, file := range p.config.VariableFiles {
		v.planFlags = append(v.planFlags, "-var-file="+p.config.path(file))
	}
	v.learnSecrets()
	return v, nil
}

// checkOwnFiles refuses a slip that would leave a variable at its default. A file elsewhere may serve other projects too.
func (v *variables) checkOwnFiles() error {
	config := v.project.config
	unset := slices.DeleteFunc(slices.Collect(maps.Keys(v.project.module.Variables)), func(name string) bool {
		_, isGiven := v.given[name]
		return isGiven || slices.Contains(v.ambient, name)
	})
	for _, file := range config.VariableFiles {
		values, _ := tfconfig.ReadVariables(config.path(file)) // it was read before
		for _, name := range slices.Sorted(maps.Keys(values)) {
			_, isDeclared := v.project.module.Variables[name]
			if meant := suggest.Slip(name, unset); !isDeclared && meant != "" &&
				tree.Contains(config.Dir, config.path(file)) {
				return fmt.Errorf("%s sets the variable %q, which is not declared; did you mean %q?", file, name, meant)
			}
		}
	}
	return nil
}

// Values gives each of the module's variables the value that Terraform would.
func (c Config) Values(module *tfconfig.Module) (map[string]any, error) {
	v, _, err := collectVariables(c, module)
	if err != nil {
		return nil, err
	}
	values := v.values()
	maps.DeleteFunc(
		values,
		func(name string, _ any) bool { _, isDeclared := module.Variables[name]; return !isDeclared },
	)
	return values, nil
}

// collectVariables reads every source. direct holds the task's own values.
func collectVariables(config Config, module *tfconfig.Module) (v *variables, direct map[string]any, err error) {
	ambient, err := module.AmbientValues(config.Env)
	if err != nil {
		return nil, nil, err
	}
	if config.VariablesAsText {
		config.Variables = asFromEnvironment(module, config.Variables, ambient)
	}
	direct, err = accept(module, config.Variables)
	if err != nil {
		return nil, nil, err
	}
	v = &variables{given: maps.Clone(direct), direct: maps.Clone(direct)}
	v.sources = slices.Concat([]map[string]any{module.Defaults()}, ambient, []map[string]any{direct})
	for _, source := range ambient {
		v.ambient = slices.AppendSeq(v.ambient, maps.Keys(source))
	}
	for _, file := range config.VariableFiles {
		values, err := tfconfig.ReadVariables(config.path(file))
		if err != nil {
			return nil, nil, fmt.Errorf("reading a variables file: %w", err)
		}
		for name := range values {
			delete(v.direct, name)
		}
		maps.Copy(v.given, values)
		v.sources = append(v.sources, values)
	}
	return v, direct, nil
}

// asFromEnvironment gives what Terraform would make of the values in TF_VAR_, with JSON for all but a string.
func asFromEnvironment(module *tfconfig.Module, values map[string]any, stronger []map[string]any) map[string]any {
	read := map[string]any{}
	for name, value := range values {
		variable, isDeclared := module.Variables[name]
		setsIt := func(source map[string]any) bool {
			_, isSet := source[name]
			return isSet
		}
		isOverruled := slices.ContainsFunc(stronger, setsIt)
		if !isDeclared || isOverruled {
			continue
		}
		read[name] = value
		if parsed, isValid := variable.FromText(asText(value)); isValid && value != nil {
			read[name] = parsed
		}
	}
	return read
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	encoded, _ := json.Marshal(value) // a plain value always encodes
	return strings.ReplaceAll(strings.ReplaceAll(string(encoded), "$${", "${"), "${", "$${")
}

// AsEnvironment gives a TF_VAR_ entry for each value that env has none for.
func AsEnvironment(values map[string]any, env process.Env) (entries []string) {
	for name, value := range values {
		if _, isSet := env["TF_VAR_"+name]; !isSet && value != nil {
			entries = append(entries, "TF_VAR_"+name+"="+asText(value))
		}
	}
	return entries
}

func accept(module *tfconfig.Module, values map[string]any) (map[string]any, error) {
	accepted := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variable, declared := module.Variables[name]
		if !declared {
			hint := suggest.Hint(name, slices.Collect(maps.Keys(module.Variables)))
			return nil, fmt.Errorf("variable %q is not declared in %s%s", name, module.Dir, hint)
		}
		var err error
		accepted[name], err = variable.Accept(values[name])
		if err != nil {
			return nil, fmt.Errorf("variable %q: %w", name, err)
		}
	}
	return accepted, nil
}

// values gives each variable the value of its strongest source.
func (v *variables) values() map[string]any {
	values := map[string]any{}
	for _, source := range v.sources {
		maps.Copy(values, source)
	}
	return values
}

func (v *variables) earlyValues() map[string]any {
	if len(v.given) == 0 {
		return nil
	}
	early := v.project.module.EarlyVariables(v.project.config.DataDir)
	values := maps.Clone(v.given)
	maps.DeleteFunc(values, func(name string, _ any) bool { return !slices.Contains(early, name) })
	return values
}

// early gives the values for the commands other than plan and apply. The environment gets them all,
// since a module that is not fetched yet may need any. Those that are known to be needed go in a file too.
func (v *variables) early(ctx context.Context) (early terraform.EarlyVariables, err error) {
	early.Env = v.asEnvironment(v.given)
	early.Flags, err = v.project.private.variableFlags("early", v.earlyValues())
	if err != nil || early.Flags == nil {
		return early, err
	}
	early.Release, err = v.project.config.Release(ctx)
	if !early.Release.AtLeast("1.8.0") {
		early.Flags = nil
	}
	return early, err
}

func (v *variables) asEnvironment(values map[string]any) (entries []string) {
	// An environment is small, and shares its room with the arguments.
	room := 256 << 10
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variable, declared := v.project.module.Variables[name]
		if text, fits := variable.EnvironmentText(values[name]); declared && fits && len(text) < room {
			entries = append(entries, "TF_VAR_"+name+"="+text)
			room = room - len(text)
		}
	}
	return entries
}

// forApply passes again what the plan does not carry: ephemeral variables, and those of the backend.
func (v *variables) forApply(archive *planfile.Archive, release terraform.Release) (env, flags []string, err error) {
	values := v.earlyValues()
	if !release.TakesVariablesAtApply() {
		env = v.asEnvironment(values)
		values = nil
	}
	if values == nil {
		values = map[string]any{}
	}
	for name, variable := range v.project.module.Variables {
		value, isSet := v.given[name]
		if archive != nil && !variable.Ephemeral {
			recorded, isRecorded := archive.Variables[name]
			isSet = isRecorded
			if isSet {
				value = jsonvalue.Plain(recorded, nil)
			}
		}
		// OpenTofu reads the auto-loaded files again, and fails if the plan overrode one of their values.
		overridden := slices.Contains(v.ambient, name) && release.TakesVariablesAtApply()
		if isSet && (variable.Ephemeral || overridden) {
			values[name] = value
		}
	}
	flags, err = v.project.private.variableFlags("apply", values)
	return env, flags, err
}

// learnSecrets runs again after init, which may have fetched a module that declares more of them.
func (v *variables) learnSecrets(more ...map[string]any) {
	for _, path := range v.project.module.SecretPaths(v.project.config.DataDir) {
		for _, source := range slices.Concat(v.sources, v.inFlags, more) {
			var value any = source
			for _, key := range path {
				if entries, isMap := value.(map[string]any); isMap {
					value = entries[key]
				}
			}
			v.project.Secrets.Add(value)
		}
	}
}

func recordedValues(archive *planfile.Archive) map[string]any {
	recorded := map[string]any{}
	for name, value := range archive.Variables {
		recorded[name] = jsonvalue.Plain(value, nil)
	}
	return recorded
}

func textsIn(value any) (texts []string) {
	jsonvalue.MapLeaves(value, func(leaf any) any {
		if text, isText := leaf.(string); isText {
			texts = append(texts, text)
		}
		return nil
	})
	return texts
}

var notLetters = regexp.MustCompile(`[^a-z]+`)

// isMadeFromStub sees through the filters that change a text's case or its separators.
func isMadeFromStub(text string) bool {
	letters := func(text string) string { return notLetters.ReplaceAllString(strings.ToLower(text), "") }
	return strings.Contains(text, plan.StubText) ||
		len(text) < 4096 && strings.Contains(letters(text), letters(plan.StubText))
}

// refuseStubs keeps a made-up value out of every plan that could be applied.
func refuseStubs(values map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if slices.ContainsFunc(textsIn(values[name]), isMadeFromStub) {
			return fmt.Errorf("variable %q holds the stub %q, which must never reach state; "+
				"apply what it comes from first, and plan this afterwards", name, plan.StubText)
		}
	}
	return nil
}
