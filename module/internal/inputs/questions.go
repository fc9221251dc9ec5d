package inputs

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Sight says whether a plan finds a file that it does not name.
type Sight int

// The sights, from the weakest.
const (
	Unseen Sight = iota
	Possibly
	Surely
)

// listing is a folder whose names a plan goes through.
type listing struct {
	dir, glob string
	excludes  []string
	sight     Sight
}

// Sees says whether the plan would find a file at this absolute path, with fileset, an archive or a program.
func (s Set) Sees(path string) Sight {
	sight := Unseen
	for _, listed := range s.listings {
		dir, glob := s.split(listed)
		if !tree.Contains(dir, path) {
			continue
		}
		name := tree.Relative(dir, path)
		if doublestar.MatchUnvalidated(glob, name) && !isExcluded(name, listed.excludes) {
			sight = max(sight, listed.sight)
		}
	}
	return sight
}

// Reaches is false if the plan can see nothing in this folder.
func (s Set) Reaches(dir string) bool {
	return slices.ContainsFunc(s.listings, func(listed listing) bool {
		start, _ := s.split(listed)
		return tree.Contains(start, dir) || tree.Contains(dir, start)
	})
}

// split moves the fixed start of a listing's glob to its folder.
func (s Set) split(listed listing) (dir, glob string) {
	start, glob := doublestar.SplitPattern(filepath.Clean(strings.TrimLeft(listed.glob, "/")))
	return filepath.Join(s.abs(listed.dir), start), glob
}

func isExcluded(name string, excludes []string) bool {
	return slices.ContainsFunc(excludes, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// Takes reports whether the stack reads the file at this absolute path, or would if it were there.
func (s Set) Takes(path string) bool {
	if filepath.Dir(path) == s.Dir && tfconfig.IsConfiguration(filepath.Base(path)) || s.Sees(path) == Surely {
		return true
	}
	isIt := func(name string) bool { return s.abs(name) == path }
	holdsIt := func(read Read) bool {
		return read.Glob == "" && read.Path != "." && tree.Contains(s.abs(read.Path), path)
	}
	return slices.ContainsFunc(s.Reads, holdsIt) || slices.ContainsFunc(s.Scripts, isIt) ||
		slices.ContainsFunc(s.Mentioned, isIt)
}

// MayWrite reports whether the stack may change any file.
func (s Set) MayWrite() bool { return s.RunsPrograms || len(s.Writes) > 0 }

// ModulesInUse lists, as absolute paths, the local modules outside its folder in which its apply may write.
func (s Set) ModulesInUse() (folders []string) {
	paths := slices.Concat(s.Redirects, s.Mentioned)
	for _, write := range s.Writes {
		paths = append(paths, write.Path)
	}
	for _, read := range s.Reads {
		if s.RunsPrograms {
			paths = append(paths, read.Path)
		}
	}
	for _, module := range s.Modules {
		isWithin := func(path string) bool { return tree.Contains(s.abs(module), s.abs(path)) }
		if s.MayWrite() && !filepath.IsLocal(module) && !s.holdsStack(module) && slices.ContainsFunc(paths, isWithin) {
			folders = append(folders, tree.Resolved(s.abs(module)))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// WritesAtPlan reports whether its plan does.
func (s Set) WritesAtPlan() bool {
	return slices.ContainsFunc(s.Writes, func(write tfconfig.Write) bool { return write.AtPlan })
}

// WritesOutsideAtPlan reports whether its plan may write a file that a stack in another folder writes too.
func (s Set) WritesOutsideAtPlan() bool {
	return slices.ContainsFunc(s.Writes, func(write tfconfig.Write) bool {
		return write.AtPlan && (!filepath.IsLocal(write.Path) || strings.HasPrefix(write.Path, tfconfig.Unknown))
	})
}

// Products lists the files that it is known to write, as absolute paths.
func (s Set) Products() (paths []string) {
	for _, write := range s.Writes {
		if !strings.Contains(write.Path, tfconfig.Unknown) {
			paths = append(paths, s.abs(write.Path))
		}
	}
	for _, path := range s.Redirects {
		if !slices.Contains(s.Scripts, path) {
			paths = append(paths, s.abs(path))
		}
	}
	return paths
}

// Owned lists the files that its resources are sure to keep, as absolute paths.
func (s Set) Owned() (paths []string) {
	for _, write := range s.Writes {
		if write.Certain && !write.AtPlan && !strings.Contains(write.Path, tfconfig.Unknown) {
			paths = append(paths, s.abs(write.Path))
		}
	}
	return paths
}

// Outside lists all that it needs or mentions beyond its own folder, by a relative path.
func (s Set) Outside() []Read {
	reads := slices.Clone(s.Reads)
	for _, path := range slices.Concat(s.Modules, s.Around, s.Mentioned, s.Redirects) {
		reads = append(reads, Read{Path: path})
	}
	for _, write := range s.Writes {
		reads = append(reads, Read{Path: write.Path})
	}
	for _, state := range s.States {
		if path, isLocal := state.Config["path"].(string); isLocal {
			reads = append(reads, Read{Path: filepath.Clean(path)})
		}
	}
	return Outside(reads)
}

// Outside picks the reads that leave the stack's folder by a relative path.
func Outside(reads []Read) []Read {
	return slices.DeleteFunc(slices.Clone(reads), func(read Read) bool {
		path := filepath.Join(read.Path, read.Glob)
		return filepath.IsAbs(path) || filepath.IsLocal(path) || strings.Contains(path, tfconfig.Unknown)
	})
}

// PlanReads lists all on the disk that its plan can be shown to depend on.
func (s Set) PlanReads() []Read {
	reads := slices.Concat(s.Reads, s.Machine)
	for _, path := range slices.Concat(s.Modules, s.Unknown) {
		if path == "." || !s.holdsStack(path) || slices.Contains(s.Modules, path) {
			reads = append(reads, Read{Path: path})
		}
	}
	return tfconfig.SortedReads(slices.DeleteFunc(reads, func(read Read) bool {
		isOwn := filepath.IsLocal(read.Path) && read.Path != "." && read.Glob == ""
		return isFetched(read.Path) || isOwn && !slices.ContainsFunc(strings.Split(read.Path, "/"), isTools)
	}))
}
