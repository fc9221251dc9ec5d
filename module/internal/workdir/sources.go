package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Source is one folder of a stack's files.
type Source struct {
	Dir string
	// Place is the path that the work folder mirrors. It differs from Dir where that changes with a git ref.
	Place string
	// Label is the folder's name in messages.
	Label string
}

// Sources is what a stack's work folder is made of.
type Sources struct {
	// Base is where the labels start.
	Base string
	// Hidden holds the folders of ours that may lie in the user's tree. No stack sees them.
	Hidden []string
	// StateDir is hidden only within a stack's own folder, which may be packed and uploaded whole.
	StateDir string
	// Overlay lets a later source's file replace an earlier one's.
	Overlay bool
	// StandsIn is a folder, which need not exist, whose surroundings come before those of the sources.
	StandsIn string

	dirs []Source
	// saved holds the files of an approved round, which take the place of all others.
	saved string
	// texts holds the files that we make, and dropped those that they replace.
	texts   map[string]entry
	dropped map[string]bool
}

// entry is one file, link or folder of the sources.
type entry struct {
	origin string
	mode   fs.FileMode
	stamp  stamp
	// A link has a target, and a file that we make has content.
	target  string
	content []byte
}

// Add adds a source folder. The first one is the stack's home.
func (s *Sources) Add(source Source) {
	if source.Dir = Resolved(source.Dir); source.Place == "" {
		source.Place = source.Dir
	}
	s.dirs = append(s.dirs, source)
}

// Resolved follows the links in a path, as far as it exists.
func Resolved(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(Resolved(filepath.Dir(path)), filepath.Base(path))
}

// AddText adds a file that we make. origin names it in messages.
func (s *Sources) AddText(name, origin string, content []byte, mode fs.FileMode) {
	if s.texts == nil {
		s.texts = map[string]entry{}
	}
	s.texts[filepath.Clean(name)] = entry{origin: origin, mode: mode, stamp: stampOfText(content, mode), content: append([]byte{}, content...)}
}

// Replace puts a file that we make in the place of one of the sources.
func (s *Sources) Replace(old, name string, content []byte) {
	s.drop(old)
	s.AddText(name, name, content, 0o600)
}

func (s *Sources) drop(name string) {
	if s.dropped == nil {
		s.dropped = map[string]bool{}
	}
	delete(s.texts, name)
	s.dropped[name] = true
}

// Home is the first source's folder.
func (s *Sources) Home() string { return s.home().Dir }

// home is the first folder. A stack of generated files alone stands in the deployment's folder.
func (s *Sources) home() Source {
	if len(s.dirs) == 0 {
		return Source{Dir: s.Base, Place: s.Base, Label: "."}
	}
	return s.dirs[0]
}

// isTerraforms reports whether Terraform keeps this name for itself in the folder that it runs in.
func isTerraforms(name string) bool {
	return slices.Contains([]string{
		DataDir, ErroredState, "terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d", ".terraform.tfstate.lock.info",
	}, name)
}

// isToolData reports whether a folder belongs to a tool. It can be huge, so it is linked whole and never saved.
func isToolData(name string) bool {
	base := filepath.Base(name)
	return base == ".git" || base == DataDir
}

// list merges the sources, by path in the work folder.
func (s *Sources) list(ctx context.Context) (map[string]entry, error) {
	if s.saved != "" {
		return s.listFolder(ctx, s.saved)
	}
	merged := map[string]entry{}
	for _, source := range s.dirs {
		entries, err := s.listFolder(ctx, source.Dir)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(entries, func(name string, _ entry) bool { return s.dropped[name] })
		if err := s.merge(merged, entries); err != nil {
			return nil, err
		}
	}
	return merged, s.merge(merged, s.texts)
}

func (s *Sources) merge(into, entries map[string]entry) error {
	var clashes []string
	for name, added := range entries {
		switch first, taken := into[name]; {
		case !taken, s.Overlay && !first.mode.IsDir() && !added.mode.IsDir():
			into[name] = added
		case first.origin != added.origin && !isToolData(name) && (!first.mode.IsDir() || !added.mode.IsDir()):
			clashes = append(clashes, name)
		}
	}
	if len(clashes) > 0 {
		name := slices.Min(clashes)
		return fmt.Errorf("two sources have the file %s: %s and %s", name, into[name].origin, entries[name].origin)
	}
	return nil
}

func (s *Sources) listFolder(ctx context.Context, dir string) (map[string]entry, error) {
	entries := map[string]entry{}
	err := walk(ctx, dir, func(name string, found fs.DirEntry) error {
		origin := dir + "/" + name
		if isTerraforms(name) || found.IsDir() && (found.Name() == ".tfgate" || origin == s.StateDir || slices.Contains(s.Hidden, origin)) {
			return fs.SkipDir
		}
		info, err := found.Info()
		if errors.Is(err, fs.ErrNotExist) {
			return fs.SkipDir // such as an editor's scratch file
		}
		if err != nil {
			return err
		}
		switch kind := info.Mode().Type(); {
		case kind == fs.ModeSymlink:
			entries[name] = linkEntry(origin, linkTarget(origin))
		// What we cannot copy is reached where it is, and fails as it would there.
		case isToolData(name), kind != 0 && kind != fs.ModeDir, !isReadable(origin, info):
			entries[name] = linkEntry(origin, ourLink(origin))
			return fs.SkipDir
		default:
			entries[name] = entry{origin: origin, mode: info.Mode(), stamp: stampOf(origin, info)}
		}
		return nil
	})
	return entries, err
}

func isReadable(path string, info fs.FileInfo) bool {
	const byAll = 0o444
	return info.Mode()&byAll == byAll || unix.Access(path, unix.R_OK) == nil
}

func linkEntry(origin, target string) entry {
	return entry{origin: origin, mode: fs.ModeSymlink, target: target, stamp: stamp{Mode: fs.ModeSymlink, Target: target}}
}
