package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tfgate/tfgate/module/internal/stack"
)

// Hold keeps the work folders for a while, so that a person can run plain `terraform` in them, to import or to repair.
// A stack that cannot be initialised only warns, since that may be what the person came to mend.
func (r *Rollout) Hold(ctx context.Context, duration time.Duration) error {
	err := r.schedule(ctx, r.order, func(u *unit) error {
		err := r.readOutputs(ctx, u)
		if err == nil && u.selected {
			inputs, _ := r.inputs(u) // Terraform asks the person for what is missing
			err = r.with(ctx, u, inputs, true, func(s *stack.Stack) error {
				r.leaveUsable(u, s.Variables())
				return nil
			})
		}
		if err != nil {
			r.Warn(fmt.Sprintf("%s is not initialised: %v", u.ID, err))
		}
		if u.result.Status = Unchanged; u.selected {
			if err := errors.Join(u.folder.BeforeApply(ctx), u.folder.Enter(ctx)); err != nil {
				return err
			}
			r.Progress(fmt.Sprintf("[%s] For %s, plain terraform works in %s", u.ID, duration, u.folder.Dir))
		}
		return nil
	})
	if err != nil {
		return err
	}
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
