// Package filelock keeps runs on one machine out of each other's way. The kernel frees a lock when its holder dies.
package filelock

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	retryInterval = 25 * time.Millisecond
	// A shorter wait is not worth a line of progress.
	quietWait = 3 * time.Second
)

// New returns a lock on the file at path, which is created when it is first taken.
func New(path string) *flock.Flock { return flock.New(path, flock.SetPermissions(0o644)) }

// Share takes the lock beside other sharers. It calls waiting if that takes long.
func Share(ctx context.Context, lock *flock.Flock, waiting func()) error {
	return take(ctx, lock, lock.TryRLockContext, waiting)
}

// Own takes the lock alone.
func Own(ctx context.Context, lock *flock.Flock, waiting func()) error {
	return take(ctx, lock, lock.TryLockContext, waiting)
}

func take(
	ctx context.Context,
	lock *flock.Flock,
	try func(context.Context, time.Duration) (bool, error),
	waiting func(),
) error {
	// Two sharers that both want to own would wait for each other.
	err := lock.Unlock()
	if err == nil {
		defer time.AfterFunc(quietWait, waiting).Stop()
		_, err = try(ctx, retryInterval)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	return nil
}

// OwnPaths takes each file or folder in turn, without writing to it. It passes over one that is missing or
// cannot be locked.
func OwnPaths(ctx context.Context, waiting func(), dirs ...string) (release func(), err error) {
	var locks []*flock.Flock
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	for _, dir := range dirs {
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		locks = append(locks, lock)
		if err := Own(ctx, lock, waiting); err != nil && ctx.Err() != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}
