package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/hook"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A hook's commands are surveyed as a provisioner's are. So a round covers the scripts that they name, and they have
// the folder alone.

func commandsOf(d *deployment.Definition) (commands []tfconfig.Command) {
	for _, moment := range slices.Sorted(maps.Keys(d.Hooks)) {
		for _, command := range d.Hooks[moment] {
			commands = append(commands, tfconfig.Command{Lines: []string{string(command)}})
		}
	}
	return commands
}

func (n *node) hasHooksAroundPlan() bool {
	return len(n.Hooks[deployment.BeforePlan])+len(n.Hooks[deployment.AfterPlan]) > 0
}

// additionsDigest covers the hooks and the generated files. It is empty if there are none.
func additionsDigest(d *deployment.Definition) string {
	if len(d.Hooks)+len(d.Generate) == 0 {
		return ""
	}
	return digest.OfValues(d.Hooks, d.Generate)
}

// runHooks serves a stack that is open.
func runHooks(ctx context.Context, n *node, s session, moment deployment.Moment) error {
	if len(n.Hooks[moment]) == 0 {
		return nil
	}
	var file, variable string
	var err error
	switch moment {
	case deployment.AfterPlan, deployment.BeforeApply:
		variable = "TFGATE_PLAN_JSON="
		file, err = s.PlanJSONFile(ctx, n.result.Plan)
	case deployment.AfterApply:
		variable = "TFGATE_OUTPUTS_JSON="
		file, err = s.OutputsJSONFile(n.result.Outputs)
	}
	if err != nil {
		return err
	}
	shell := s.Shell()
	if variable != "" {
		shell = shell.With(variable + file)
	}
	if s.set.RunsTerraform {
		if err := openToScripts(ctx, s); err != nil {
			return err
		}
	}
	return runCommands(ctx, n, s.visit, shell, moment)
}

func runCommands(ctx context.Context, n *node, v *visit, shell process.Program, moment deployment.Moment) error {
	// An earlier apply of the round, or a person, may have edited a script since it was verified.
	if n.saved != nil && !n.saved.IsReleased() {
		if err := checkCover(ctx, n, n.saved.Cover.OfScripts()); err != nil {
			return err
		}
	}
	phase, limit := limitOf(n, moment)
	ctx, cancel := process.WithTimeout(ctx, phase, limit)
	defer cancel()
	shell = shell.With("TFGATE_STACK="+n.ID, "TFGATE_ENVIRONMENT="+n.Environment, "TFGATE_DESTROY=")
	if n.destroys() {
		shell = shell.With("TFGATE_DESTROY=true")
	}
	if n.VariablesAsText {
		shell = shell.With(stack.AsEnvironment(v.config.Variables, shell.Env)...)
	}
	run := func() error {
		for _, command := range n.Hooks[moment] {
			n.Progress("Running the hook " + string(moment))
			if err := hook.Run(ctx, shell, string(command), n.Progress); err != nil {
				return fmt.Errorf("the hook %s: %w", moment, err)
			}
		}
		return nil
	}
	// One that packs the folder is to find none of our files there.
	if v.set.RunsTerraform || !v.turn.IsAlone() {
		return run()
	}
	return v.turn.Unseen(run)
}

func limitOf(n *node, moment deployment.Moment) (phase string, limit time.Duration) {
	if moment == deployment.BeforePlan || moment == deployment.AfterPlan {
		return "plan", n.Settings.Timeouts.Plan.Duration
	}
	return n.Settings.Timeouts.ForApply(n.destroys())
}

// runUnopened needs no init, unless a command runs Terraform.
func runUnopened(ctx context.Context, n *node, v *visit, moment deployment.Moment) error {
	if !v.set.RunsTerraform {
		stack.LearnSecrets(ctx, v.config, n.Observer)
		return runCommands(ctx, n, v, process.Program{Dir: v.config.Dir, Env: v.config.Env}, moment)
	}
	s, err := stack.Open(ctx, v.config, n.Observer)
	if err != nil {
		return err
	}
	defer s.Close()
	err = runHooks(ctx, n, session{s, v}, moment)
	// It leads to a private file, which is about to go.
	return errors.Join(err, tree.Remove(filepath.Join(v.config.Dir, tfconfig.VariablesFile)))
}

// build runs before_plan, and notes the files that it writes. It comes before Terraform reads anything in the folder.
func build(ctx context.Context, n *node, v *visit) error {
	if len(n.Hooks[deployment.BeforePlan]) == 0 {
		return nil
	}
	before, err := stampsOfCovered(ctx, n, v.surveyed)
	if err != nil {
		return err
	}
	if err := runUnopened(ctx, n, v, deployment.BeforePlan); err != nil {
		return err
	}
	v.surveyed, err = n.folder.survey(ctx, v.config)
	if err != nil {
		return err
	}
	after, err := stampsOfCovered(ctx, n, v.surveyed)
	for name, stamp := range after {
		if stamp != before[name] && stamp.Mode.IsRegular() && !slices.Contains(n.built, name) {
			n.built = append(n.built, name)
		}
	}
	slices.Sort(n.built)
	return err
}

func stampsOfCovered(ctx context.Context, n *node, found surveyed) (map[string]tree.Stamp, error) {
	cover, err := n.files().Cover(ctx, found.set, nil)
	stamps := map[string]tree.Stamp{}
	for _, name := range cover.Paths() {
		path := tree.From(found.set.Dir, name)
		if info, err := os.Stat(path); err == nil {
			stamps[name] = tree.StampOf(path, info)
		}
	}
	return stamps, err
}

// afterFailure runs on_failure. Its own failure must not hide the stack's.
func afterFailure(ctx context.Context, n *node) {
	if len(n.Hooks[deployment.OnFailure]) == 0 || n.run.dryRun() || ctx.Err() != nil {
		return
	}
	at := n.tracked.Current()
	at.Config.Variables = withInputs(at.Config.Variables, n.inputs)
	err := n.folder.hold(ctx, at, toPlan, func(v *visit) error {
		if err := v.beforeApply(ctx); err != nil {
			return err
		}
		return runUnopened(ctx, n, v, deployment.OnFailure)
	})
	if err != nil {
		n.Warn(err.Error())
	}
}

// reasonToApplyAnyway says why even an empty plan is applied, if it is.
func reasonToApplyAnyway(n *node) string {
	switch {
	case n.tracked == nil || n.Retired:
		return ""
	case n.AlwaysApply:
		return "it has always_apply"
	case n.tracked.Entry().OwesHook && len(n.Hooks[deployment.AfterApply]) > 0 && !n.destroys():
		return "its hook after_apply has yet to succeed"
	}
	return ""
}

// owesHook is what the ledger is to say of that hook after this run.
func owesHook(n *node) bool {
	mayOwe := n.hasApplied || n.tracked.Entry().OwesHook
	return mayOwe && !n.hasRunAfterApply && len(n.Hooks[deployment.AfterApply]) > 0 && !n.destroys()
}
