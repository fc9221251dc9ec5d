package ledger

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/filelock"
)

// InFile is a copy on this disk. It costs no process.
type InFile string

// Name is its path.
func (f InFile) Name() string { return string(f) }

// Read implements Store.
func (f InFile) Read(context.Context) ([]byte, error) {
	content, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Update implements Store.
func (f InFile) Update(ctx context.Context, change func([]byte) ([]byte, error)) error {
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	unlock, err := filelock.OwnPaths(ctx, func() {}, dir)
	if err != nil {
		return err
	}
	defer unlock()
	content, err := f.Read(ctx)
	if err == nil {
		content, err = change(content)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(string(f), content, 0o644)
}
