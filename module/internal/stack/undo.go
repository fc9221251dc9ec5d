package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// An init that must leave no trace still has to fetch providers and modules into the real data folder. So the files
// that point at the backend are noted first, and put back afterwards: by the next run, if this one is killed.
const undoFile = "tfgate-undo.json"

var pointers = []string{backendRecord, markerFile}

func noteForUndo(dataDir string) error {
	contents := map[string][]byte{}
	for _, name := range pointers {
		contents[name], _ = os.ReadFile(filepath.Join(dataDir, name)) // a missing one is noted as that
	}
	encoded, err := json.Marshal(contents)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dataDir, undoFile), encoded, 0o600)
}

// undo puts back what was noted, if anything was.
func undo(dataDir string) error {
	path := filepath.Join(dataDir, undoFile)
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var contents map[string][]byte
	if err := errors.Join(err, json.Unmarshal(encoded, &contents)); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	for _, name := range pointers {
		if contents[name] == nil {
			err = os.RemoveAll(filepath.Join(dataDir, name))
		} else {
			err = renameio.WriteFile(filepath.Join(dataDir, name), contents[name], 0o600)
		}
		if err != nil {
			return err
		}
	}
	return os.Remove(path)
}
