package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A retired file keeps its content under the first ending, and has the new address under the second.
const (
	retiredEnding = ".moved"
	noteEnding    = ".moved-to"
)

// Terraform empties a state file, and then writes it. A file that is not whole is read again while it is this young.
const (
	rewriteTime       = time.Second
	rewriteTimeInLock = 10 * time.Second
	rereadInterval    = 5 * time.Millisecond
)

// ReadFile reads a local state, and costs no process. An encrypted or damaged one is Sealed.
func ReadFile(path string) (terraform.State, error) {
	deadline := time.Now().Add(rewriteTimeInLock)
	for {
		content, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return terraform.State{}, err
		}
		if err == nil && !gjson.ValidBytes(content) && mayBeRewritten(path) && time.Now().Before(deadline) {
			time.Sleep(rereadInterval)
			continue
		}
		if len(content) == 0 {
			return terraform.State{MovedTo: movedTo(path)}, nil
		}
		return terraform.ParseState(content), nil
	}
}

func mayBeRewritten(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return true
	}
	age := time.Since(info.ModTime()).Abs()
	lockInfo := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock.info")
	return age < rewriteTime || age < rewriteTimeInLock && tree.Exists(lockInfo)
}

func movedTo(path string) string {
	note, _ := os.ReadFile(path + noteEnding) // tfgate 1.1 wrote none
	if len(note) == 0 && !tree.Exists(path+retiredEnding) {
		return ""
	}
	return cmp.Or(strings.TrimSpace(string(note)), "another address")
}

// lockFile opens a state file under the lock that Terraform takes. Closing it frees that.
func lockFile(path string, flag int) (*os.File, terraform.State, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flag, 0o600)
	if err != nil {
		return nil, terraform.State{}, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		_ = file.Close()
		return nil, terraform.State{}, fmt.Errorf("another run has locked %s: %w", path, err)
	}
	content, err := io.ReadAll(file)
	if err != nil {
		_ = file.Close()
		return nil, terraform.State{}, err
	}
	return file, terraform.ParseState(content), nil
}

// retireFile compares only the lineage and the serial, which an encrypted file shows too.
func retireFile(path string, copied terraform.State, to terraform.Address) error {
	file, now, err := lockFile(path, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if now.Lineage != copied.Lineage || now.Serial != copied.Serial {
		return ErrChanged
	}
	if err := os.WriteFile(path+noteEnding, []byte(to.String()+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(tree.Resolved(path), tree.Resolved(path)+retiredEnding)
}

// pushFile does what `state push` does, and leaves a file whole however it is stopped.
func pushFile(path string, pushed terraform.State) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, now, err := lockFile(path, os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	if !now.Empty() && (now.Lineage != pushed.Lineage || now.Serial >= pushed.Serial) {
		return errors.New("there is another state there")
	}
	return renameio.WriteFile(tree.Resolved(path), pushed.Content, 0o600)
}
