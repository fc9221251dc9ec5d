package stack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

const planAgain = "plan again, and approve the new plan"

// binding holds a saved plan against the task. Terraform applies one to the backend that it embeds, with the credentials,
// variables and targets that it embeds, whatever the task says. Each error is the rest of a sentence about the file.
type binding struct {
	*Connection
	planned *Planned
	// terms is nil for a plan that was saved without them.
	terms *bundle.Terms
}

func (b binding) bind() error {
	archive := b.planned.archive
	if archive == nil && b.terms == nil {
		b.Warnf(
			"%s is encrypted, remote or in an unknown format, and tfgate did not save it, so its backend, credentials "+
				"and workspace, and whether it was made to destroy, were not checked against the task",
			b.planned.File,
		)
		return nil
	}
	if archive == nil {
		archive = &planfile.Archive{
			Backend: b.terms.Backend, Workspace: b.terms.Workspace, Destroy: b.terms.Destroy,
			Targets: b.terms.Targets, Replace: b.terms.Replace,
		}
	}
	b.Secrets.AddCredentials(archive.Backend.Config)
	if archive.Workspace != b.workspace.name && archive.Workspace != b.workspace.fixed {
		return fmt.Errorf(
			"was made for workspace %q, not %q; plan again with workspace: %s",
			archive.Workspace,
			b.workspace.name,
			b.workspace.name,
		)
	}
	if err := b.bindBackend(archive); err != nil {
		return err
	}
	if b.planned.archive != nil {
		if err := b.checkVariables(archive); err != nil {
			return err
		}
	}
	if err := b.checkFlags(archive); err != nil {
		return err
	}
	if archive.Destroy && !b.config.Destroy {
		return errors.New("was made to destroy; apply it with state: absent")
	}
	return nil
}

// bindShown serves an encrypted plan, whose variables only `show` gives.
func (b binding) bindShown() error {
	if b.planned.archive != nil || b.workspace.onServer {
		return nil
	}
	shown := &planfile.Archive{Variables: map[string]cty.Value{}}
	for name, variable := range gjson.Get(b.planned.shown, "variables").ForEach {
		var typed ctyjson.SimpleJSONValue
		if err := typed.UnmarshalJSON([]byte(cmp.Or(variable.Get("value").Raw, "null"))); err != nil {
			return fmt.Errorf("has a variable %q that cannot be read", name)
		}
		shown.Variables[name.String()] = typed.Value
	}
	b.variables.learnSecrets(recordedValues(shown))
	if b.terms != nil && b.terms.Start != nil {
		b.planned.Stored = terraform.State{
			Lineage: b.terms.Start.Lineage, Serial: b.terms.Start.Serial,
			Resources: b.planned.Existing, Outputs: len(b.planned.Present),
		}
	}
	return b.checkVariables(shown)
}

func (b binding) bindBackend(archive *planfile.Archive) error {
	ours, err := b.recordedBackend()
	if err != nil {
		return err
	}
	if archive.Backend.Type != ours.Type {
		return fmt.Errorf("was made for the %s backend, not %s; %s", archive.Backend.Type, ours.Type, planAgain)
	}
	keys := differingSettings(secret.Public(archive.Backend.Config), secret.Public(ours.Config))
	// The apply takes the lock that is wanted now.
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == terraform.LockFileSetting })
	if len(keys) > 0 {
		return fmt.Errorf("was made for another backend: its %s differs; %s", strings.Join(keys, " and "), planAgain)
	}
	// The plan's credentials may only read, or may have expired. Terraform would create resources, and then lose their state.
	if b.planned.archive != nil && len(differingSettings(archive.Backend.Config, ours.Config)) > 0 {
		b.planned.content, err = planfile.WithBackend(b.planned.content, ours.Backend, archive.Workspace)
	}
	return err
}

func differingSettings(one, other map[string]any) (keys []string) {
	all := map[string]any{}
	maps.Copy(all, one)
	maps.Copy(all, other)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if !reflect.DeepEqual(one[key], other[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (b binding) checkVariables(archive *planfile.Archive) error {
	if err := refuseStubs(recordedValues(archive)); err != nil {
		return fmt.Errorf("cannot be applied: its %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(b.variables.given)) {
		variable, declared := b.module.Variables[name]
		recorded, isRecorded := archive.Variables[name]
		if declared && !variable.Ephemeral && (!isRecorded || !variable.Same(b.variables.given[name], recorded)) {
			return fmt.Errorf(
				"was made with another value of variable %q; give the planned value, or %s",
				name,
				planAgain,
			)
		}
	}
	return nil
}

// checkFlags refuses what the task asks of a plan, if this one was made without it.
func (b binding) checkFlags(archive *planfile.Archive) error {
	asked := b.flags.asked()
	for _, flag := range b.flags.forPlan {
		switch flag.Name {
		case "target", "replace", "var", "var-file", "refresh":
		default:
			return fmt.Errorf(
				"would be applied without regard to the flag %s; give that to the plan alone",
				terraform.Flag{Name: flag.Name},
			)
		}
	}
	for _, target := range archive.Targets {
		if len(asked["target"]) > 0 && !slices.Contains(asked["target"], target) {
			return fmt.Errorf("was made for the target %s, which the task does not name; %s", target, planAgain)
		}
	}
	if len(asked["target"]) > 0 && len(archive.Targets) == 0 {
		return fmt.Errorf(
			"was made with no targets, so it would be applied whole; leave the task's targets out, or %s",
			planAgain,
		)
	}
	for _, address := range asked["replace"] {
		if !slices.Contains(archive.Replace, address) {
			return fmt.Errorf("was not made to replace %s; %s", address, planAgain)
		}
	}
	return nil
}
