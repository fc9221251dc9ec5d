package stack

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// The `remote` backend and the `cloud` block may run Terraform on a server, which changes three things:
// the block names the workspaces, `remote` takes variables only from files in the project, and it saves no plan.

var (
	remoteWorkspaceMissing = []string{"No existing workspaces", "Currently selected workspace", "Invalid workspace selection"}
	cannotSavePlan         = []string{"Saving a generated plan is currently not supported"}
)

// Terraform reads such files in the order of their names, and the last one wins.
const remoteVariablesFile = "zz-tfgate.auto.tfvars.json"

func (s *Stack) isRemote() bool { return s.module.Backend == "remote" || s.module.Backend == "cloud" }

func (s *Stack) fixedRemoteWorkspace() (name string) {
	if !s.isRemote() {
		return ""
	}
	for _, settings := range []map[string]any{s.module.BackendSettings, s.inputs.backend} {
		for _, workspaces := range tfconfig.BlockContents(settings["workspaces"]) {
			name, _ = workspaces["name"].(string)
		}
	}
	return name
}

func (s *Stack) createRemoteWorkspace(ctx context.Context) error {
	if s.workspace == defaultWorkspace {
		return fmt.Errorf("the %s backend has no default workspace when it picks them by prefix or tags; set workspace", s.module.Backend)
	}
	if s.config.DryRun {
		return fmt.Errorf("workspace %q does not exist on the server, and a dry run does not create it; create it first", s.workspace)
	}
	args := slices.Concat([]string{"workspace", "new", "-no-color"}, s.inputs.earlyFlags, []string{s.workspace})
	_, err := s.inWorkspace().Run(ctx, nil, args...)
	return err
}

// planOnServer makes a plan of which we get only the text.
func (s *Stack) planOnServer(ctx context.Context) (*Planned, error) {
	// The file would reach the runs of other workspaces too.
	if err := filelock.Own(ctx, s.dataLock, s.sayWaiting); err != nil {
		return nil, err
	}
	path := s.Path(remoteVariablesFile)
	s.cleanups = append(s.cleanups, func() { _ = os.Remove(path) })
	if err := writeValues(path, s.inputs.given); err != nil {
		return nil, err
	}
	planned, err := s.runPlan(ctx)
	if err != nil {
		return nil, err
	}
	planned.Opaque = true
	if planned.HasChanges {
		s.Warn("the backend does not hand over its plans: the counts are missing, the outputs are the present ones, and an apply plans again")
	}
	planned.Outputs, err = s.readOutputs(ctx)
	return planned, err
}
