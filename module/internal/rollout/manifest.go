package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

const (
	manifestFile    = "manifest.json"
	manifestVersion = 2
)

// Manifest is one planned round. Its digest covers, through the digests in it, every plan, file and consumed output.
type Manifest struct {
	Version    int                   `json:"version"`
	Deployment string                `json:"deployment"`
	Destroy    bool                  `json:"destroy"`
	Stacks     map[string]savedStack `json:"stacks"`
	// Commits holds the commit of each git source.
	Commits map[string]string `json:"commits,omitempty"`

	// Digest is the SHA-256 of the manifest's file.
	Digest string `json:"-"`
	dir    string
}

type savedStack struct {
	Status  string `json:"status"`
	Message string `json:"message,omitempty"`
	// These are digests. Only a ready stack has a plan and files.
	Consumed string `json:"consumed,omitempty"`
	Plan     string `json:"plan,omitempty"`
	Files    string `json:"files,omitempty"`
}

// HasManifest reports whether dir holds a round.
func HasManifest(dir string) bool { return hasContent(filepath.Join(dir, manifestFile)) }

// ReadManifest reads the round in dir. An empty wanted accepts any digest.
func ReadManifest(dir, wanted string) (*Manifest, error) {
	path := filepath.Join(dir, manifestFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no plans that are still to be applied: an apply removes them, and state: planned makes them", dir)
	}
	if err != nil {
		return nil, err
	}
	m := &Manifest{Digest: digest.Of(content), dir: dir}
	if wanted != "" && !digest.Matches(m.Digest, wanted) {
		return nil, fmt.Errorf("%s is not the approved round: its digest is %s, not %s; plan and approve again", dir, m.Digest, wanted)
	}
	if err := json.Unmarshal(content, m); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if m.Version < 1 || m.Version > manifestVersion {
		return nil, fmt.Errorf("%s has version %d, and this tfgate reads up to version %d; plan again", path, m.Version, manifestVersion)
	}
	return m, nil
}

// makePlanDir keeps a new folder out of git. One that exists may hold the user's own files.
func makePlanDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	return workdir.KeepOutOfGit(dir, 0o700)
}

func (m *Manifest) write() error {
	content, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	m.Digest = digest.Of(content)
	return renameio.WriteFile(filepath.Join(m.dir, manifestFile), content, 0o600)
}

// remove deletes the round's files, and nothing else in the folder.
func (m *Manifest) remove() error {
	for id := range m.Stacks {
		if filepath.IsLocal(id) {
			_, _ = os.Remove(m.planFile(id)), os.Remove(m.filesFile(id)) // most stacks have neither
		}
	}
	return os.Remove(filepath.Join(m.dir, manifestFile))
}

func (m *Manifest) planFile(id string) string  { return filepath.Join(m.dir, id+".tfplan") }
func (m *Manifest) filesFile(id string) string { return filepath.Join(m.dir, id+".files.zip") }

// files returns the files that a stack was planned with, or nil if none were saved.
func (m *Manifest) files(id string) (*workdir.Snapshot, error) {
	if m == nil || m.Stacks[id].Files == "" {
		return nil, nil
	}
	// It stays open, so that nobody can swap it between the check and the apply.
	file, err := os.Open(m.filesFile(id))
	if err != nil {
		return nil, err
	}
	found, err := digest.OfReader(file)
	if err != nil {
		return nil, err
	}
	if found != m.Stacks[id].Files {
		return nil, fmt.Errorf("%s is not what was approved; plan and approve again", m.filesFile(id))
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return workdir.ReadSnapshot(file, info.Size())
}
