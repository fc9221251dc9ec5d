package forge

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	mostAttempts = 4
	// patience bounds the sum of all waits.
	patience = 2 * time.Minute
)

// retry repeats the whole attempt after an outage, never one request: a write that seemed to fail may have landed.
func (f *Forge) retry(ctx context.Context, attempt func(again bool) error) error {
	left := patience
	pause := time.Second
	for count := 1; ; count++ {
		err := attempt(count > 1)
		down, isDown := errors.AsType[*outage](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case !isDown || count == mostAttempts:
			return err
		}
		wait := max(down.wait, pause)
		if wait > left {
			return fmt.Errorf("%w; a wait of %s more is too long", err, wait)
		}
		if err := f.sleep(ctx, wait); err != nil {
			return err
		}
		left = left - wait
		pause = 2 * pause
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
