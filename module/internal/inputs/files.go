package inputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Sums holds a digest of each thing, by its name. They could give a weak secret away.
type Sums map[string]string

// Cache lets the stacks of a run share the digests of the files that they share. The zero value is ready.
type Cache struct{ sums sync.Map }

func (c *Cache) sumOf(path string, info fs.FileInfo) (string, error) {
	version := struct {
		path string
		tree.Stamp
	}{path, tree.StampOf(path, info)}
	if sum, isKnown := c.sums.Load(version); isKnown {
		return sum.(string), nil
	}
	sum, err := tree.FileDigest(path)
	if err == nil {
		c.sums.Store(version, sum)
	}
	return sum, err
}

// Files digests what a stack sees on the disk, by content alone, so that a new checkout gives the same.
type Files struct {
	// Dir is the stack's folder, where the names start.
	Dir   string
	Cache *Cache
	// Ignores spots, by its absolute path, what is no input: a file of tfgate's, or one that a stack writes.
	Ignores func(path string) bool
	// Budget is how many bytes may be read. Zero means any number.
	Budget int64
}

// ErrOverBudget is the answer once the budget is spent.
var ErrOverBudget = errors.New("its files are too large to digest in every run")

// Opening a file costs about as much as reading this many bytes.
const costOfFile = 8 << 10

// isTools reports whether an entry belongs to git, Terraform, Python or tfgate, and to no configuration.
func isTools(path string) bool {
	name := filepath.Base(path)
	return slices.Contains([]string{".git", ".terraform", ".tfgate", "__pycache__"}, name) ||
		stateFile.MatchString(name)
}

var stateFile = regexp.MustCompile(`\.tfstate(\.backup|\.d|\.moved|\.lock\.info|\.\d+\.backup)?$`)

// listName is the name of the sum of what a glob matches.
func listName(read Read) string { return listPrefix + filepath.Join(read.Path, read.Glob) }

const listPrefix = "the list of "

// Sum digests the reads. What is missing has no sum.
func (f Files) Sum(ctx context.Context, reads []Read) (Sums, error) {
	return f.sumBut(ctx, reads, func(string) bool { return false })
}

// sumBut leaves out some of the files in a folder.
func (f Files) sumBut(ctx context.Context, reads []Read, isLeftOut func(name string) bool) (Sums, error) {
	s := summing{Files: f, sums: Sums{}, folders: map[string]string{}, isLeftOut: isLeftOut}
	for _, read := range reads {
		if err := s.addRead(ctx, read); err != nil {
			return nil, err
		}
	}
	return s.sums, nil
}

type summing struct {
	Files
	sums      Sums
	spent     int64
	isLeftOut func(name string) bool
	// folders holds the name under which each was added. So a loop of links ends.
	folders map[string]string
}

func (s *summing) addRead(ctx context.Context, read Read) error {
	path := tree.From(s.Dir, read.Path)
	if read.Glob == "" {
		return s.add(ctx, read.Path, path)
	}
	isHidden := func(path string) bool { return isTools(path) || s.Ignores(path) }
	names, _ := tfconfig.FileSet(path, read.Glob, isHidden) // a malformed glob matches nothing
	names = slices.DeleteFunc(names, func(name string) bool { return isHidden(filepath.Join(path, name)) })
	s.sums[listName(read)] = digest.OfValues(strings.Join(names, "\n"))
	return nil
}

// add follows links.
func (s *summing) add(ctx context.Context, name, path string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := os.Stat(path)
	// A link that leads nowhere is as missing as no file. Whatever else is wrong, Terraform meets too.
	if err != nil || s.Ignores(path) {
		return nil //nolint:nilerr // see above
	}
	s.spent += costOfFile + info.Size()
	switch {
	case s.Budget > 0 && s.spent > s.Budget:
		return ErrOverBudget
	case info.IsDir():
		return s.addFolder(ctx, name, path)
	case !info.Mode().IsRegular():
		return nil
	}
	sum, err := s.Cache.sumOf(path, info)
	if errors.Is(err, fs.ErrPermission) {
		return nil // no program of the run can read it either
	}
	s.sums[name] = fmt.Sprint(sum, info.Mode()&0o100 != 0)
	return err
}

func (s *summing) addFolder(ctx context.Context, name, path string) error {
	resolved := tree.Resolved(path)
	// A folder that a link leads to has other neighbours than the link has.
	if resolved != path && !filepath.IsAbs(name) {
		s.sums[linkPrefix+name] = tree.Relative(s.Dir, resolved)
	}
	if _, isDone := s.folders[resolved]; isDone {
		return nil
	}
	s.folders[resolved] = name
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, entry := range entries {
		child := filepath.Join(resolved, entry.Name())
		isScratch := entry.IsDir() && tree.IsScratch(child)
		if isTools(child) || isScratch || !entry.IsDir() && s.isLeftOut(entry.Name()) {
			continue
		}
		if err := s.add(ctx, s.nameOf(name, child), child); err != nil {
			return err
		}
	}
	return nil
}

const linkPrefix = "the link "

// nameOf gives a file one name, by whichever folder it is found.
func (s *summing) nameOf(folder, path string) string {
	if filepath.IsAbs(folder) {
		return path
	}
	return tree.Relative(s.Dir, path)
}

// Labelled gives each sum the name that label makes of its path.
func (s Sums) Labelled(label func(path string) string) Sums {
	labelled := Sums{}
	for name, sum := range s {
		labelled[labelOf(name, label)] = sum
	}
	return labelled
}

func labelOf(name string, label func(path string) string) string {
	for _, prefix := range []string{listPrefix, linkPrefix} {
		if path, hasPrefix := strings.CutPrefix(name, prefix); hasPrefix {
			return prefix + label(path)
		}
	}
	return label(name)
}
