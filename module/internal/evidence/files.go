package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Cache lets the stacks of a run share the digests of the files that they share. The zero value is ready.
type Cache struct{ sums sync.Map }

func (c *Cache) sumOf(path string, info fs.FileInfo) (string, error) {
	version := workdir.VersionOf(path, info)
	if sum, isKnown := c.sums.Load(version); isKnown {
		return sum.(string), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum, err := digest.OfReader(file)
	if err == nil {
		c.sums.Store(version, sum)
	}
	return sum, err
}

// Files digests what a stack sees on the disk, by content alone, so that a new checkout gives the same.
type Files struct {
	Sources *workdir.Sources
	Cache   *Cache
	Sums    Sums
	// Budget is how many bytes may be read.
	Budget int64

	// folders holds the name under which each was added. So a loop of links ends.
	folders map[string]string
}

// ErrOverBudget is the answer once the budget is spent.
var ErrOverBudget = errors.New("its files are too large to digest in every run")

// Opening a file costs about as much as reading this many bytes.
const costOfFile = 8 << 10

// AddOwn adds the stack's own files.
func (f *Files) AddOwn(ctx context.Context) error {
	files, err := f.Sources.Files(ctx)
	for _, file := range files {
		if name := f.Sources.Label(file.Name); file.Content != nil {
			f.Sums[name] = digest.Of(file.Content)
		} else if err == nil {
			err = f.add(ctx, name, file.Path)
		}
	}
	return err
}

// AddRead adds something that the configuration reads, from each folder whose surroundings the stack sees.
func (f *Files) AddRead(ctx context.Context, read tfconfig.Read) error {
	if filepath.IsAbs(read.Path) {
		return f.addReadAt(ctx, read, read.Path, read.Path)
	}
	for _, anchor := range f.Sources.Anchors() {
		path, name := filepath.Join(anchor, read.Path), f.Sources.Label(read.Path)
		if anchor != f.Sources.Home() {
			name, _ = filepath.Rel(f.Sources.Base, path) // both are absolute
		}
		if err := f.addReadAt(ctx, read, name, path); err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) addReadAt(ctx context.Context, read tfconfig.Read, name, path string) error {
	if read.Glob != "" {
		names, err := f.matches(path, read.Glob)
		f.Sums["the list of "+filepath.Join(name, read.Glob)] = digest.OfValues(names)
		return err
	}
	// A module that a link leads to has other neighbours than the link has.
	if resolved := workdir.Resolved(path); resolved != path && !filepath.IsAbs(read.Path) {
		f.Sums["the link to "+name], _ = filepath.Rel(f.Sources.Home(), resolved) // both are absolute
	}
	return f.add(ctx, name, path)
}

// AddGlob adds the files that an absolute pattern matches, and all that is in the folders that it does.
func (f *Files) AddGlob(ctx context.Context, pattern string) error {
	base := f.Sources.Base
	// The deployment's own folder may have a character of a pattern in its name.
	glob, _ := filepath.Rel(base, pattern) // both are absolute
	names, err := f.matches(base, glob)
	within, _ := f.matches(base, glob+"/**") // it fails only if the other does
	for _, name := range slices.Concat(names, within) {
		if err == nil {
			err = f.add(ctx, name, filepath.Join(base, name))
		}
	}
	return err
}

func (f *Files) matches(dir, glob string) ([]string, error) {
	// A work folder has links to every level of the machine.
	return tfconfig.FileSet(dir, glob, f.Sources.IsOurs)
}

// add follows links.
func (f *Files) add(ctx context.Context, name, path string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := os.Stat(path)
	if err != nil {
		// A link that leads nowhere is as missing as no file. Whatever else is wrong, Terraform meets too.
		if !errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	}
	if f.Budget -= costOfFile + info.Size(); f.Budget < 0 {
		return ErrOverBudget
	}
	switch {
	case info.IsDir():
		return f.addFolder(ctx, name, path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("it reads %s, which is no file", name)
	}
	sum, err := f.Cache.sumOf(path, info)
	f.Sums[name] = fmt.Sprint(sum, info.Mode()&0o100 != 0)
	return err
}

func (f *Files) addFolder(ctx context.Context, name, path string) error {
	resolved := workdir.Resolved(path)
	if first, isDone := f.folders[resolved]; isDone {
		if first != name {
			f.Sums[name] = "as " + first
		}
		return nil
	}
	if f.folders == nil {
		f.folders = map[string]string{}
	}
	f.folders[resolved] = name
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(resolved, entry.Name())
		if err == nil && !f.Sources.IsOurs(child) && !workdir.IsTools(entry.Name()) {
			err = f.add(ctx, strings.TrimPrefix(name+"/"+entry.Name(), "./"), child)
		}
	}
	return err
}
