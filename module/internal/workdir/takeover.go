package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// takeOver collects what earlier runs left in the mirror, outside the present work folder:
// the work folder of a checkout that has moved, the links and writes of a killed or kept run,
// and the folders of tfgate 1.0, which had one for each checkout and git ref.
func (f *Folder) takeOver() error {
	earlier := []string{filepath.Join(f.mirror(), f.record.Place)}
	if f.record.Version == 0 {
		var err error
		if earlier, err = f.releasedFolders(); err != nil {
			return err
		}
	}
	if err := f.removeLeftLinks(f.mirror(), earlier); err != nil {
		return err
	}
	// The old and the new path may lie within each other, so the old mirror steps aside first.
	from := filepath.Join(f.root, "previous")
	moved := slices.ContainsFunc(earlier, func(dir string) bool { return dir != f.Dir })
	if moved && !exists(from) && exists(f.mirror()) {
		if err := os.Rename(f.mirror(), from); err != nil {
			return err
		}
	}
	if exists(from) {
		for i, dir := range earlier {
			earlier[i] = filepath.Join(from, strings.TrimPrefix(dir, f.mirror()))
			if err := f.carry(earlier[i], f.Dir); err != nil {
				return err
			}
		}
	} else {
		from = f.mirror()
	}
	for _, dir := range earlier {
		if err := f.carrySurroundings(from, dir, earlier); err != nil {
			return err
		}
	}
	pruneEmpty(filepath.Join(f.root, "previous"))
	if place := f.sources.home().Place; f.record.Place != place || f.record.Home != f.Home {
		f.record.Place, f.record.Home = place, f.Home
		return f.saveRecord()
	}
	return nil
}

// removeLeftLinks removes our links from the levels of the mirror.
func (f *Folder) removeLeftLinks(mirror string, workFolders []string) error {
	if !exists(mirror) || slices.Contains(workFolders, mirror) {
		return nil
	}
	return walk(context.Background(), mirror, func(name string, found fs.DirEntry) error {
		path := filepath.Join(mirror, name)
		if slices.Contains(workFolders, path) {
			return fs.SkipDir
		}
		if found.Type() == fs.ModeSymlink && isOurLink(path) {
			return os.Remove(path)
		}
		return nil
	})
}

// releasedFolders removes what tfgate 1.0 placed, and returns the folders that it ran in, the latest first.
func (f *Folder) releasedFolders() ([]string, error) {
	list := filepath.Join(f.root, "placed")
	content, _ := os.ReadFile(list) // it is there only after a kept or killed run
	for line := range strings.Lines(string(content)) {
		if err := os.Remove(filepath.Join(f.mirror(), strings.TrimSuffix(line, "\n"))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	_ = os.Remove(list)

	lastUsed := map[string]time.Time{}
	var dirs []string
	for _, mirror := range []string{f.mirror(), filepath.Join(f.root, "previous")} {
		// It left the sources' folders behind, empty.
		if pruneEmpty(mirror); !exists(mirror) {
			continue
		}
		err := walk(context.Background(), mirror, func(name string, found fs.DirEntry) error {
			if info, err := found.Info(); err == nil && found.Name() == DataDir {
				dir := filepath.Join(f.mirror(), filepath.Dir(name))
				dirs, lastUsed[dir] = append(dirs, dir), info.ModTime()
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return lastUsed[b].Compare(lastUsed[a]) })
	return dirs, nil
}

// carry moves what is at from to a place that may have something already, which then wins.
func (f *Folder) carry(from, to string) error {
	info, err := os.Lstat(from)
	name := filepath.Base(from)
	switch {
	case err != nil:
		return nil //nolint:nilerr // a run that was killed has carried it already
	case !exists(to):
		if err := move(from, to); err != nil {
			return f.setAside(from, fmt.Sprintf("an earlier run wrote %s, which could not be put there: %v", f.name(to), err))
		}
		return nil
	case (name == DataDir || name == LockFile) && filepath.Dir(to) == f.Dir, sameContent(from, to):
		return os.RemoveAll(from)
	case !info.IsDir() || !isDir(to):
		return f.setAside(from, fmt.Sprintf("an earlier run wrote %s, and there is another now", f.name(to)))
	}
	entries, err := os.ReadDir(from)
	failures := []error{err}
	for _, found := range entries {
		failures = append(failures, f.carry(filepath.Join(from, found.Name()), filepath.Join(to, found.Name())))
	}
	return errors.Join(append(failures, os.Remove(from))...)
}

// carrySurroundings moves what lies above the work folder dir to the same height above the sources.
func (f *Folder) carrySurroundings(mirror, dir string, workFolders []string) error {
	for real := f.Home; dir != mirror; {
		dir, real = filepath.Dir(dir), filepath.Dir(real)
		entries, _ := os.ReadDir(dir) // a new mirror has no levels yet
		for _, found := range entries {
			path := filepath.Join(dir, found.Name())
			if slices.ContainsFunc(workFolders, func(folder string) bool { return contains(path, folder) }) {
				continue
			}
			if pruneEmpty(path); !exists(path) {
				continue
			}
			if err := f.carry(path, filepath.Join(real, found.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// Inherit copies what runs wrote into the work folder under another root, which the stack had under a former id.
func (f *Folder) Inherit(root string) error {
	last, err := readRecord(root)
	former := &Folder{root: root, record: last, Dir: filepath.Join(root, "files", last.Place)}
	if err != nil || last.Version == 0 {
		return err
	}
	var names []string
	for _, path := range former.Written() {
		names = append(names, strings.TrimPrefix(path, former.Dir+"/"))
	}
	for _, name := range []string{LockFile, ErroredState} {
		if former.Has(name) {
			names = append(names, name)
		}
	}
	return CopyMissing(former.Dir, f.Dir, names)
}
