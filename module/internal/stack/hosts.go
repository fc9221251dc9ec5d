package stack

import (
	"context"
	"slices"

	"github.com/tfgate/tfgate/module/internal/inventory"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// NewHost is a machine that a run creates or replaces.
type NewHost struct {
	inventory.Instance
	Action string
}

func plannedHosts(planned *Planned) (hosts []NewHost) {
	for _, change := range planned.Changes {
		if action := change.Action(); inventory.IsMachine(change.Type) &&
			(action == plan.Create || action == plan.Replace) {
			host := NewHost{inventory.Instance{Address: change.Address, Type: change.Type}, action}
			_ = jsonvalue.Decode(change.After, &host.Attributes) // what is not known yet is absent
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// appliedHosts gives the machines that an apply has finished, as the state has them.
func (s *Stack) appliedHosts(ctx context.Context, planned *Planned, done []terraform.Operation) (hosts []NewHost) {
	hosts = slices.DeleteFunc(plannedHosts(planned), func(host NewHost) bool {
		return !slices.Contains(done, terraform.Operation{Address: host.Address, Action: plan.Create})
	})
	if len(hosts) == 0 {
		return nil
	}
	state, err := s.State(ctx)
	if err != nil {
		s.Warnf("the addresses of the new hosts cannot be read: %v", err)
	}
	for _, stored := range inventory.Instances(state.Content, inventory.IsMachine) {
		if i := slices.IndexFunc(hosts, func(host NewHost) bool { return host.Address == stored.Address }); i >= 0 {
			hosts[i].Instance = stored
		}
	}
	return hosts
}
