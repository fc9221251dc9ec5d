package rollout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// A bootstrap stack makes the bucket that holds its own state. It starts on a local file, which is pushed into the bucket
// and then renamed. Each run reads where it stands from those two places, so an interrupt at any point loses nothing.

// Any other failure to reach the backend must stop the run: the state may well be there.
var bucketMissing = []string{"NoSuchBucket", "bucket does not exist", "bucket doesn't exist", "ContainerNotFound"}

func (u *unit) bootstrapState() string { return filepath.Join(u.Backend.LocalDir, "bootstrap.tfstate") }

func (r *Rollout) openBootstrap(ctx context.Context, u *unit, config stack.Config) (*stack.Stack, error) {
	if u.backend.kind == local {
		return r.open(ctx, u, config)
	}
	s, state, err := r.openInBackend(ctx, u, config)
	switch {
	case err == nil && !hasContent(u.bootstrapState()):
		return s, nil
	case err == nil && !state.Empty():
		if err := u.retireLocalState(state, config.DryRun); err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	case err == nil:
		s.Close()
	case !engine.Says(err, bucketMissing...):
		return nil, err
	}

	u.onLocalState = true
	config.DataDir, config.Workspace, config.Init.BackendConfig = filepath.Join(".terraform", "bootstrap"), "default", nil
	config.Init.Reconfigure, config.Init.Migrate = true, false
	if err := u.folder.WriteBackend(local, map[string]any{"path": u.bootstrapState()}); err != nil {
		return nil, err
	}
	return r.open(ctx, u, config)
}

func (r *Rollout) openInBackend(ctx context.Context, u *unit, config stack.Config) (*stack.Stack, stack.State, error) {
	u.onLocalState = false
	if err := u.useBackend(&config.Init.BackendConfig); err != nil {
		return nil, stack.State{}, err
	}
	s, err := r.open(ctx, u, config)
	if err != nil {
		return nil, stack.State{}, err
	}
	state, err := s.State(ctx)
	if err != nil {
		s.Close()
	}
	return s, state, err
}

func (r *Rollout) moveIntoBackend(ctx context.Context, u *unit) error {
	s, state, err := r.openInBackend(ctx, u, u.config)
	if err != nil {
		return fmt.Errorf("the state is safe in %s, but could not move into the backend: %w", u.bootstrapState(), err)
	}
	defer s.Close()
	if state.Empty() {
		s.Progress("Moving the state into its backend")
		if state, err = s.PushState(ctx, u.bootstrapState()); err != nil {
			return err
		}
	}
	return u.retireLocalState(state, false)
}

// retireLocalState sets the local file aside, once it is sure that the backend has that very state.
func (u *unit) retireLocalState(inBackend stack.State, dryRun bool) error {
	path := u.bootstrapState()
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !inBackend.Continues(stack.ParseState(content)) {
		return fmt.Errorf("the backend and %s hold different states of this stack; keep the right one, and move the other away", path)
	}
	if dryRun {
		return nil
	}
	return os.Rename(path, path+".moved")
}
