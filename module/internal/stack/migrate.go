package stack

import (
	"context"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/engine"
)

// migrate moves the state to the changed backend. Terraform's own -force-copy would overwrite what is there.
func (s *Stack) migrate(ctx context.Context) error {
	if s.module.Backend == "" && s.config.DryRun {
		return fmt.Errorf("a dry run cannot preview moving the state of %s to this disk without a block; "+
			`add terraform { backend "local" {} }`, s.config.Dir)
	}
	// Moving an empty state copies nothing, and leaves a Terraform that can read the destination.
	destination, err := s.newStandIn(s.emptyBackend())
	if err != nil {
		return err
	}
	if err := s.runInit(ctx, destination.terraform, "-force-copy"); err != nil {
		return err
	}
	workspaces, err := destination.terraform.With("TF_WORKSPACE="+s.initWorkspace()).Workspaces(ctx, s.inputs.earlyFlags...)
	if engine.Says(err, "workspaces not supported") {
		workspaces, err = []string{defaultWorkspace}, nil
	}
	if err != nil {
		return err
	}
	for _, workspace := range workspaces {
		state, err := s.pullState(ctx, destination.terraform.With("TF_WORKSPACE="+workspace))
		if err != nil {
			return err
		}
		if !state.Empty() {
			return fmt.Errorf("the new backend already has state, in workspace %q, so nothing was moved; "+
				"choose an empty destination, or use that state as it is with init_reconfigure", workspace)
		}
	}
	if s.config.DryRun {
		return s.previewMigration(destination)
	}
	s.Progress("Moving the state to the new backend")
	s.migrated = true
	return s.runInit(ctx, s.terraform, "-force-copy")
}

// previewMigration plans against the state where it still is.
func (s *Stack) previewMigration(destination *standIn) error {
	source, err := s.backend()
	if err != nil {
		return err
	}
	next, err := readBackend(destination.dataDir)
	if err != nil {
		return err
	}
	source.Hash = next.Hash
	if s.standIn, err = s.newStandIn(source); err != nil {
		return err
	}
	s.migrated = true
	s.Warn("a real run would first move the state to the new backend; this plan was made against the old one")
	return nil
}

// Migrated reports whether the state was moved to another backend or, in a dry run, would be.
func (s *Stack) Migrated() bool { return s.migrated }
