package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/plugincache"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Settings is what a task's options and a deployment file say with the same words. Both are decoded into it.
type Settings struct {
	plan.Gate
	Policies      []string `json:"policies"`
	Workspace     string   `json:"workspace"`
	VariableFiles []string `json:"variables_files"`
	Timeouts      Timeouts `json:"timeouts"`
	LockTimeout   Duration `json:"lock_timeout"`

	Reconfigure bool   `json:"init_reconfigure"`
	Migrate     bool   `json:"init_migrate_state"`
	Upgrade     bool   `json:"provider_upgrade"`
	LockFile    string `json:"lockfile"`
	Retry       Retry  `json:"retry"`

	Targets     []string  `json:"targets"`
	Replace     []string  `json:"replace"`
	Parallelism *int      `json:"parallelism"`
	ExtraArgs   ExtraArgs `json:"extra_args"`
	// These are on unless they are set to false.
	Refresh *bool `json:"refresh"`
	Lock    *bool `json:"lock"`
}

// ReadOnly is the value of LockFile that keeps init from changing it.
const ReadOnly = "readonly"

// Validate refuses what the types alone let through.
func (s Settings) Validate() error {
	switch {
	case s.Parallelism != nil && *s.Parallelism < 1:
		return errors.New(`option "parallelism" must be at least 1`)
	case s.LockFile == ReadOnly && s.Upgrade:
		return errors.New("provider_upgrade would change the lock file, which is readonly")
	}
	return s.Retry.Validate()
}

// Timeouts bounds each phase. Zero means no bound.
type Timeouts struct{ Init, Plan, Apply, Destroy Duration }

// ForApply gives the phase of an apply in this direction, and its limit.
func (t Timeouts) ForApply(destroy bool) (phase string, limit time.Duration) {
	if destroy && t.Destroy.Duration > 0 {
		return "destroy", t.Destroy.Duration
	}
	return "apply", t.Apply.Duration
}

// Duration is decoded from text such as "90s", or from a number of seconds.
type Duration struct{ time.Duration }

// UnmarshalJSON leaves the checking of signs and spellings to those who know the value's place.
func (d *Duration) UnmarshalJSON(encoded []byte) (err error) {
	var text string
	if json.Unmarshal(encoded, &text) != nil {
		text = string(encoded) + "s"
	}
	if text != "" {
		d.Duration, err = time.ParseDuration(text)
	}
	return err
}

// ExtraArgs holds further flags for each command.
type ExtraArgs struct{ Init, Plan, Apply []string }

// Config says which root module to run, and how. Relative paths start at Dir.
type Config struct {
	Settings
	Dir, Binary, DataDir, StateFile string
	// IsProgramGuessed says that the user has named no Binary.
	IsProgramGuessed bool
	// Label names the project in progress lines. By default that is Dir.
	Label string
	// ByHand is the start of a command line that runs Terraform in the project, if tfgate has one.
	ByHand string
	// Env is the whole environment. Terraform, every guard and the masking read this and no other.
	Env       process.Env
	Releases  *terraform.Releases
	Providers *plugincache.Knowledge
	// PlannedLockFile is that of the saved plan that is to be applied, which an encrypted plan does not show.
	PlannedLockFile []byte

	Variables map[string]any
	// VariablesAsText lets those count as TF_VAR_ would.
	VariablesAsText bool
	// ComplexVariables is community.general's option, by which that spells a boolean.
	ComplexVariables bool
	BackendConfig    map[string]any
	BackendFiles     []string
	PluginDirs       []string
	Color            bool

	// Destroy is the direction of every plan made or applied.
	Destroy bool
	// DryRun forbids every change that a later run could notice.
	DryRun bool
	// BuildFolder is a folder that will not last, such as a Jenkins workspace. State is refused there.
	BuildFolder string
	// RulesInModules, if it is set, finds further rules in the folder of downloaded modules.
	RulesInModules func(dir string) ([]plan.Rule, error)
	// RuleElsewhere, if it is set, says what the other stacks that share a rule make of it.
	RuleElsewhere func(plan.Rule) RuleUse
	// Generate holds the text of the files that the folder has only during a run, by name.
	Generate map[string]string
	// Furnishing is the zero one for a folder that tfgate has added nothing to.
	Furnishing Furnishing
}

// Furnishing is what tfgate has added to a stack's folder, and how Terraform is kept from minding that.
type Furnishing struct {
	// Variables holds the values of the generated files, which may be secrets.
	Variables map[string]any
	// HasBackend says that the backend block is a generated one.
	HasBackend bool
	// HasModules says that the data folder lists the modules already, and that init is to fetch none.
	HasModules bool
	// StrandedDir is where a state that could not be saved is kept. By default that is the folder itself.
	StrandedDir string
	// NestedDir is set if a program of the stack runs Terraform. It is a folder for the scripts that this takes.
	NestedDir string
	// MaySee, if it is set, reports whether the configuration would find a file that we put at a path.
	MaySee func(path string) bool
	// Each of these, if it is set, wraps one command. Init may be given another folder to run in.
	AroundInit              func(run func(dir string) error) error
	AroundPlan, AroundApply func(run func() error) error
}

// Observer hears of a run, and learns its secrets.
type Observer struct {
	Secrets  *secret.Set
	Progress func(line string)
	Warn     func(message string)
}

// Warnf is Warn with a format.
func (o Observer) Warnf(format string, args ...any) { o.Warn(fmt.Sprintf(format, args...)) }
