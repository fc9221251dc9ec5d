package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Writer makes a bundle. It is safe for concurrent use.
type Writer struct {
	// Draft says that a dry run saves it unasked.
	Draft bool
	// Former is the manifest of the round that this one takes the place of. It may be the zero one.
	Former Manifest

	place   Place
	scope   string
	mutex   sync.Mutex
	entries map[string]Entry
	digest  string
}

// MakeFolder comes before Hold, for a round that is to be saved.
func (p Place) MakeFolder() error {
	if p.Form == PlanFile {
		return nil
	}
	manifest := filepath.Join(p.Path, manifestFile)
	if content, err := os.ReadFile(manifest); err == nil && !isManifest(content) {
		return notOurs(manifest)
	}
	// A folder that exists may hold the user's own files, which git must still see.
	ignored := "*\n"
	if entries, _ := os.ReadDir(p.Path); len(entries) > 0 {
		ignored = "/.gitignore\n/" + manifestFile + "\n*" + planSuffix + "\n*" + filesSuffix + "\n"
	}
	if err := tree.KeepOutOfGit(p.Path, 0o700, ignored); err != nil {
		return fmt.Errorf("making the folder for the plans: %w", err)
	}
	return nil
}

// Globs gives what follows Path in the names of the files that hold values.
func (p Place) Globs() []string {
	if p.Form == PlanFile {
		return []string{""}
	}
	return []string{"/" + manifestFile, "/*" + planSuffix, "/*" + filesSuffix}
}

// Begin voids the former bundle, so that after a failure there is none. scope names the selection of stacks.
func Begin(place Place, scope string) (*Writer, error) {
	w := &Writer{place: place, scope: scope, entries: map[string]Entry{}}
	if place.Form == PlanFile {
		content, _ := os.ReadFile(place.Path) // saving reports what is wrong with the path
		if !planfile.IsPlan(content) {
			return w, nil
		}
		return w, os.Remove(place.Path)
	}
	for _, at := range []Place{place.aside(scope), place} {
		former, err := open(at, "")
		if err != nil {
			continue
		}
		if err := w.supersede(former); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *Writer) supersede(former Approved) error {
	switch {
	case former.Scope == w.scope:
		w.Former = former.Manifest
	case former.Scope != "" && (former.HasPlans() || former.Ended != ""):
		return former.stepAside()
	}
	return former.Spend()
}

// Path is where the bundle goes.
func (w *Writer) Path() string { return w.place.Path }

// Texts lists the files with the plans' texts, whose ending the user's own files in the folder may have too.
func (w *Writer) Texts() (paths []string) {
	for id := range w.entries {
		if path := w.place.file(id, textSuffix); w.place.Form != PlanFile && tree.Exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Digest is that of the finished bundle.
func (w *Writer) Digest() string { return w.digest }

func isManifest(content []byte) bool {
	return gjson.GetBytes(content, "deployment").Type == gjson.String && gjson.GetBytes(content, "stacks").IsObject()
}

func notOurs(path string) error {
	return fmt.Errorf(
		"a round would replace %s, which tfgate did not write; give the plans a folder of their own",
		path,
	)
}

// Edit changes an entry.
func (w *Writer) Edit(id string, edit func(*Entry)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	entry := w.entries[id]
	edit(&entry)
	w.entries[id] = entry
}

// Addition is one stack's plan, with what goes with it.
type Addition struct {
	Content []byte
	Text    string
	Binding Binding
	// HasModules says that the stack's folder holds fetched modules.
	HasModules bool
}

// Add saves an entry's plan, which only its owner can read, and returns its file and digest.
func (w *Writer) Add(ctx context.Context, id string, added Addition) (file, sum string, err error) {
	file = w.place.file(id, planSuffix)
	added.Binding.Draft = w.Draft
	writeFiles := func(to io.Writer) error {
		return added.Binding.write(ctx, to, added.Binding.Folder, added.HasModules)
	}
	if w.place.Form == PlanFile {
		added.Binding.Text = added.Text
		w.digest, err = writeWithAttachment(file, added.Content, writeFiles)
		sum = w.digest
	} else {
		sum, err = w.addToRound(id, added, writeFiles)
	}
	if err != nil {
		return "", "", fmt.Errorf("saving the plan to %s: %w", file, err)
	}
	return file, sum, nil
}

func writeWithAttachment(path string, plan []byte, writeFiles func(io.Writer) error) (string, error) {
	var attachment bytes.Buffer
	if err := writeFiles(&attachment); err != nil {
		return "", err
	}
	content, err := planfile.Attach(plan, attachment.Bytes())
	if err != nil {
		return "", err
	}
	return writePrivate(path, bytesOf(content))
}

func (w *Writer) addToRound(id string, added Addition, writeFiles func(io.Writer) error) (sum string, err error) {
	// One that a killed run has left stands beside its plan.
	if text := w.place.file(id, textSuffix); tree.Exists(text) && !tree.Exists(w.place.file(id, planSuffix)) {
		return "", notOurs(text)
	}
	var saved Entry
	defer w.Edit(id, func(entry *Entry) { *entry = saved })
	saved.Plan, err = writePrivate(w.place.file(id, planSuffix), bytesOf(added.Content))
	if err != nil {
		return "", err
	}
	saved.Text, err = writePrivate(w.place.file(id, textSuffix), bytesOf([]byte(added.Text)))
	if err != nil {
		return "", err
	}
	saved.Files, err = writePrivate(w.place.file(id, filesSuffix), writeFiles)
	return saved.Plan, err
}

// Commit writes a round's manifest, with the entries so far.
func (w *Writer) Commit(manifest Manifest) error {
	if w.place.Form == PlanFile {
		return nil
	}
	manifest.Version = manifestVersion
	manifest.Stacks = w.entries
	manifest.Scope = w.scope
	manifest.Draft = w.Draft
	content, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	w.digest, err = writePrivate(filepath.Join(w.place.Path, manifestFile), bytesOf(content))
	return err
}

// Abort removes what has been saved of a round.
func (w *Writer) Abort() error {
	return Approved{Manifest: Manifest{Stacks: w.entries}, place: w.place}.Spend()
}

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
	file, err := renameio.NewPendingFile(
		path,
		renameio.WithStaticPermissions(0o600),
		renameio.WithTempDir(filepath.Dir(path)),
	)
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
