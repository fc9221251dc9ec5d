package rollout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Deployed is what a stack's state holds.
type Deployed struct {
	*deployment.Definition
	Outputs   plan.Outputs
	Instances []inventory.Instance
	// declared names the configuration's outputs, and null those that are known to have been applied as null.
	declared, null []string
}

// ErrNotApplied is in the answer for an output that is declared, and not in the state.
var ErrNotApplied = errors.New("apply the stack first")

// Output gives the part of an output that a reference leads to.
func (d Deployed) Output(wanted deployment.Reference) (plan.Output, error) {
	output, exists := d.Outputs[wanted.Output]
	switch {
	case exists, slices.Contains(d.null, wanted.Output):
	case slices.Contains(d.declared, wanted.Output):
		return output, fmt.Errorf("the state of %s has no output %s; %w", d.ID, wanted.Output, ErrNotApplied)
	default:
		return output, fmt.Errorf("%s has no output %q%s", d.ID, wanted.Output, suggest.Hint(wanted.Output, d.declared))
	}
	var found bool
	if output.Value, found = follow(output.Value, wanted.Path); !found {
		return output, fmt.Errorf("output %s of %s has no part %q", wanted.Output, d.ID, wanted.Path)
	}
	return output, nil
}

// ReadStates reads the selected stacks' states. One that should be there and is not is a failure.
func (r *Rollout) ReadStates(ctx context.Context) (deployed []Deployed, err error) {
	err = r.schedule(ctx, unordered, func(u *unit) error {
		state, err := r.pull(ctx, u)
		if err == nil && state.Empty() {
			err = r.explainEmptyState(u, state)
		}
		if entry := r.history.entries[u.ID]; err == nil && entry.Lineage != "" && state.Lineage == "" && !u.Settings.Reconfigure {
			err = inDoubt("there is no state in %s, and the ledger says that there was one; put it back, or apply the stack", u.result.Address)
		}
		u.instances = inventory.Instances(state.Content, inventory.IsHostOrGroup)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, u := range r.units {
		if r.guardPassedSecrets(u); !u.selected || u.result.Status() == Skipped {
			continue
		}
		for i, instance := range u.instances {
			u.instances[i].Attributes, _ = r.passed.RedactValue(instance.Attributes).(map[string]any)
		}
		deployed = append(deployed, Deployed{u.Definition, u.result.Outputs, u.instances, u.module.Outputs, r.history.entries[u.ID].NullOutputs})
	}
	return deployed, nil
}

// pull reads a stack's state and takes its outputs, with no provider wherever its settings alone lead to the state.
func (r *Rollout) pull(ctx context.Context, u *unit) (state terraform.State, err error) {
	if r.isReachedBySettings(u) {
		state, err = r.reader.Read(ctx, u.config, u.backend.forReading())
		// A bucket that is yet to be made holds no state.
		if terraform.Is(err, terraform.BucketMissing) && (u.Bootstrap || r.followsBootstrap(u)) {
			err = nil
		}
		if err != nil {
			return state, err
		}
		if !state.Sealed {
			return state, u.takeState(state)
		}
	}
	err = r.read(ctx, u, func(c *stack.Connection) (err error) {
		state, err = u.readState(ctx, c)
		return err
	})
	return state, err
}

func (r *Rollout) followsBootstrap(u *unit) bool {
	return slices.ContainsFunc(u.After, func(id string) bool { return r.byID[id].Bootstrap })
}

// isReachedBySettings is false where reading the state takes the stack's own configuration or files, or a search.
func (r *Rollout) isReachedBySettings(u *unit) bool {
	if former, err := r.formerOrigin(u); former != nil || err != nil {
		return false
	}
	if u.Bootstrap && readLocalState(u.bootstrapState()).Content != nil {
		return false
	}
	if u.backend.kind == local {
		return u.backend.address.Name != ""
	}
	namesFile := false
	jsonvalue.MapLeaves([]any{u.backend.all, envValues(u.Env)}, func(leaf any) any {
		text, _ := leaf.(string)
		namesFile = namesFile || text != "" && !filepath.IsAbs(text) && isFile(filepath.Join(u.sources.Home(), text))
		return nil
	})
	onServer := u.backend.kind == "remote" || u.backend.kind == "cloud"
	return !namesFile && !onServer && !u.module.BackendIsComputed && !u.module.HasEncryption
}

func envValues(entries []string) (values []any) {
	for _, entry := range entries {
		_, value, _ := strings.Cut(entry, "=")
		values = append(values, value)
	}
	return values
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
