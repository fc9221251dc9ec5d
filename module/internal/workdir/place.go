package workdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// A file is copied, so that a write to it stays in the work folder. A larger one is a hard link until something is
// applied, so that a plan costs the same however large the files are that it does not read.
const largestCopy = 256 << 10

// Refresh makes the folder hold what the sources hold now. It keeps what runs have written.
func (f *Folder) Refresh(ctx context.Context) (err error) {
	if f.placed, err = f.sources.list(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return err
	}
	next := make(map[string]stamp, len(f.placed))
	if err := f.removeVanished(next); err != nil {
		return err
	}
	var missing []string
	// Parents come first, so a path is never followed through what stands in a folder's way.
	for _, name := range slices.Sorted(maps.Keys(f.placed)) {
		next[name] = f.placed[name].stamp
		inPlace, err := f.makeRoom(name)
		if err != nil {
			return err
		}
		if !inPlace {
			missing = append(missing, name)
		}
	}
	if !maps.Equal(next, f.record.Placed) {
		f.record.Placed = next
		if err := f.saveRecord(); err != nil {
			return err
		}
	}
	for _, name := range missing {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := f.place(name); err != nil {
			return err
		}
	}
	return nil
}

// Outdated reports whether the sources have changed since the last Refresh.
func (f *Folder) Outdated(ctx context.Context) (bool, error) {
	now, err := f.sources.list(ctx)
	return !maps.EqualFunc(now, f.placed, func(a, b entry) bool { return a.stamp == b.stamp }), err
}

// removeVanished removes what we placed and the sources no longer have. One that a run wrote to stays, and in kept.
func (f *Folder) removeVanished(kept map[string]stamp) error {
	var vanished []string
	for name, placed := range f.record.Placed {
		if now, found := f.placed[name]; !found || placed.Mode.IsDir() && !now.mode.IsDir() {
			vanished = append(vanished, name)
		}
	}
	slices.Sort(vanished)
	for _, name := range slices.Backward(vanished) {
		info, err := os.Lstat(f.path(name))
		switch {
		case err != nil || !f.isReachedDirectly(name):
		case !f.isUntouched(name, info):
			kept[name] = f.record.Placed[name]
		case info.IsDir():
			_ = syscall.Rmdir(f.path(name)) // it stays if a run wrote into it
		default:
			if err := os.Remove(f.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// isReachedDirectly is false where a run has put a link in a folder's place: what lies beyond it is not ours.
func (f *Folder) isReachedDirectly(name string) bool {
	parent := filepath.Dir(f.path(name))
	resolved, err := filepath.EvalSymlinks(parent)
	return err == nil && resolved == parent
}

// makeRoom reports whether the source's entry is in place, and otherwise clears its path.
func (f *Folder) makeRoom(name string) (inPlace bool, err error) {
	path, source := f.path(name), f.placed[name]
	info, err := os.Lstat(path)
	switch placed := f.record.Placed[name]; {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case info.IsDir() && source.mode.IsDir():
		return placed == source.stamp, nil
	case !info.IsDir() && f.isUntouched(name, info):
		if placed == source.stamp {
			return true, nil
		}
		return false, os.Remove(path)
	// The user's lock file is the one that counts, whatever an init added to our copy.
	case name == LockFile:
		return false, os.Remove(path)
	// In place, the run's write would have replaced the source. So it stands until the source changes.
	case !source.mode.IsDir() && placed.looksLike(source.stamp) && placed.Digest == source.stamp.Digest:
		return true, nil
	case sameContent(path, source.origin):
		return false, os.Remove(path)
	}
	return false, f.setAside(path, fmt.Sprintf("a run wrote %s, and the sources now have another", name))
}

func (f *Folder) place(name string) error {
	path, source := f.path(name), f.placed[name]
	switch {
	case source.mode.IsDir():
		return makeDir(path, source.mode)
	case source.target != "":
		return os.Symlink(source.target, path)
	case source.content != nil:
		return f.install(path, func(scratch string) error {
			return errors.Join(writeFile(scratch, bytes.NewReader(source.content), source.mode), os.Chtimes(scratch, textTime, textTime))
		})
	// A hard link needs the same disk, and the right to write the file.
	case source.stamp.Size > largestCopy && os.Link(source.origin, path) == nil:
		return nil
	}
	return f.install(path, func(scratch string) error { return copyFile(source.origin, scratch) })
}

// install puts a file in place whole, since half of one would pass for something that a run wrote.
func (f *Folder) install(path string, write func(scratch string) error) error {
	scratch := filepath.Join(f.root, "scratch")
	err := write(scratch)
	if errors.Is(err, fs.ErrExist) && os.Remove(scratch) == nil {
		err = write(scratch)
	}
	if err != nil {
		_ = os.Remove(scratch)
		return err
	}
	return os.Rename(scratch, path)
}

// hardLinks lists the entries that are the user's very files.
func (f *Folder) hardLinks() map[string]fs.FileInfo {
	links := map[string]fs.FileInfo{}
	for name, source := range f.placed {
		if source.stamp.Size <= largestCopy || source.content != nil {
			continue
		}
		ours, err := os.Lstat(f.path(name))
		if theirs, _ := os.Lstat(source.origin); err == nil && os.SameFile(ours, theirs) {
			links[name] = ours
		}
	}
	return links
}

// BeforeApply readies the folder for resources and provisioners: no write of theirs reaches the sources,
// and the files that an approved plan made are there.
func (f *Folder) BeforeApply(ctx context.Context) error {
	for name := range f.hardLinks() {
		if err := f.install(f.path(name), func(scratch string) error { return copyFile(f.path(name), scratch) }); err != nil {
			return err
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	if f.snapshot != nil {
		return f.restoreWritten(ctx)
	}
	return nil
}

// setAside keeps what must give way, and says where.
func (f *Folder) setAside(path, why string) error {
	kept, err := f.keep(path)
	if err == nil {
		f.warn(fmt.Sprintf("%s; it is kept as %s", why, kept))
	}
	return err
}

func (f *Folder) keep(path string) (string, error) {
	parent := filepath.Join(f.root, "kept")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", err
	}
	kept := filepath.Join(dir, filepath.Base(path))
	return kept, move(path, kept)
}

// Fingerprint changes with the content of the stack's own files. Of a large file it takes only the size.
func (f *Folder) Fingerprint() string {
	parts := map[string]any{}
	for name, source := range f.placed {
		switch {
		case name == LockFile || isToolData(name) || source.mode.IsDir():
		case source.mode.IsRegular() && source.stamp.Size <= largestCopy:
			parts[name], _ = fileDigest(f.path(name)) // a run may have removed it
		default:
			parts[name] = []any{source.target, source.stamp.Size}
		}
	}
	return digest.OfValues(parts)
}
