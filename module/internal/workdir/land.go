package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A write through a link reaches the real thing at once. But a run that creates, replaces or removes a name right in
// one of the mirror's levels changes only the mirror, and here that is done again in the real folder.

func (f *Folder) land(around *surroundings) error {
	var failures []error
	// If the folder itself is gone, a person or a cleaner took the links, and not the run.
	if exists(filepath.Join(f.root, recordFile)) && exists(f.Dir) {
		failures = append(failures, f.repeatRemovals(around))
	}
	isLevel := func(path string) bool {
		return contains(path, f.Dir) || slices.ContainsFunc(around.levels, func(at level) bool { return at.dir == path })
	}
	for _, at := range around.levels {
		entries, _ := os.ReadDir(at.dir) // the run may have removed it
		for _, found := range entries {
			path := filepath.Join(at.dir, found.Name())
			if real, linked := around.links[path]; linked && linkTarget(path) == ourLink(real) || isLevel(path) {
				continue
			}
			failures = append(failures, f.landEntry(around, path, filepath.Join(at.reals[0], found.Name())))
		}
	}
	return errors.Join(failures...)
}

// repeatRemovals handles the links that are gone. It deletes nothing: a file is kept aside, and a folder stays.
func (f *Folder) repeatRemovals(around *surroundings) error {
	gone := map[string]string{}
	for path, real := range around.links {
		if !exists(path) && exists(real) && exists(filepath.Dir(path)) {
			gone[ourLink(real)] = real
		}
	}
	if len(gone) == 0 {
		return nil
	}
	failures := []error{f.repeatMoves(gone)}
	for _, real := range gone {
		if info, err := os.Lstat(real); err == nil && info.IsDir() {
			f.warn(fmt.Sprintf("the run removed the folder %s, which tfgate leaves where it is", f.name(real)))
			continue
		}
		_, err := f.keep(real)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// The search for a moved link gives up after this many entries of a folder.
const longestSearch = 200_000

// repeatMoves finds the links in gone that the run moved, and puts the real thing in the place of each.
func (f *Folder) repeatMoves(gone map[string]string) error {
	dirs := []string{f.mirror(), f.sources.Base}
	for _, real := range gone {
		dirs = append(dirs, filepath.Dir(real))
	}
	slices.Sort(dirs[1:])
	var failures []error
	for _, dir := range slices.Compact(dirs) {
		seen := 0
		_ = filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
			switch seen++; {
			case len(gone) == 0 || seen > longestSearch:
				return fs.SkipAll
			case err != nil || found.IsDir() && (isToolData(path) || slices.Contains(f.sources.Hidden, path)):
				return fs.SkipDir
			}
			if real := gone[linkTarget(path)]; real != "" {
				delete(gone, ourLink(real))
				failures = append(failures, os.Remove(path), move(real, path))
			}
			return nil
		})
	}
	return errors.Join(failures...)
}

// landEntry moves what is at path in the mirror to real.
func (f *Folder) landEntry(around *surroundings, path, real string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	approved, isStandIn := around.standIns[path]
	switch {
	case info.IsDir() && (isStandIn || isDir(real)):
		return f.landContent(around, path, real)
	case isStandIn && approved.looksLike(stampOf(path, info)):
		return os.Remove(path)
	// The run copied one of our links.
	case isOurLink(path):
		return errors.Join(copyTree(filepath.Clean(linkTarget(path)), real), os.Remove(path))
	case exists(real) && sameContent(path, real):
		return os.Remove(path)
	case isDir(real):
		return f.setAside(path, fmt.Sprintf("the run wrote the file %s, where there is a folder", f.name(real)))
	case exists(real):
		if _, err := f.keep(real); err != nil {
			return f.setAside(path, fmt.Sprintf("the run wrote %s, which could not be replaced: %v", f.name(real), err))
		}
	}
	if err := move(path, real); err != nil {
		return f.setAside(path, fmt.Sprintf("the run wrote %s, which could not be put there: %v", f.name(real), err))
	}
	return nil
}

func (f *Folder) landContent(around *surroundings, dir, real string) error {
	entries, err := os.ReadDir(dir)
	failures := []error{err}
	for _, found := range entries {
		failures = append(failures, f.landEntry(around, filepath.Join(dir, found.Name()), filepath.Join(real, found.Name())))
	}
	return errors.Join(append(failures, syscall.Rmdir(dir))...)
}
