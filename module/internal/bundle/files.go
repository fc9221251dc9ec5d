package bundle

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A plan's files are a zip of what its apply needs beside the plan. Its entries are
//
//	index.json      the Binding
//	written/N       each file that planning wrote, such as an archive
//	modules/NAME    the modules that were fetched
const (
	indexEntry   = "index.json"
	writtenPart  = "written/"
	modulesPart  = "modules/"
	filesVersion = 3
)

// Binding is what a plan was made for.
type Binding struct {
	Version int `json:"version"`
	// Folder is where it was made, and Position what that folder is called in any checkout.
	Folder   string `json:"folder"`
	Position string `json:"position"`
	// Configuration is the digest of the root module's files.
	Configuration string `json:"configuration"`
	// Fingerprint covers every file that the plan was made from.
	Fingerprint string       `json:"fingerprint"`
	Terms       Terms        `json:"terms"`
	Cover       inputs.Cover `json:"cover"`
	// Written holds the paths of the files that planning wrote.
	Written  []string `json:"written,omitempty"`
	LockFile []byte   `json:"lock_file,omitempty"`
	// Draft says that a dry run saved it unasked, so the next may replace it.
	Draft bool `json:"draft,omitempty"`
	// Text is a project's readable plan. A round has those as files.
	Text string `json:"text,omitempty"`
}

// Terms says where and how a plan applies. An encrypted plan does not show that itself. They hold no secret.
type Terms struct {
	Address   string           `json:"address"`
	Backend   planfile.Backend `json:"backend"`
	Workspace string           `json:"workspace"`
	Destroy   bool             `json:"destroy,omitempty"`
	Targets   []string         `json:"targets,omitempty"`
	Replace   []string         `json:"replace,omitempty"`
	// Refreshed says that Terraform read the resources anew for the plan.
	Refreshed bool `json:"refreshed,omitempty"`
	// Start is nil where a server keeps the state, and checks it.
	Start *Start `json:"start,omitempty"`
}

// Start is the version of the state that a plan was made against.
type Start struct {
	Lineage string `json:"lineage"`
	Serial  uint64 `json:"serial"`
}

// write packs the binding, with the files that it names in dir.
func (b Binding) write(ctx context.Context, to io.Writer, dir string, withModules bool) error {
	archive := zip.NewWriter(to)
	archive.RegisterCompressor(zip.Deflate, newDeflater())
	for i, name := range b.Written {
		if err := addEntry(archive, fmt.Sprint(writtenPart, i), tree.Resolved(tree.From(dir, name))); err != nil {
			return err
		}
	}
	if withModules {
		err := walkModules(ctx, dir, func(name, path string) error { return addEntry(archive, modulesPart+name, path) })
		if err != nil {
			return err
		}
	}
	index, err := archive.Create(indexEntry)
	if err != nil {
		return err
	}
	b.Version = filesVersion
	return errors.Join(json.NewEncoder(index).Encode(b), archive.Close())
}

func walkModules(ctx context.Context, dir string, visit func(name, path string) error) error {
	modules := filepath.Join(dir, inputs.FetchedModules)
	return tree.Walk(ctx, modules, func(name string, found fs.DirEntry) error {
		switch {
		case found.Name() == ".git":
			return fs.SkipDir
		case found.IsDir():
			return nil
		}
		return visit(name, filepath.Join(modules, name))
	})
}

// newDeflater trades size for speed, and uses one compressor for all the entries.
func newDeflater() zip.Compressor {
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return func(to io.Writer) (io.WriteCloser, error) {
		deflater.Reset(to)
		return deflater, nil
	}
}

func addEntry(archive *zip.Writer, name, path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	writer, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		_, err := io.WriteString(writer, tree.LinkTarget(path))
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(writer, file)
	return err
}

// Files is what was saved with a plan. Its entries are read when they are needed, never all at once.
type Files struct {
	// Binding is the zero one in a round that tfgate 1.0 or 1.1 saved.
	Binding
	archive *zip.Reader
}

// IsReleased is true for a round of 1.0 or 1.1, which was planned in a copy and holds all of that.
func (f *Files) IsReleased() bool { return f.Version < filesVersion }

func readFiles(from io.ReaderAt, size int64) (*Files, error) {
	archive, err := zip.NewReader(from, size)
	if err != nil {
		return nil, err
	}
	files := &Files{archive: archive}
	// tfgate 1.0 wrote a comment, and no index.
	if archive.Comment != "" {
		return files, nil
	}
	if err := files.readIndex(&files.Binding); err != nil {
		return nil, err
	}
	if files.Version > filesVersion {
		return nil, fmt.Errorf("the saved files have version %d, and this tfgate reads up to version %d; plan again",
			files.Version, filesVersion)
	}
	return files, nil
}

func (f *Files) readIndex(into any) error {
	content, err := fs.ReadFile(f.archive, indexEntry)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (f *Files) entriesIn(part string) map[string]*zip.File {
	entries := map[string]*zip.File{}
	for _, file := range f.archive.File {
		if name, isIn := strings.CutPrefix(file.Name, part); isIn && filepath.IsLocal(name) {
			entries[name] = file
		}
	}
	return entries
}

// PutBackWritten gives the stack in dir the files that its plan wrote.
func (f *Files) PutBackWritten(dir string) error {
	entries := f.entriesIn(writtenPart)
	for i, name := range f.Written {
		file := entries[fmt.Sprint(i)]
		if file == nil {
			return fmt.Errorf("the saved files lack %s; plan again", name)
		}
		if path := tree.Resolved(tree.From(dir, name)); !holds(path, file) {
			if err := extract(file, path); err != nil {
				return fmt.Errorf("putting back %s: %w", name, err)
			}
		}
	}
	return nil
}

// HasModules reports whether any had been fetched.
func (f *Files) HasModules() bool { return len(f.entriesIn(modulesPart)) > 0 }

// HasModulesIn reports whether the stack in dir has the modules that it was planned with, and no others.
func (f *Files) HasModulesIn(ctx context.Context, dir string) bool {
	entries := f.entriesIn(modulesPart)
	if len(entries) == 0 {
		return true
	}
	count := 0
	err := walkModules(ctx, dir, func(name, path string) error {
		count++
		if entries[name] == nil || !holds(path, entries[name]) {
			return fs.SkipAll
		}
		return nil
	})
	return err == nil && count == len(entries)
}

// PutBackModules sees to that.
func (f *Files) PutBackModules(ctx context.Context, dir string) error {
	if f.HasModulesIn(ctx, dir) {
		return nil
	}
	modules := filepath.Join(dir, inputs.FetchedModules)
	if err := os.RemoveAll(modules); err != nil {
		return err
	}
	for name, file := range f.entriesIn(modulesPart) {
		if err := extract(file, filepath.Join(modules, name)); err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether path has the entry's content already.
func holds(path string, file *zip.File) bool {
	content, err := file.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	saved, err := digest.OfReader(content)
	if target := tree.LinkTarget(path); target != "" {
		return err == nil && saved == digest.Of([]byte(target))
	}
	found, _ := tree.FileDigest(path) // a missing file has none
	return err == nil && saved == found
}

// extract writes one entry, in the place of any file that is there.
func extract(file *zip.File, path string) error {
	if file.Mode().IsDir() {
		return tree.MakeDir(path, file.Mode())
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := tree.Remove(path); err != nil {
		return err
	}
	if file.Mode().Type() == fs.ModeSymlink {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	}
	if err := tree.WriteNew(path, content, file.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(path, file.Modified, file.Modified)
}
