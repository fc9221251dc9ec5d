package stack

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// private is a folder that only we can read, for every file that holds a secret.
type private struct {
	dir string
	// cleanups undo what Terraform leaves outside it.
	cleanups []func()
}

func newPrivate() (*private, error) {
	dir, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return nil, fmt.Errorf("making a private folder: %w", err)
	}
	return &private{dir: dir}, nil
}

func (p *private) write(name string, content []byte) (string, error) {
	path := filepath.Join(p.dir, name)
	return path, os.WriteFile(path, content, 0o600)
}

// variableFlags passes values in a file of JSON, in which Terraform evaluates nothing.
func (p *private) variableFlags(name string, values map[string]any) ([]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	path := filepath.Join(p.dir, name+".tfvars.json")
	return []string{"-var-file=" + path}, writeValues(path, values)
}

func writeValues(path string, values map[string]any) error {
	encoded, err := json.MarshalIndent(values, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

// removeLater removes a file, or a folder if it is empty by then.
func (p *private) removeLater(path string) {
	p.cleanups = append(p.cleanups, func() { _ = os.Remove(path) })
}

func (p *private) close() {
	if p == nil {
		return
	}
	for _, cleanup := range p.cleanups {
		cleanup()
	}
	p.cleanups = nil
	_ = os.RemoveAll(p.dir)
}

// reserve creates a missing file with mode 0600, which Terraform then keeps: its own would be 0644.
// The function that it returns removes the file if Terraform did not write it.
func reserve(path, placeholder string) (release func()) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return func() {}
	}
	defer file.Close()
	written, _ := file.WriteString(placeholder)
	return func() {
		if info, err := os.Stat(path); err == nil && info.Size() == int64(written) {
			_ = os.Remove(path)
		}
	}
}
