// Package workdir is the folder that Terraform runs in: the stack's own, or a copy.
//
// A Turn lets stacks share a folder, and has tfgate's files there for no longer than Terraform needs them.
// A Copy serves the sources that cannot run where they are. It also holds the stack's data folder, wherever that runs.
package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// The names that Terraform itself uses in a module's folder.
const (
	DataDir      = ".terraform"
	LockFile     = tfconfig.LockFile
	ErroredState = "errored.tfstate"
)

// Source is one folder of a stack's files.
type Source struct {
	Dir string
	// Place is the path that a copy mirrors. It differs from Dir where that changes with a git ref.
	Place string
	// Label is the folder's name in messages.
	Label string
}

// Sources is what a stack is made of.
type Sources struct {
	// Base is where the labels start.
	Base string
	// Ours holds the folders of tfgate's that may lie in the user's tree. No copy gets them.
	Ours []string
	// Overlay lets a later source's file replace an earlier one's.
	Overlay bool
	// StandsIn is a folder, which need not exist, whose surroundings come before those of the sources.
	StandsIn string

	dirs []Source
	// texts holds the files that we make, and dropped those that they replace.
	texts   map[string]entry
	dropped map[string]bool
}

// entry is one file, link or folder of the sources. A file that we make has content.
type entry struct {
	origin  string
	stamp   tree.Stamp
	content []byte
}

func (e entry) isDir() bool { return e.stamp.Mode.IsDir() }

// Add adds a source folder. The first one is the stack's home.
func (s *Sources) Add(source Source) {
	source.Dir = tree.Resolved(source.Dir)
	if source.Place == "" {
		source.Place = source.Dir
	}
	s.dirs = append(s.dirs, source)
}

// AddText adds a file that we make. origin names it in messages.
func (s *Sources) AddText(name, origin string, content []byte, mode fs.FileMode) {
	if s.texts == nil {
		s.texts = map[string]entry{}
	}
	s.texts[filepath.Clean(name)] = entry{origin, stampOfText(content, mode), append([]byte{}, content...)}
}

// Replace puts a file that we make in the place of one of the sources.
func (s *Sources) Replace(old, name string, content []byte, mode fs.FileMode) {
	s.Drop(old)
	s.AddText(name, name, content, mode)
}

// Drop leaves out one of their files.
func (s *Sources) Drop(name string) {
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

// IsOneFolder is true if Home is all that there is to them.
func (s *Sources) IsOneFolder() bool {
	return len(s.dirs) == 1 && len(s.texts)+len(s.dropped) == 0 && s.StandsIn == ""
}

// IsReadOnly is true for a Home that is there, and cannot be written.
func (s *Sources) IsReadOnly() bool {
	return tree.IsDir(s.Home()) && unix.Access(s.Home(), unix.W_OK) != nil
}

// IsClone is true for a Home whose path changes with a git ref.
func (s *Sources) IsClone() bool { return s.home().Place != s.Home() }

// Has reports whether the user's files have one of this name.
func (s *Sources) Has(name string) bool {
	_, isText := s.texts[name]
	return isText || s.originOf(name) != ""
}

// originOf is the real path of one of the user's files. It is empty if there is none.
func (s *Sources) originOf(name string) (origin string) {
	for _, source := range s.dirs {
		path := filepath.Join(source.Dir, name)
		if !s.dropped[name] && tree.Exists(path) && !IsOurs(path) && !IsClaimed(path) && (origin == "" || s.Overlay) {
			origin = path
		}
	}
	return origin
}

// Original is the content of one of the user's files, or nil.
func (s *Sources) Original(name string) []byte {
	if text, isText := s.texts[name]; isText {
		return text.content
	}
	content, _ := os.ReadFile(s.originOf(name)) // there may be no such file
	return content
}

// anchors lists the folders whose surroundings a copy has. What it writes outside lands around the first.
func (s *Sources) anchors() []string {
	anchors := []string{s.Home()}
	if s.StandsIn != "" {
		anchors = []string{tree.Resolved(s.StandsIn), s.Home()}
	}
	for _, source := range s.dirs {
		if !slices.Contains(anchors, source.Dir) {
			anchors = append(anchors, source.Dir)
		}
	}
	return anchors
}

// isTerraforms reports whether Terraform keeps this name for itself in the folder that it runs in.
func isTerraforms(name string) bool {
	return slices.Contains([]string{
		DataDir, ErroredState, "terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d",
		".terraform.tfstate.lock.info",
	}, name)
}

// list merges the sources, by path in the stack's folder.
func (s *Sources) list(ctx context.Context) (map[string]entry, error) {
	merged := map[string]entry{}
	for _, source := range s.dirs {
		entries, err := s.listFolder(ctx, source.Dir)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(entries, func(name string, _ entry) bool { return s.dropped[name] || isTerraforms(name) })
		if err := s.merge(merged, entries); err != nil {
			return nil, err
		}
	}
	return merged, s.merge(merged, s.texts)
}

func (s *Sources) merge(into, entries map[string]entry) error {
	var clashes []string
	for name, added := range entries {
		switch first, isTaken := into[name]; {
		case !isTaken, s.Overlay && !first.isDir() && !added.isDir():
			into[name] = added
		case first.origin != added.origin && (!first.isDir() || !added.isDir()):
			clashes = append(clashes, name)
		}
	}
	if len(clashes) > 0 {
		name := slices.Min(clashes)
		return fmt.Errorf("two sources have the file %s: %s and %s", name, into[name].origin, entries[name].origin)
	}
	return nil
}

func (s *Sources) isLeftOut(path string) bool {
	return slices.Contains([]string{".git", ".tfgate", DataDir, "terraform.tfstate.d"}, filepath.Base(path)) ||
		slices.Contains(s.Ours, path) || IsOurs(path)
}

func (s *Sources) listFolder(ctx context.Context, dir string) (map[string]entry, error) {
	entries := map[string]entry{}
	err := tree.Walk(ctx, dir, func(name string, found fs.DirEntry) error {
		origin := dir + "/" + name
		if s.isLeftOut(origin) || found.IsDir() && tree.IsScratch(origin) ||
			!strings.Contains(name, "/") && IsClaimed(origin) {
			return fs.SkipDir
		}
		info, err := found.Info()
		if errors.Is(err, fs.ErrNotExist) {
			return fs.SkipDir // such as an editor's scratch file
		}
		if err != nil {
			return err
		}
		if !canBeCopied(origin, info) {
			return fs.SkipDir
		}
		entries[name] = entry{origin: origin, stamp: tree.StampOf(origin, info)}
		return nil
	})
	return entries, err
}

func canBeCopied(path string, info fs.FileInfo) bool {
	const byAll = 0o444
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		return true
	case 0, fs.ModeDir:
		return info.Mode()&byAll == byAll || unix.Access(path, unix.R_OK) == nil
	}
	return false
}

// listOutside finds what reads name around each anchor, and what the links among that lead to.
// Where two anchors have a name, the first counts.
func (s *Sources) listOutside(ctx context.Context, reads []tfconfig.Read) (map[string]entry, error) {
	entries := map[string]entry{}
	done := map[tfconfig.Read]bool{}
	for pending := slices.Clone(reads); len(pending) > 0; pending = pending[1:] {
		if done[pending[0]] {
			continue
		}
		done[pending[0]] = true
		for _, anchor := range s.anchors() {
			found, err := s.listRead(ctx, anchor, pending[0])
			if err != nil {
				return nil, err
			}
			pending = append(pending, linkTargets(found)...)
			maps.Copy(found, entries)
			entries = found
		}
	}
	return entries, nil
}

// listRead follows a link that the read names, and none within a folder.
func (s *Sources) listRead(ctx context.Context, anchor string, read tfconfig.Read) (map[string]entry, error) {
	names := []string{"."}
	if read.Glob != "" {
		names, _ = tfconfig.FileSet(
			filepath.Join(anchor, read.Path),
			read.Glob,
			s.isLeftOut,
		) // Terraform reports a bad one
	}
	entries := map[string]entry{}
	for _, name := range names {
		name = filepath.Join(read.Path, name)
		origin := filepath.Join(anchor, name)
		info, err := os.Stat(origin)
		if err != nil || !canBeCopied(origin, info) || IsOurs(origin) {
			continue
		}
		entries[name] = entry{origin: origin, stamp: tree.StampOf(origin, info)}
		if !info.IsDir() {
			continue
		}
		within, err := s.listFolder(ctx, origin)
		if err != nil {
			return nil, err
		}
		for inner, found := range within {
			if !tree.Contains(anchor, found.origin) {
				entries[filepath.Join(name, inner)] = found
			}
		}
	}
	return entries, nil
}

// linkTargets lists where the relative links among the entries lead, if that is outside the stack's folder.
func linkTargets(entries map[string]entry) (targets []tfconfig.Read) {
	for name, found := range entries {
		target := filepath.Join(filepath.Dir(name), found.stamp.Target)
		if found.stamp.Target != "" && !filepath.IsAbs(found.stamp.Target) && strings.HasPrefix(target, "..") {
			targets = append(targets, tfconfig.Read{Path: target})
		}
	}
	return targets
}
