package workdir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// MarkRun comes before the stack runs in the copy.
func (c *Copy) MarkRun() error {
	if c.record.HasRun {
		return nil
	}
	c.record.HasRun = true
	return c.record.save(c.root)
}

// HasRun reports whether the stack has run in the copy, since its files were last carried out of it.
func (c *Copy) HasRun() bool { return c.record.HasRun }

// visitWritten visits each entry that is not as we placed it, by its path from Dir.
func (c *Copy) visitWritten(visit func(name string, found fs.DirEntry) error) {
	mirror := mirrorIn(c.root)
	// What cannot be read is not listed.
	_ = tree.Walk(context.Background(), mirror, func(inMirror string, found fs.DirEntry) error {
		path := filepath.Join(mirror, inMirror)
		name := tree.Relative(c.Dir, path)
		if isTerraforms(name) || name == LockFile || name == claimFile || tfconfig.IsGenerated(name) {
			return fs.SkipDir
		}
		info, err := found.Info()
		if err != nil || tree.Contains(path, c.Dir) || c.record.isUntouched(name, path, info) {
			return err
		}
		return visit(name, found)
	})
}

// Written lists what runs have written into the copy, as absolute paths. A new folder stands for all that is in it.
func (c *Copy) Written() (paths []string) {
	c.visitWritten(func(name string, found fs.DirEntry) error {
		if found.IsDir() && !filepath.IsLocal(name) {
			return nil
		}
		paths = append(paths, c.path(name))
		return fs.SkipDir
	})
	return paths
}

// WrittenFiles gives the path of each file and link that runs have written, by its name.
func (c *Copy) WrittenFiles() map[string]string {
	paths := map[string]string{}
	c.visitWritten(func(name string, found fs.DirEntry) error {
		if !found.IsDir() {
			paths[name] = c.path(name)
		}
		return nil
	})
	return paths
}

// WrittenUnder is WrittenFiles for a stack that this run may not change. It is empty unless that last ran in a copy.
func WrittenUnder(root string) map[string]string {
	last, err := readRecord(root)
	if err != nil || last.Version == 0 || last.Version == recordVersion && !last.HasRun {
		return nil
	}
	c := Copy{Dir: filepath.Join(mirrorIn(root), last.Place), root: root, record: last}
	return c.WrittenFiles()
}

// Carry moves these written files to where a run in place would have put them, and lists those that it has moved.
func (c *Copy) Carry(names []string) (carried []string, err error) {
	for _, name := range names {
		isCarried, err := c.carry(name)
		if err != nil {
			return nil, err
		}
		if isCarried {
			carried = append(carried, name)
		}
	}
	c.record.HasRun = false
	return carried, c.record.save(c.root)
}

// CarryOutside does so for what lies outside the stack's folder. Of the files that the run removed there,
// it removes those in owned, which holds absolute paths.
func (c *Copy) CarryOutside(owned []string) error {
	for name := range c.WrittenFiles() {
		if filepath.IsLocal(name) {
			continue
		}
		if _, err := c.carry(name); err != nil {
			return err
		}
	}
	for _, path := range owned {
		name := tree.Relative(c.Dir, path)
		if !filepath.IsLocal(name) && !tree.Exists(path) && c.isAsPlaced(name) {
			if err := os.Remove(c.real(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Copy) real(name string) string { return filepath.Join(c.sources.anchors()[0], name) }

// isAsPlaced reports whether the real file is still the one that the run started from.
func (c *Copy) isAsPlaced(name string) bool {
	info, err := os.Lstat(c.real(name))
	return err == nil && !info.IsDir() && c.record.Placed[name] == tree.StampOf(c.real(name), info)
}

// carry replaces no file of the stack's own, and none outside that the run has not seen.
func (c *Copy) carry(name string) (isCarried bool, err error) {
	path := c.path(name)
	real := c.real(name)
	switch {
	case tree.LinkTarget(real) == path: // a dry run borrowed it, and was killed
		err = os.Remove(real)
	case tree.SameContent(path, real):
		return false, os.Remove(path)
	case !filepath.IsLocal(name) && c.isAsPlaced(name):
		err = os.Remove(real)
	case tree.Exists(real):
		reason := fmt.Sprintf("a run wrote %s in a copy, and your tree has another", c.sources.Label(name))
		return false, c.setAside(path, reason)
	}
	if err == nil {
		err = tree.Move(path, real)
	}
	if err != nil {
		c.warn(fmt.Sprintf("a run wrote %s, which stays in %s: %v", c.sources.Label(name), path, err))
	}
	return err == nil, nil
}

// Inherit gives a stack that has never run under root what it has under the root of its former id.
func Inherit(former, root string) error {
	last, err := readRecord(former)
	if err != nil || last.Version == 0 || tree.Exists(filepath.Join(root, recordFile)) {
		return err
	}
	if err := tree.Copy(mirrorIn(former), mirrorIn(root)); err != nil {
		return err
	}
	// That points at the former state.
	if err := os.RemoveAll(filepath.Join(mirrorIn(root), last.Place, DataDir)); err != nil {
		return err
	}
	return tree.CopyFile(filepath.Join(former, recordFile), filepath.Join(root, recordFile))
}
