package gitops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/filelock"
)

func (r Run) recordFile() string { return filepath.Join(r.Deployment.StateDir, r.name()+".run.json") }

// ClaimFile takes this machine's turn without waiting, and reads the record. A dry run only reads.
func (r Run) ClaimFile(dryRun bool) (claim Claim, release func(), err error) {
	lock := filelock.New(r.recordFile() + ".lock")
	release = func() { _ = lock.Close() }
	if !dryRun {
		if err := os.MkdirAll(r.Deployment.StateDir, 0o700); err != nil {
			return claim, release, fmt.Errorf("making the folder of the run record: %w", err)
		}
		if taken, err := lock.TryLock(); !taken {
			return Claim{Busy: "another run holds " + lock.Path()}, release, err
		}
	}
	content, err := os.ReadFile(r.recordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return claim, release, nil
	}
	if err != nil {
		return claim, release, fmt.Errorf("reading the run record: %w", err)
	}
	claim.Last, err = parseRecord(content, r.recordFile())
	return claim, release, err
}

// WriteFile stores the record.
func (r Run) WriteFile(record Record) error {
	if err := renameio.WriteFile(r.recordFile(), record.encode(), 0o644); err != nil {
		return fmt.Errorf("the run succeeded, but its record could not be written: %w", err)
	}
	return nil
}
