package rollout

import (
	"context"
	"errors"
)

// errMustRunAlone ends a turn whose plan wrote a file that another stack's plan may have overwritten.
var errMustRunAlone = errors.New("the stack must run alone")

// inFolder runs step while the stack's work folder is linked to its surroundings.
func (r *Rollout) inFolder(ctx context.Context, u *unit, step func() error) error {
	if err := r.needFolder(ctx, u); err != nil {
		return err
	}
	err := r.takeTurn(ctx, u, step)
	if errors.Is(err, errMustRunAlone) {
		return r.takeTurn(ctx, u, step)
	}
	return err
}

func (r *Rollout) takeTurn(ctx context.Context, u *unit, step func() error) error {
	turn := r.turns.RLocker()
	if u.alone = u.folder.WritesShared() || r.request.MaxParallel == 1 || len(r.units) == 1; u.alone {
		turn = &r.turns
	}
	turn.Lock()
	defer turn.Unlock()
	if err := u.folder.Enter(ctx); err != nil {
		return errors.Join(err, u.folder.Leave())
	}
	return errors.Join(step(), u.folder.Leave())
}

// catchUp shows the stack what earlier stacks of this run have written into its sources.
func (r *Rollout) catchUp(ctx context.Context, u *unit) error {
	if !r.applying.Load() {
		return nil
	}
	if u.folder == nil {
		return r.configureWhereItIs(ctx, u)
	}
	if changed, err := u.folder.Outdated(ctx); err != nil || !changed {
		return err
	}
	if err := u.folder.Refresh(ctx); err != nil {
		return err
	}
	return r.configure(ctx, u)
}

// beforeApply comes before anything that can run a provisioner.
func (r *Rollout) beforeApply(ctx context.Context, u *unit) error {
	r.applying.Store(true)
	return u.folder.BeforeApply(ctx)
}
