package workdir

import (
	"archive/zip"
	"compress/flate"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// A snapshot is a zip of what an approved plan needs at its apply. Its entries are
//
//	sources/NAME    the stack's own files, as they were planned
//	written/NAME    what runs wrote there, this plan too, and the modules that init fetched
//	outside/N/...   each file or folder outside the stack that the configuration or the plan names
//	index.json      the path and digest of each of those
const (
	sourcesPart     = "sources"
	writtenPart     = "written"
	indexEntry      = "index.json"
	snapshotVersion = 2
)

type index struct {
	Version int       `json:"version"`
	Outside []outside `json:"outside"`
}

// outside is a file or folder that the stack names. Only a relative path can be given its saved content again.
type outside struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
	// Entry is where its content is in the zip.
	Entry string `json:"entry,omitempty"`
}

// Save writes a snapshot, after a plan. paths are those that the configuration and the plan name, and may be globs.
func (f *Folder) Save(ctx context.Context, to io.Writer, planStarted time.Time, paths []string) error {
	archive := zip.NewWriter(to)
	archive.RegisterCompressor(zip.Deflate, newDeflater())
	if err := f.saveOwn(ctx, archive); err != nil {
		return err
	}
	saved := index{Version: snapshotVersion}
	for i, path := range f.namedOutside(paths, planStarted) {
		named := outside{Path: path}
		var err error
		if named.Digest, err = f.treeDigest(ctx, path); err != nil {
			return fmt.Errorf("reading %s: %w", f.Name(path), err)
		}
		if !filepath.IsAbs(path) {
			named.Entry = fmt.Sprint("outside/", i)
			err = f.walkOutside(ctx, path, func(name, real string, info fs.FileInfo) error {
				return addEntry(archive, filepath.Join(named.Entry, name), real, info)
			})
		}
		if err != nil {
			return err
		}
		saved.Outside = append(saved.Outside, named)
	}
	writer, err := archive.Create(indexEntry)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(writer).Encode(saved), archive.Close())
}

// newDeflater trades size for speed, and uses one compressor for all the entries.
func newDeflater() zip.Compressor {
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return func(to io.Writer) (io.WriteCloser, error) {
		deflater.Reset(to)
		return deflater, nil
	}
}

func (f *Folder) saveOwn(ctx context.Context, archive *zip.Writer) error {
	return walk(ctx, f.Dir, func(name string, found fs.DirEntry) error {
		info, err := found.Info()
		if err != nil {
			return err
		}
		if slices.Contains(f.record.Generated, name) || isRemade(name) || isOurLink(f.path(name)) {
			return fs.SkipDir
		}
		part := writtenPart
		if f.isUntouched(name, info) || name == LockFile && f.Placed(name) {
			part = sourcesPart
		}
		return addEntry(archive, part+"/"+name, f.path(name), info)
	})
}

// isRemade spots what the applying run makes for itself: providers, state, and what points at a backend.
func isRemade(name string) bool {
	within, isData := strings.CutPrefix(name, DataDir+"/")
	if !isData {
		return name != DataDir && isTerraforms(name)
	}
	own := []string{"providers", "plugins", "plugin_path", "terraform.tfstate", "environment", "tfgate.json", "tfgate.lock", "tfgate-undo.json", "errored"}
	return filepath.Base(name) == ".git" || slices.Contains(own, strings.TrimPrefix(within, "bootstrap/"))
}

func addEntry(archive *zip.Writer, name, path string, info fs.FileInfo) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	var content io.Reader = strings.NewReader("")
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Name += "/"
	case fs.ModeSymlink:
		content = strings.NewReader(linkTarget(path))
	case 0:
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		content = file
	default:
		return nil // a socket or a pipe has no content
	}
	writer, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(writer, content)
	}
	return err
}

// namedOutside picks the paths that lead out of the work folder to something that exists, without those within others.
func (f *Folder) namedOutside(paths []string, planStarted time.Time) (named []string) {
	paths = slices.Clone(paths)
	for name, placed := range f.placed {
		switch {
		case placed.target == "" || isOurLink(f.path(name)):
		case filepath.IsAbs(placed.target):
			paths = append(paths, placed.target)
		default:
			paths = append(paths, filepath.Join(filepath.Dir(name), placed.target))
		}
	}
	found := map[string]bool{}
	for _, path := range paths {
		for _, match := range f.expand(path) {
			found[match] = found[match] || f.isCovered(match, planStarted)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if found[path] && !slices.ContainsFunc(named, func(dir string) bool { return contains(dir, path) }) {
			named = append(named, path)
		}
	}
	return named
}

// expand gives the path, or the files that it matches as a glob, relative to the work folder where that can reach them.
func (f *Folder) expand(path string) []string {
	if !filepath.IsAbs(path) {
		path = f.path(path)
	}
	matches := []string{filepath.Clean(path)}
	if !exists(path) && strings.Contains(path, "*") {
		matches, _ = filepath.Glob(globEscaper.Replace(path)) // the pattern is well-formed
		matches = slices.DeleteFunc(matches, isDir)
	}
	for i, match := range matches {
		if contains(f.mirror(), match) {
			matches[i], _ = filepath.Rel(f.Dir, match) // both are absolute
		}
	}
	return matches
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`)

// isCovered leaves out a folder above the stack, which is no file of its own, and what belongs to the machine.
func (f *Folder) isCovered(path string, planStarted time.Time) bool {
	reached := f.reach(path)
	info, err := os.Stat(reached)
	switch {
	case err != nil || !info.IsDir() && !info.Mode().IsRegular():
		return false
	case filepath.IsLocal(path) || contains(reached, f.Dir) || contains(reached, f.Home) || isToolData(path):
		return false
	case !filepath.IsAbs(path):
		return true
	}
	inProject := contains(f.sources.Base, path) || contains(filepath.Dir(f.Home), path) && filepath.Dir(f.Home) != "/"
	isOurs := contains(f.sources.StateDir, path) || slices.ContainsFunc(f.sources.Hidden, func(dir string) bool { return contains(dir, path) })
	return !info.IsDir() && !isOurs && (inProject || isSince(info.ModTime(), planStarted) && info.Size() > 0)
}

// reach gives the path by which Terraform finds an outside file.
func (f *Folder) reach(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return f.path(path)
}

// walkOutside visits the file, or the folder and all in it, as the stack sees them.
func (f *Folder) walkOutside(ctx context.Context, path string, visit func(name, real string, info fs.FileInfo) error) error {
	return f.walkThrough(ctx, ".", f.reach(path), os.Stat, visit)
}

func (f *Folder) walkThrough(ctx context.Context, name, path string, stat func(string) (fs.FileInfo, error), visit func(string, string, fs.FileInfo) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if name != "." && isOurLink(path) {
		path = linkTarget(path)
	}
	info, err := stat(path)
	if err != nil {
		return err
	}
	if err := visit(name, path, info); err != nil || !info.IsDir() {
		return err
	}
	entries, err := os.ReadDir(path)
	for _, found := range entries {
		if err == nil && !isToolData(found.Name()) && found.Name() != ".tfgate" {
			err = f.walkThrough(ctx, filepath.Join(name, found.Name()), filepath.Join(path, found.Name()), os.Lstat, visit)
		}
	}
	return err
}

// treeDigest covers names, content and which files can be run. Other modes differ from one checkout to the next.
func (f *Folder) treeDigest(ctx context.Context, path string) (string, error) {
	var sum digest.Writer
	err := f.walkOutside(ctx, path, func(name, real string, info fs.FileInfo) (err error) {
		var content string
		switch info.Mode().Type() {
		case fs.ModeSymlink:
			content = linkTarget(real)
		case 0:
			content, err = fileDigest(real)
		}
		_, _ = fmt.Fprintf(&sum, "%q %s %q\n", name, info.Mode()&(fs.ModeType|0o100), content)
		return err
	})
	return sum.Digest(), err
}
