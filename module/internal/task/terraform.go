package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

type terraformOptions struct {
	ProjectPath          string            `json:"project_path"`
	State                string            `json:"state"`
	Destroy              bool              `json:"destroy"`
	BinaryPath           string            `json:"binary_path"`
	DataDir              string            `json:"data_dir"`
	Workspace            string            `json:"workspace"`
	PurgeWorkspace       bool              `json:"purge_workspace"`
	PlanFile             string            `json:"plan_file"`
	PlanDigest           *string           `json:"plan_digest"`
	StateFile            string            `json:"state_file"`
	Variables            map[string]any    `json:"variables"`
	VariablesFiles       []string          `json:"variables_files"`
	BackendConfig        map[string]any    `json:"backend_config"`
	BackendConfigFiles   []string          `json:"backend_config_files"`
	InitReconfigure      bool              `json:"init_reconfigure"`
	InitMigrateState     bool              `json:"init_migrate_state"`
	ProviderUpgrade      bool              `json:"provider_upgrade"`
	PluginPaths          []string          `json:"plugin_paths"`
	Targets              []string          `json:"targets"`
	Replace              []string          `json:"replace"`
	Refresh              bool              `json:"refresh"`
	Lock                 bool              `json:"lock"`
	LockTimeout          int               `json:"lock_timeout"`
	Parallelism          *int              `json:"parallelism"`
	CheckDestroy         bool              `json:"check_destroy"`
	Forbid               []plan.Rule       `json:"forbid"`
	Timeouts             map[string]string `json:"timeouts"`
	ExtraArgs            stack.ExtraArgs   `json:"extra_args"`
	NoColor              bool              `json:"no_color"`
	OutputStubs          map[string]any    `json:"output_stubs"`
	HideSensitiveOutputs bool              `json:"hide_sensitive_outputs"`
	StructuredDiff       bool              `json:"structured_diff"`
}

func terraform(ctx context.Context, call *ansible.Call) (ansible.Result, error) {
	var options terraformOptions
	if err := call.Options(&options); err != nil {
		return nil, err
	}
	config, err := options.config(call.CheckMode)
	if err != nil {
		return nil, err
	}
	pipeline, err := claimApproval(call, options.State)
	if err != nil {
		return nil, err
	}
	if pipeline != nil {
		config.Transient, options.PlanFile, options.PlanDigest = pipeline.Workspace, pipeline.plans(), pipeline.wanted()
	}
	s, err := stack.Open(ctx, config, observer(call))
	if err != nil {
		return nil, err
	}
	defer s.Close()

	outcome, err := options.carryOut(ctx, s, call.CheckMode)
	if err == nil && options.State == absent && options.PurgeWorkspace {
		var purged bool
		purged, err = s.PurgeWorkspace(ctx)
		outcome.Changed = outcome.Changed || purged
	}
	outcome.Changed = outcome.Changed || s.Migrated()
	result := options.result(call, s, outcome, err != nil)
	if pipeline != nil && err == nil {
		summary := outcome.Plan.Summary(call.Secrets)
		err = pipeline.publish(approvalResult{
			Changed: outcome.Changed, Destroy: config.Destroy, Counts: summary.Counts(), Digest: outcome.Plan.Digest,
			Summary: call.Secrets.Redact(fmt.Sprint(result["summary"])),
		}, []report.Section{{Plan: summary}})
	}
	return result, err
}

func (o terraformOptions) validate() error {
	switch {
	case o.InitReconfigure && o.InitMigrateState:
		return errors.New(`options "init_reconfigure" and "init_migrate_state" exclude each other`)
	case o.LockTimeout < 0:
		return errors.New(`option "lock_timeout" cannot be negative`)
	case o.Parallelism != nil && *o.Parallelism < 1:
		return errors.New(`option "parallelism" must be at least 1`)
	}
	for i, rule := range o.Forbid {
		if err := rule.Validate(); err != nil {
			return fmt.Errorf(`option "forbid[%d]": %w`, i, err)
		}
	}
	return checkPlanOptions(o.State, o.Destroy, "plan_file", o.PlanFile, o.PlanDigest)
}

func (o terraformOptions) config(checkMode bool) (stack.Config, error) {
	timeouts, err := parseTimeouts(o.Timeouts)
	return stack.Config{
		Dir: o.ProjectPath, Binary: o.BinaryPath, DataDir: o.DataDir, Workspace: o.Workspace, StateFile: o.StateFile,
		Variables: o.Variables, VariableFiles: o.VariablesFiles,
		Init: stack.InitConfig{
			BackendConfig: o.BackendConfig, BackendFiles: o.BackendConfigFiles, PluginDirs: o.PluginPaths,
			Reconfigure: o.InitReconfigure, Migrate: o.InitMigrateState, Upgrade: o.ProviderUpgrade,
		},
		Gate:     plan.Gate{CheckDestroy: o.CheckDestroy, Forbid: o.Forbid},
		Timeouts: timeouts, ExtraArgs: o.ExtraArgs, Targets: o.Targets, Replace: o.Replace,
		SkipRefresh: !o.Refresh, SkipLock: !o.Lock, LockTimeout: o.LockTimeout, Parallelism: orZero(o.Parallelism), Color: !o.NoColor,
		Destroy: o.Destroy || o.State == absent, DryRun: checkMode,
	}, errors.Join(err, o.validate())
}

func (o terraformOptions) carryOut(ctx context.Context, s *stack.Stack, checkMode bool) (stack.Outcome, error) {
	if o.PlanFile == "" {
		return s.Converge(ctx)
	}
	_, err := os.Lstat(s.Path(o.PlanFile))
	if o.State == planned || checkMode && o.PlanDigest == nil && errors.Is(err, fs.ErrNotExist) {
		outcome, err := s.Preview(ctx)
		if err != nil {
			return outcome, err
		}
		return outcome, s.Save(outcome.Plan, o.PlanFile)
	}
	saved, err := s.Load(ctx, o.PlanFile, orZero(o.PlanDigest))
	if err != nil {
		return stack.Outcome{Plan: saved}, err
	}
	return s.ApplySaved(ctx, saved)
}

func (o terraformOptions) result(call *ansible.Call, s *stack.Stack, outcome stack.Outcome, failed bool) ansible.Result {
	outputs := visibleOutputs(outcome.Outputs, o.OutputStubs, o.HideSensitiveOutputs, failed)
	for _, name := range slices.Sorted(maps.Keys(o.OutputStubs)) {
		if declared := s.DeclaredOutputs(); !slices.Contains(declared, name) {
			call.Warn(fmt.Sprintf("output_stubs names %q, which is no output%s", name, suggest.Hint(name, declared)))
		}
	}
	result := ansible.Result{
		"changed": outcome.Changed, "state": o.State, "workspace": s.Workspace(),
		"outputs": outputs, "stubbed_outputs": outputs.Stubbed(),
		"stdout": outcome.Run.Stdout, "stderr": outcome.Run.Stderr, "command": outcome.Run.Command,
		"applied": append([]engine.Operation{}, outcome.Done...),
	}
	if outcome.Plan == nil {
		return result
	}
	summary := outcome.Plan.Summary(call.Secrets)
	diff := map[string]any{}
	if outcome.Plan.HasChanges {
		diff["prepared"] = summary.Text
	}
	if o.StructuredDiff {
		diff["before"], diff["after"] = outcome.Plan.Diff(call.Secrets)
	}
	result["plan"], result["diff"] = summary, diff
	if !failed {
		result["summary"] = report.Summary(summary, outputs, !call.CheckMode && o.State != planned)
	}
	return result
}
