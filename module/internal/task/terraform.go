package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/approval"
	"github.com/tfgate/tfgate/module/internal/stack"
	tf "github.com/tfgate/tfgate/module/internal/terraform"
)

type terraformOptions struct {
	stack.Settings
	runOptions
	ProjectPath          string         `json:"project_path"`
	BinaryPath           string         `json:"binary_path"`
	DataDir              string         `json:"data_dir"`
	PurgeWorkspace       bool           `json:"purge_workspace"`
	PlanFile             string         `json:"plan_file"`
	StateFile            string         `json:"state_file"`
	Variables            map[string]any `json:"variables"`
	ComplexVars          bool           `json:"complex_vars"`
	BackendConfig        map[string]any `json:"backend_config"`
	BackendConfigFiles   []string       `json:"backend_config_files"`
	PluginPaths          []string       `json:"plugin_paths"`
	NoColor              bool           `json:"no_color"`
	OutputStubs          map[string]any `json:"output_stubs"`
	HideSensitiveOutputs bool           `json:"hide_sensitive_outputs"`
	StructuredDiff       bool           `json:"structured_diff"`
}

func terraform(ctx context.Context, r request) (ansible.Result, error) {
	var o terraformOptions
	if err := checkTimeouts(r); err != nil {
		return nil, err
	}
	if err := r.Options(&o); err != nil {
		return nil, err
	}
	saving, err := o.saving("plan_file", o.PlanFile, o.ProjectPath)
	err = cmp.Or(err, o.validate())
	if err != nil {
		return nil, err
	}
	project := app.Project{PurgeWorkspace: o.PurgeWorkspace, Config: stack.Config{
		Settings:      o.Settings,
		Dir:           o.ProjectPath,
		Binary:        o.BinaryPath,
		DataDir:       o.DataDir,
		StateFile:     o.StateFile,
		Variables:     o.Variables,
		BackendConfig: o.BackendConfig,
		BackendFiles:  o.BackendConfigFiles,
		PluginDirs:    o.PluginPaths,
		Color:         !o.NoColor,
		Destroy:       o.destroys(),
	}}
	project.ComplexVariables = o.ComplexVars
	project.StubbedOutputs = slices.Sorted(maps.Keys(o.OutputStubs))
	dir, err := filepath.Abs(o.ProjectPath)
	if err != nil {
		return nil, err
	}
	j := job{
		runOptions:  o.runOptions,
		target:      project,
		saving:      saving,
		dir:         dir,
		label:       filepath.Base(dir),
		distinction: []any{o.Workspace},
	}
	if o.Workspace != "" {
		j.label += ", " + o.Workspace
	}
	outcome, err := r.carryOut(ctx, j)
	if len(outcome.Stacks) == 0 {
		return nil, err
	}
	return o.result(r, r.nameOf(j), outcome, err != nil), err
}

func checkTimeouts(r request) error {
	var given struct {
		Timeouts map[string]string
		Retry    struct{ Delay string }
	}
	err := r.Options(&given)
	if _, invalid := time.ParseDuration(cmp.Or(given.Retry.Delay, "0")); invalid != nil {
		return fmt.Errorf(`option "retry.delay" must be a duration such as 30s, not %q`, given.Retry.Delay)
	}
	for _, phase := range slices.Sorted(maps.Keys(given.Timeouts)) {
		if limit, err := time.ParseDuration(given.Timeouts[phase]); err != nil || limit < 0 {
			return fmt.Errorf(
				`option "timeouts.%s" must be a duration such as 90s or 1h30m, not %q`,
				phase,
				given.Timeouts[phase],
			)
		}
	}
	return err
}

func (o terraformOptions) validate() error {
	switch {
	case o.Reconfigure && o.Migrate:
		return errors.New("parameters are mutually exclusive: init_reconfigure|init_migrate_state")
	case o.LockTimeout.Duration < 0:
		return errors.New(`option "lock_timeout" cannot be negative`)
	}
	for i, rule := range o.Forbid {
		if err := rule.Validate(); err != nil {
			return fmt.Errorf(`option "forbid[%d]": %w`, i, err)
		}
	}
	return o.Validate()
}

func (o terraformOptions) result(r request, name string, outcome approval.Outcome, failed bool) ansible.Result {
	ran := outcome.Stacks[0]
	row := r.app.Rows(outcome.Stacks)[0]
	row.Name = name
	row.Outputs = visibleOutputs(ran.Outputs, o.OutputStubs, o.HideSensitiveOutputs, failed)
	done := append([]tf.Operation{}, ran.Done...)
	result := ansible.Result{
		"changed":         ran.Changed,
		"state":           o.State,
		"workspace":       outcome.Workspace,
		"state_address":   ran.Address,
		"outputs":         row.Outputs,
		"stubbed_outputs": row.Outputs.Stubbed(),
		"applied":         done,
		"deferred":        []string{},
		"hosts":           newHosts(ran),
		"stdout":          ran.Run.Stdout,
		"stderr":          ran.Run.Stderr,
		"command":         ran.Run.Command,
	}
	if outcome.Deferred {
		result["deferred"] = []string{name}
	}
	if !failed {
		result["summary"] = row.Summary(ran.Applied)
		result["brief"] = row.Brief().Summary(ran.Applied)
	}
	if ran.Plan == nil {
		return result
	}
	diff := map[string]any{}
	if ran.Plan.HasChanges {
		diff["prepared"] = row.Text()
	}
	if o.StructuredDiff {
		diff["before"], diff["after"] = ran.Plan.Diff()
	}
	result["plan"] = row.Plan
	result["diff"] = diff
	result["drift"] = row.Plan.Drift
	return result
}
