package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/filelock"
)

// fileStore keeps the record and the lock in state_dir.
type fileStore struct {
	path string
	lock *flock.Flock
}

func newFileStore(path string) fileStore { return fileStore{path, filelock.New(path + ".lock")} }

func (s fileStore) peek(context.Context) (claim, error) {
	content, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return claim{}, nil
	}
	if err != nil {
		return claim{}, fmt.Errorf("reading the run record: %w", err)
	}
	last, err := parseRecord(content, s.path)
	return claim{last: last}, err
}

func (s fileStore) claim(ctx context.Context) (claim, error) {
	if busy, err := s.take(); busy != "" || err != nil {
		return claim{busy: busy}, err
	}
	return s.peek(ctx)
}

// take says who has the lock, if another run has.
func (s fileStore) take() (busy string, err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return "", fmt.Errorf("making the folder of the run record: %w", err)
	}
	if taken, err := s.lock.TryLock(); !taken {
		return "another run holds " + s.lock.Path(), err
	}
	return "", nil
}

func (s fileStore) release(_ context.Context, record *Record) error {
	defer s.lock.Close()
	if record == nil {
		return nil
	}
	return renameio.WriteFile(s.path, record.encode(), 0o644)
}
