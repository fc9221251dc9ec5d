package task

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/extravars"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// These hold Ansible's variables to what our roles and playbooks take.

// checkRoleVariables refuses a slip for the role's variable of an option.
// Any other name that starts as the role's do may be another role's.
func (r request) checkRoleVariables(spec ansible.Spec) error {
	options := slices.Sorted(maps.Keys(spec))
	for _, name := range r.RoleVariables {
		option, isOfRole := strings.CutPrefix(name, r.Module+"_")
		meant := suggest.Slip(option, options)
		if isOfRole && meant != "" && meant != option && !slices.Contains(r.RoleVariables, r.Module+"_"+meant) {
			return fmt.Errorf("the role has no variable %s; did you mean %s_%s?", name, r.Module, meant)
		}
	}
	return nil
}

// checkRoleState refuses a role's own state that would apply where the run is to plan or to destroy.
func (r request) checkRoleState() error {
	own := r.Given("state")
	if r.RunState != planned && r.RunState != absent || own == r.RunState || own == planned {
		return nil
	}
	return fmt.Errorf(
		"tf_state is %s, and the role's own %s_state is %v, which would win; remove one",
		r.RunState,
		r.Module,
		own,
	)
}

func unusedVariables(_ context.Context, r request) (ansible.Result, error) {
	var o struct {
		extravars.Reader
		Values map[string]any
		// Arguments holds the values of --extra-vars, if no other playbook runs. Meant names further such variables.
		Arguments, Meant []string
	}
	err := r.Options(&o)
	given := extravars.Given{Values: o.Values, Meant: append(extravars.OnCommandLine(o.Arguments).Meant, o.Meant...)}
	return ansible.Result{"complaints": append([]string{}, given.Unused(o.Reader)...)}, err
}
