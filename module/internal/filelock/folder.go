package filelock

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Folder is a lock on a folder itself, which writes nothing to it. Two in one process exclude each other too.
type Folder struct{ file *os.File }

// OpenFolder takes no lock yet.
func OpenFolder(dir string) (*Folder, error) {
	file, err := os.Open(dir)
	return &Folder{file}, err
}

// TryOwn takes it alone, if nobody else has it.
func (f *Folder) TryOwn() (bool, error) { return f.try(unix.LOCK_EX) }

// TryShare takes it beside other sharers, if nobody else owns it.
func (f *Folder) TryShare() (bool, error) { return f.try(unix.LOCK_SH) }

func (f *Folder) try(how int) (bool, error) {
	err := unix.Flock(int(f.file.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Unlock frees it.
func (f *Folder) Unlock() error { return unix.Flock(int(f.file.Fd()), unix.LOCK_UN) }

// Close frees it for good. A child that has just been forked shares the file for a moment, so it unlocks first.
func (f *Folder) Close() error { return errors.Join(f.Unlock(), f.file.Close()) }

// Until repeats try until that succeeds or fails. It calls waiting if that takes long.
func Until(ctx context.Context, waiting func(), try func() (bool, error)) error {
	defer time.AfterFunc(quietWait, waiting).Stop()
	for pause := time.Millisecond; ; pause = min(2*pause, retryInterval) {
		isTaken, err := try()
		if isTaken || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
