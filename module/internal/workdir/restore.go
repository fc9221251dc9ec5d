package workdir

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Snapshot is a saved set of files. Its entries are read when they are needed, never all at once.
type Snapshot struct {
	sources, written []savedFile
	outside          []outside
	// outsideFiles holds the entries of each outside path, relative to the work folder.
	outsideFiles map[string][]savedFile
	// changed holds the outside paths that are no longer what they were.
	changed []string
	// mixed says that tfgate 1.0 made it, which saved what runs had written among the sources.
	mixed bool
}

type savedFile struct {
	name string
	*zip.File
}

// ReadSnapshot reads what Save wrote, or what tfgate 1.0 did.
func ReadSnapshot(file *os.File) (*Snapshot, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, err
	}
	s := &Snapshot{outsideFiles: map[string][]savedFile{}}
	if archive.Comment != "" {
		s.mixed = true
		return s, s.readReleased(archive)
	}
	var saved index
	listing, err := archive.Open(indexEntry)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(json.NewDecoder(listing).Decode(&saved), listing.Close()); err != nil {
		return nil, err
	}
	if saved.Version != snapshotVersion {
		return nil, fmt.Errorf("the saved files have version %d, and this tfgate reads up to version %d", saved.Version, snapshotVersion)
	}
	s.outside = saved.Outside
	pathOf := map[string]string{}
	for _, named := range saved.Outside {
		pathOf[named.Entry] = named.Path
	}
	for _, file := range archive.File {
		switch part, name, _ := strings.Cut(filepath.Clean(file.Name), "/"); {
		case !filepath.IsLocal(file.Name):
			return nil, fmt.Errorf("the saved file %s lies outside its folder", file.Name)
		case part == sourcesPart:
			s.sources = append(s.sources, savedFile{name, file})
		case part == writtenPart:
			s.written = append(s.written, savedFile{name, file})
		case part != indexEntry:
			number, within, _ := strings.Cut(name, "/")
			path := pathOf[part+"/"+number]
			s.outsideFiles[path] = append(s.outsideFiles[path], savedFile{filepath.Join(path, within), file})
		}
	}
	return s, nil
}

// readReleased reads a zip of files by their absolute paths, whose comment is the stack's folder.
func (s *Snapshot) readReleased(archive *zip.Reader) error {
	for _, file := range archive.File {
		name, err := filepath.Rel(filepath.Join("/", archive.Comment), "/"+file.Name)
		if err != nil {
			return err
		}
		if filepath.IsLocal(name) {
			s.sources = append(s.sources, savedFile{name, file})
			continue
		}
		// With no digest it counts as changed, so the saved file is used.
		s.outside = append(s.outside, outside{Path: name, Entry: file.Name})
		s.outsideFiles[name] = []savedFile{{name, file}}
	}
	return nil
}

func (f *Folder) approvedDir() string { return approvedDir(f.root) }

func approvedDir(root string) string { return filepath.Join(root, "approved") }

// OpenSaved is Open for an approved round: the stack's own files are the saved ones, and so is each outside file
// that has changed since. The sources give only the surroundings.
func OpenSaved(ctx context.Context, root string, sources *Sources, snapshot *Snapshot, warn func(string)) (*Folder, error) {
	sources.saved = approvedDir(root)
	if err := errors.Join(os.RemoveAll(sources.saved), os.MkdirAll(sources.saved, 0o700)); err != nil {
		return nil, err
	}
	// It is opened without files first, so that what earlier runs wrote is in its place.
	f, err := Open(ctx, root, sources, warn)
	if err != nil {
		return f, err
	}
	for _, file := range snapshot.sources {
		if info, err := os.Lstat(f.path(file.name)); snapshot.mixed && err == nil && !info.IsDir() {
			snapshot.written = append(snapshot.written, file)
		} else if err := extract(ctx, file, sources.saved); err != nil {
			return f, err
		}
	}
	if err := errors.Join(f.Refresh(ctx), f.Enter(ctx)); err != nil {
		return f, err
	}
	if err := errors.Join(f.findChanged(ctx, snapshot), f.Leave()); err != nil {
		return f, err
	}
	f.snapshot = snapshot
	// init must find the providers that the plan was made with.
	for _, file := range snapshot.written {
		if file.name == LockFile {
			return f, extract(ctx, file, f.Dir)
		}
	}
	return f, nil
}

func (f *Folder) findChanged(ctx context.Context, s *Snapshot) error {
	for _, named := range s.outside {
		now, err := f.treeDigest(ctx, named.Path)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil && now == named.Digest:
		case named.Entry == "" || !contains(f.mirror(), f.path(named.Path)):
			return fmt.Errorf("%s has changed since the plan, or is not here; put it back, or plan and approve again", f.Name(named.Path))
		default:
			s.changed = append(s.changed, named.Path)
		}
	}
	return nil
}

// placeStandIns puts the saved copy of each changed outside path into the mirror, where it hides the real one.
func (f *Folder) placeStandIns(ctx context.Context) error {
	for _, path := range f.snapshot.changed {
		for _, file := range f.snapshot.outsideFiles[path] {
			if err := extract(ctx, file, f.Dir); err != nil {
				return err
			}
			info, err := os.Lstat(f.path(file.name))
			if err != nil {
				return err
			}
			f.surroundings.standIns[f.path(file.name)] = stampOf(f.path(file.name), info)
		}
	}
	return nil
}

func (f *Folder) restoreWritten(ctx context.Context) error {
	for _, file := range f.snapshot.written {
		if err := extract(ctx, file, f.Dir); err != nil {
			return err
		}
	}
	return nil
}

// extract writes one entry, in the place of any file that is there.
func extract(ctx context.Context, file savedFile, dir string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	path := filepath.Join(dir, file.name)
	if file.Mode().IsDir() {
		return makeDir(path, file.Mode())
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if file.Mode().Type() == fs.ModeSymlink {
		target, err := io.ReadAll(content)
		return errors.Join(err, os.Symlink(string(target), path))
	}
	if err := writeFile(path, content, file.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(path, file.Modified, file.Modified)
}
