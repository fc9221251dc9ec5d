package bundle

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Writer makes a bundle. It is safe for concurrent use, and writes nothing before it is given something.
type Writer struct {
	place   Place
	mutex   sync.Mutex
	entries map[string]Entry
	digest  string
}

// NewWriter returns a writer for this place.
func NewWriter(place Place) *Writer { return &Writer{place: place, entries: map[string]Entry{}} }

// Path is where the bundle goes.
func (w *Writer) Path() string { return w.place.Path }

// Digest is that of the finished bundle.
func (w *Writer) Digest() string { return w.digest }

// Begin removes the round that the folder holds, so that after a failure it holds none.
func (w *Writer) Begin() error {
	manifest := filepath.Join(w.place.Path, manifestFile)
	if content, err := os.ReadFile(manifest); err == nil && !isManifest(content) {
		return notOurs(manifest)
	}
	if earlier, err := Open(w.place, ""); err == nil {
		return earlier.Spend()
	}
	// A folder that exists may hold the user's own files, which git must still see.
	ignored := "*\n"
	if entries, _ := os.ReadDir(w.place.Path); len(entries) > 0 {
		ignored = "/.gitignore\n/" + manifestFile + "\n*" + planSuffix + "\n*" + filesSuffix + "\n"
	}
	if err := workdir.KeepOutOfGit(w.place.Path, 0o700, ignored); err != nil {
		return fmt.Errorf("making the folder for the plans: %w", err)
	}
	return nil
}

func isManifest(content []byte) bool {
	return gjson.GetBytes(content, "deployment").Type == gjson.String && gjson.GetBytes(content, "stacks").IsObject()
}

func notOurs(path string) error {
	return fmt.Errorf("a round would replace %s, which tfgate did not write; give the plans a folder of their own", path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Edit changes an entry.
func (w *Writer) Edit(id string, edit func(*Entry)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	entry := w.entries[id]
	edit(&entry)
	w.entries[id] = entry
}

// AddPlan saves an entry's plan, which only its owner can read, and returns its file and digest.
func (w *Writer) AddPlan(id string, content []byte, text string) (file, sum string, err error) {
	file = w.place.file(id, planSuffix)
	// One that a killed run has left stands beside its plan.
	if textFile := w.place.file(id, textSuffix); exists(textFile) && !exists(file) {
		return "", "", notOurs(textFile)
	}
	if sum, err = writePrivate(file, bytesOf(content)); err != nil {
		return "", "", fmt.Errorf("saving the plan to %s: %w", file, err)
	}
	if w.place.Form == PlanFile {
		w.digest = sum
		return file, sum, nil
	}
	textSum, err := writePrivate(w.place.file(id, textSuffix), bytesOf([]byte(text)))
	w.Edit(id, func(entry *Entry) { entry.Plan, entry.Text = sum, textSum })
	return file, sum, err
}

// AddFiles saves what write gives as the files of an entry.
func (w *Writer) AddFiles(id string, write func(io.Writer) error) error {
	sum, err := writePrivate(w.place.file(id, filesSuffix), write)
	w.Edit(id, func(entry *Entry) { entry.Files = sum })
	return err
}

// Commit writes the manifest, with the entries so far.
func (w *Writer) Commit(manifest Manifest) error {
	manifest.Version, manifest.Stacks = manifestVersion, w.entries
	content, err := json.MarshalIndent(manifest, "", "  ")
	if err == nil {
		w.digest, err = writePrivate(filepath.Join(w.place.Path, manifestFile), bytesOf(content))
	}
	return err
}

// Abort removes what has been saved.
func (w *Writer) Abort() { removeEntries(w.place, w.entries) }

func bytesOf(content []byte) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	}
}

func writePrivate(path string, write func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return "", err
	}
	defer file.Cleanup() //nolint:errcheck // it does nothing after success
	var sum digest.Writer
	if err := write(io.MultiWriter(file, &sum)); err != nil {
		return "", err
	}
	return sum.Digest(), file.CloseAtomicallyReplace()
}
