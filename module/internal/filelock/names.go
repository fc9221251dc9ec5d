package filelock

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	"golang.org/x/sys/unix"
)

// Names locks any number of names with one open file: each is a byte in it. These locks belong to the process.
type Names struct{ file *os.File }

// OpenNames creates the file if it is missing. Closing it frees every name.
func OpenNames(path string) (*Names, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	return &Names{file}, err
}

// Close implements io.Closer.
func (n *Names) Close() error { return n.file.Close() }

// Own takes a name. It calls waiting if that takes long.
func (n *Names) Own(ctx context.Context, name string, waiting func()) error {
	sum := fnv.New64a()
	sum.Write([]byte(name))
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(sum.Sum64() >> 2), Len: 1}
	err := Until(ctx, waiting, func() (bool, error) {
		err := unix.FcntlFlock(n.file.Fd(), unix.F_SETLK, &lock)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return fmt.Errorf("locking %s: %w", name, err)
	}
	return nil
}
