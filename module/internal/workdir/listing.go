package workdir

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
)

// File is a file or a link of the sources. One that we make has Content, and any other is at Path.
type File struct {
	Name, Path string
	Content    []byte
}

// Files lists what a work folder would get, by name, without making one.
func (s *Sources) Files(ctx context.Context) (files []File, err error) {
	entries, err := s.list(ctx)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if found := entries[name]; !found.mode.IsDir() && !isToolData(name) {
			files = append(files, File{name, found.origin, found.content})
		}
	}
	return files, err
}

// Label gives the user's own path for one that starts at the stack's folder.
func (s *Sources) Label(name string) string { return s.home().label(name) }

// IsOurs reports whether a path is in a folder that tfgate keeps for itself.
func (s *Sources) IsOurs(path string) bool {
	// A git source lies in one of them.
	return slices.ContainsFunc(s.Hidden, func(dir string) bool { return contains(dir, path) && !contains(dir, s.Home()) })
}

// IsTools reports whether an entry of this name belongs to git, Terraform or tfgate, and to no configuration.
func IsTools(name string) bool { return isTerraforms(name) || isToolData(name) || name == ".tfgate" }

// VersionOf is a comparable value that changes whenever the file does.
func VersionOf(path string, info fs.FileInfo) any {
	return struct {
		path string
		stamp
	}{filepath.Clean(path), stampOf(path, info)}
}

// Anchors lists the folders whose surroundings the stack sees. What it writes outside lands around the first.
func (s *Sources) Anchors() []string {
	anchors := []string{s.Home()}
	if s.StandsIn != "" {
		anchors = []string{Resolved(s.StandsIn), s.Home()}
	}
	for _, source := range s.dirs {
		if !slices.Contains(anchors, source.Dir) {
			anchors = append(anchors, source.Dir)
		}
	}
	return anchors
}
