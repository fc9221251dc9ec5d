package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// level is one folder of the mirror, outside the work folder.
type level struct {
	dir string
	// reals holds the folders that it stands for, one for each source. Writes go to the first.
	reals []string
}

// surroundings is what we have put around the work folder.
type surroundings struct {
	levels []level
	// links holds the real path of each link, and standIns the stamp of each approved copy, by path in the mirror.
	links    map[string]string
	standIns map[string]stamp
}

// Our links have a "/./" before their last name, so those of a killed run can be told from links that a resource made.
func ourLink(real string) string {
	return strings.TrimSuffix(filepath.Dir(real), "/") + "/./" + filepath.Base(real)
}

func isOurLink(path string) bool {
	target := linkTarget(path)
	return target != "" && target == ourLink(filepath.Clean(target))
}

// Enter links the work folder to what lies around its sources now. Leave undoes that.
// The links are there only while they are needed, since a tool that followed them would walk the whole disk.
func (f *Folder) Enter(ctx context.Context) error {
	if f.surroundings != nil {
		return nil
	}
	f.surroundings = &surroundings{links: map[string]string{}, standIns: map[string]stamp{}}
	if f.snapshot != nil {
		if err := f.placeStandIns(ctx); err != nil {
			return err
		}
	}
	for _, above := range f.levelsAbove() {
		if err := f.link(ctx, above); err != nil {
			return err
		}
	}
	return nil
}

// Entered reports whether the links are there.
func (f *Folder) Entered() bool { return f.surroundings != nil }

// HasLinks reports whether reading the folder's own files may need Enter.
func (f *Folder) HasLinks() bool {
	for name, placed := range f.placed {
		if placed.target != "" && !isToolData(name) && filepath.Dir(name) == "." {
			return true
		}
	}
	return false
}

// levelsAbove pairs each folder above the work folder with those above the sources, the nearest first.
func (f *Folder) levelsAbove() (levels []level) {
	reals := f.sources.Anchors()
	for dir := f.Dir; dir != f.mirror(); {
		dir = filepath.Dir(dir)
		var parents []string
		for i, real := range reals {
			// Above the root, a later source has nothing more to add.
			if parent := filepath.Dir(real); (i == 0 || parent != real) && !slices.Contains(parents, parent) {
				parents = append(parents, parent)
			}
		}
		levels, reals = append(levels, level{dir, parents}), parents
	}
	return levels
}

func (f *Folder) link(ctx context.Context, at level) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := os.MkdirAll(at.dir, 0o700); err != nil {
		return err
	}
	f.surroundings.levels = append(f.surroundings.levels, at)
	for name, reals := range f.siblings(at) {
		path := filepath.Join(at.dir, name)
		_, isStandIn := f.surroundings.standIns[path]
		var err error
		switch {
		case isStandIn || contains(path, f.Dir):
		case len(reals) > 1 || f.holdsHidden(reals[0]) || f.holdsStandIn(path):
			err = f.link(ctx, level{path, reals})
		default:
			f.surroundings.links[path] = reals[0]
			err = os.Symlink(ourLink(reals[0]), path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// siblings lists what a level shows. Where sources have the same name, folders merge, and otherwise the first source wins.
func (f *Folder) siblings(at level) map[string][]string {
	byName := map[string][]string{}
	for _, real := range at.reals {
		entries, _ := os.ReadDir(real) // a folder that we may not list shows nothing
		for _, found := range entries {
			path, earlier := filepath.Join(real, found.Name()), byName[found.Name()]
			switch {
			case slices.Contains(f.sources.Hidden, path):
			case len(earlier) == 0:
				byName[found.Name()] = []string{path}
			case found.IsDir() && !isToolData(path) && isDir(earlier[0]):
				byName[found.Name()] = append(earlier, path)
			}
		}
	}
	return byName
}

// holdsHidden spots the way to our own folders. A link there would lead a "**" back into the mirror, without end.
func (f *Folder) holdsHidden(real string) bool {
	return slices.ContainsFunc(f.sources.Hidden, func(hidden string) bool { return contains(real, hidden) })
}

func (f *Folder) holdsStandIn(path string) bool {
	return f.snapshot != nil && slices.ContainsFunc(f.snapshot.changed, func(name string) bool { return contains(path, f.path(name)) })
}

// Leave moves what the run wrote around the work folder to the real place, and takes the links away.
func (f *Folder) Leave() error {
	around := f.surroundings
	if around == nil {
		return nil
	}
	f.surroundings = nil
	failures := []error{f.land(around)}
	for path := range around.links {
		if !isOurLink(path) {
			continue
		}
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	for _, at := range slices.Backward(around.levels) {
		if !contains(at.dir, f.Dir) {
			pruneEmpty(at.dir)
		}
	}
	return errors.Join(failures...)
}
