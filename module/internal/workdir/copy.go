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
	"strings"
	"syscall"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Copy is a stack's own corner of work_dir. Its user keeps other runs out of it.
//
// It lies at the end of a mirror of the source's absolute path, such as ROOT/files/home/ann/infra/app, so that what the
// stack reads around its folder has room at the same relative path. Until Fill, it holds only the data folder.
type Copy struct {
	Dir string

	root    string
	sources *Sources
	record  record
	warn    func(string)
	// isFilled says that this run has filled it before.
	isFilled bool
}

// CopyDir is where the copy of these sources lies under root, which has no link in it.
func CopyDir(root string, sources *Sources) string {
	return filepath.Join(mirrorIn(root), sources.home().Place)
}

func mirrorIn(root string) string { return filepath.Join(root, "files") }

// Open brings along what earlier runs left under root, if the source has moved since.
func Open(root string, sources *Sources, warn func(string)) (*Copy, error) {
	c := &Copy{Dir: CopyDir(root, sources), root: root, sources: sources, warn: warn}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	found, err := readRecord(root)
	if err != nil {
		return nil, err
	}
	c.record, err = upgraded(root, found)
	if err != nil {
		return nil, err
	}
	place := sources.home().Place
	if err := moveMirror(root, c.record.Place, place); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	if found.Version == recordVersion && found.Place == place && found.Home == sources.Home() {
		return c, nil
	}
	c.record.Place = place
	c.record.Home = sources.Home()
	return c, c.record.save(root)
}

// moveMirror moves the part of the mirror that both places have in common, so that the copy keeps its neighbours.
func moveMirror(root, from, to string) error {
	if from == "" || from == to {
		return nil
	}
	for filepath.Base(from) == filepath.Base(to) && filepath.Dir(from) != "/" && filepath.Dir(to) != "/" {
		from = filepath.Dir(from)
		to = filepath.Dir(to)
	}
	// One may lie within the other, so it steps aside first. A killed run is finished from there.
	aside := filepath.Join(root, "moving")
	old := filepath.Join(mirrorIn(root), from)
	if !tree.Exists(aside) && tree.Exists(old) {
		if err := os.Rename(old, aside); err != nil {
			return err
		}
	}
	if !tree.Exists(aside) {
		return nil
	}
	tree.PruneEmpty(mirrorIn(root))
	moved := filepath.Join(mirrorIn(root), to)
	if !tree.Exists(moved) {
		return tree.Move(aside, moved)
	}
	if err := tree.Copy(aside, moved); err != nil {
		return err
	}
	return os.RemoveAll(aside)
}

func (c *Copy) path(name string) string { return filepath.Join(c.Dir, name) }

// Reach adds to what the copy has from around the stack's folder, and reports whether any of it is new.
func (c *Copy) Reach(reads []tfconfig.Read) (isNew bool) {
	known := len(c.record.Outside)
	c.record.Outside = tfconfig.SortedReads(slices.Concat(c.record.Outside, reads))
	return len(c.record.Outside) > known
}

// VersionFiles are those that a version manager finds by walking up.
var VersionFiles = []string{".terraform-version", ".opentofu-version", ".tool-versions"}

func (c *Copy) wanted(ctx context.Context) (map[string]entry, error) {
	own, err := c.sources.list(ctx)
	if err != nil {
		return nil, err
	}
	reads := slices.Concat(c.record.Outside, linkTargets(own))
	for up := range strings.Count(c.sources.Home(), "/") {
		for _, name := range VersionFiles {
			reads = append(reads, tfconfig.Read{Path: strings.Repeat("../", up+1) + name})
		}
	}
	outside, err := c.sources.listOutside(ctx, reads)
	if err != nil {
		return nil, err
	}
	for name, found := range outside {
		path := c.path(name)
		name = tree.Relative(c.Dir, path)
		_, isTaken := own[name]
		if !isTaken && tree.Contains(mirrorIn(c.root), path) && !tree.Contains(c.Dir, path) &&
			!tree.Contains(path, c.Dir) {
			own[name] = found
		}
	}
	// Without it, git would answer for the checkout that holds work_dir.
	if top := tree.Repository(c.sources.Home()); c.sources.IsClone() && top != "" {
		git := filepath.Join(top, ".git")
		own[tree.Relative(c.sources.Home(), git)] = entry{git, tree.Stamp{Mode: fs.ModeSymlink, Target: git}, nil}
	}
	return own, nil
}

// Fill makes the copy hold what the sources hold now. It keeps what runs have written.
func (c *Copy) Fill(ctx context.Context) error {
	wanted, err := c.wanted(ctx)
	if err != nil {
		return err
	}
	next, err := c.removeVanished(wanted)
	if err != nil {
		return err
	}
	var missing []string
	// Parents come first, so a path is never followed through what stands in a folder's way.
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if isBelowLink(name, wanted) {
			continue
		}
		next[name] = wanted[name].stamp
		isThere, err := c.makeRoom(name, wanted[name])
		if err != nil {
			return err
		}
		if !isThere {
			missing = append(missing, name)
		}
	}
	c.record.Placed = next
	if err := c.record.save(c.root); err != nil {
		return err
	}
	for _, name := range missing {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := c.place(name, wanted[name]); err != nil {
			return err
		}
	}
	c.isFilled = true
	return nil
}

// isBelowLink spots a file that one read reached through a link, which another read copies as a link.
func isBelowLink(name string, wanted map[string]entry) bool {
	for dir := filepath.Dir(name); strings.HasPrefix(dir, "../") && filepath.Base(dir) != ".."; dir = filepath.Dir(dir) {
		if wanted[dir].stamp.Target != "" {
			return true
		}
	}
	return false
}

// removeVanished removes what we placed and the sources no longer have. It returns those that a run wrote to.
func (c *Copy) removeVanished(wanted map[string]entry) (map[string]tree.Stamp, error) {
	kept := make(map[string]tree.Stamp, len(wanted))
	var vanished []string
	for name, placed := range c.record.Placed {
		if now, isWanted := wanted[name]; !isWanted || placed.Mode.IsDir() && !now.isDir() {
			vanished = append(vanished, name)
		}
	}
	slices.Sort(vanished)
	for _, name := range slices.Backward(vanished) {
		path := c.path(name)
		info, err := os.Lstat(path)
		switch {
		// Where a run has put a link in a folder's place, what lies beyond it is not ours.
		case err != nil || tree.Resolved(filepath.Dir(path)) != filepath.Dir(path):
		case !c.record.isUntouched(name, path, info):
			kept[name] = c.record.Placed[name]
		case info.IsDir():
			_ = syscall.Rmdir(path) // it stays if a run wrote into it
		default:
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

// makeRoom reports whether the source's entry is there, and otherwise clears its path.
func (c *Copy) makeRoom(name string, source entry) (isThere bool, err error) {
	path := c.path(name)
	placed := c.record.Placed[name]
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return false, nil
	case err != nil:
		return false, err
	case info.IsDir() && source.isDir():
		return placed == source.stamp, nil
	case !info.IsDir() && c.record.isUntouched(name, path, info):
		if placed == source.stamp {
			return true, nil
		}
		return false, os.Remove(path)
	case name == LockFile && placed == source.stamp && c.mayKeepLockFile():
		return true, nil
	case name == LockFile:
		return false, os.Remove(path)
	// In place, the run's write would have replaced the source. So it stands until the source changes.
	case !source.isDir() && placed.LooksLike(source.stamp) && placed.Digest == source.stamp.Digest:
		return true, nil
	case tree.SameContent(path, source.origin):
		return false, os.Remove(path)
	}
	return false, c.setAside(
		path,
		fmt.Sprintf("a run wrote %s, and the sources now have another", c.sources.Label(name)),
	)
}

// mayKeepLockFile judges one that an init has changed. The apply needs the one that its plan had. A later run takes
// its versions from the user's again, and keeps only added checksums.
func (c *Copy) mayKeepLockFile() bool {
	if c.isFilled {
		return true
	}
	changed, _ := os.ReadFile(c.path(LockFile)) // one that cannot be read is replaced
	return maps.Equal(tfconfig.LockedVersions(changed), tfconfig.LockedVersions(c.sources.Original(LockFile)))
}

// place puts a file there whole, since half of one would pass for something that a run wrote.
func (c *Copy) place(name string, source entry) error {
	path := c.path(name)
	if source.isDir() {
		return tree.MakeDir(path, source.stamp.Mode)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if source.stamp.Target != "" {
		return os.Symlink(source.stamp.Target, path)
	}
	scratch := filepath.Join(c.root, "scratch")
	if err := tree.Remove(scratch); err != nil {
		return err
	}
	if err := source.writeTo(scratch); err != nil {
		return errors.Join(err, tree.Remove(scratch))
	}
	return os.Rename(scratch, path)
}

func (e entry) writeTo(path string) error {
	if e.content == nil {
		return tree.CopyFile(e.origin, path)
	}
	if err := tree.WriteNew(path, bytes.NewReader(e.content), e.stamp.Mode); err != nil {
		return err
	}
	return os.Chtimes(path, textTime, textTime)
}

// setAside keeps what must give way, and says where.
func (c *Copy) setAside(path, why string) error {
	parent := filepath.Join(c.root, "kept")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	kept := filepath.Join(dir, filepath.Base(path))
	if err := tree.Move(path, kept); err != nil {
		return err
	}
	c.warn(fmt.Sprintf("%s; it is kept as %s", why, kept))
	return nil
}

// Empty leaves a copy in which Terraform finds no configuration, and no secret of ours.
// The sources' subfolders stay, so that the next run need not place them again.
func (c *Copy) Empty() error {
	failures := []error{sweep(c.Dir)}
	for name, placed := range c.record.Placed {
		if placed.Mode.IsDir() || filepath.Dir(name) != "." && placed.Digest == "" {
			continue
		}
		path := c.path(name)
		if info, err := os.Lstat(path); err == nil && c.record.isUntouched(name, path, info) {
			failures = append(failures, os.Remove(path))
		}
	}
	return errors.Join(failures...)
}
