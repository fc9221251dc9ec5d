// Package workdir gives a stack a folder of its own, in which Terraform sees what it would see in the stack's source.
//
// The work folder lies at the end of a mirror of the source's absolute path:
//
//	ROOT/files/home/ann/infra/app    the stack's own files: real folders, with copies in them (place.go)
//	ROOT/files/home/ann/infra/*      a link to each real sibling, and so on at every level (surround.go)
//
// So nothing is ever guessed from the configuration's text: a path that leaves the stack's folder reaches the real thing.
// What a run writes into the mirror's upper levels is moved to the real place (land.go), and what it writes into
// the work folder stays there. The record tells our files from those (record.go).
package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The names that Terraform itself uses in a project's folder.
const (
	DataDir      = ".terraform"
	LockFile     = ".terraform.lock.hcl"
	ErroredState = "errored.tfstate"
)

// Folder is a stack's work folder. Its user keeps other runs out of it.
type Folder struct {
	// Dir is where Terraform runs, and Home the first source's folder, which it stands for.
	Dir, Home string

	root    string
	sources *Sources
	record  record
	warn    func(string)
	// placed holds the sources' entries, by their path in Dir.
	placed map[string]entry
	// snapshot is set while the folder serves an approved round.
	snapshot *Snapshot
	// surroundings is nil unless the links above Dir are there.
	surroundings *surroundings
}

// Open brings the folder under root up to date with the sources.
func Open(ctx context.Context, root string, sources *Sources, warn func(string)) (*Folder, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	// Terraform reports resolved paths, and we must know them again.
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	f := &Folder{Home: sources.home().Dir, root: root, sources: sources, warn: warn}
	f.Dir = filepath.Join(f.mirror(), sources.home().Place)
	if f.record, err = readRecord(root); err != nil {
		return nil, err
	}
	if err := f.takeOver(); err != nil {
		return nil, err
	}
	if err := f.RemoveGenerated(); err != nil {
		return nil, err
	}
	return f, f.Refresh(ctx)
}

func (f *Folder) mirror() string { return filepath.Join(f.root, "files") }

func (f *Folder) path(name string) string {
	if strings.HasPrefix(name, ".") || strings.Contains(name, "/.") {
		return filepath.Join(f.Dir, name)
	}
	return f.Dir + "/" + name // most names are clean, and a large tree has many
}

// Generate writes a file of ours, which may hold secrets, into Dir.
func (f *Folder) Generate(name string, content []byte) error {
	if f.Placed(name) {
		return fmt.Errorf("the sources have a file named %s, which tfgate must write; rename it", name)
	}
	if !slices.Contains(f.record.Generated, name) {
		f.record.Generated = append(f.record.Generated, name)
		if err := f.saveRecord(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(f.path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(f.path(name), content, 0o600)
}

// Swap puts a file of ours in the place of one from the sources.
func (f *Folder) Swap(ctx context.Context, old, name string, content []byte) error {
	if name != old && f.Has(name) {
		return fmt.Errorf("the sources have another file named %s", name)
	}
	f.sources.Replace(old, name, content)
	return f.Refresh(ctx)
}

// Has reports whether Dir has a file of this name.
func (f *Folder) Has(name string) bool { return isFile(f.path(name)) }

// Placed reports whether the file of this name came from the sources.
func (f *Folder) Placed(name string) bool {
	_, found := f.placed[name]
	return found
}

// Original is the content that a file has in the sources, or nil.
func (f *Folder) Original(name string) []byte {
	source := f.placed[name]
	if source.content != nil {
		return source.content
	}
	content, _ := os.ReadFile(source.origin) // there may be no such file
	return content
}

// Written lists what runs have written into the folder. A new folder stands for all that is in it.
func (f *Folder) Written() (paths []string) {
	_ = walk(context.Background(), f.Dir, func(name string, found fs.DirEntry) error { // what cannot be read is not listed
		if isTerraforms(name) || name == LockFile || slices.Contains(f.record.Generated, name) {
			return fs.SkipDir
		}
		if !f.isOurs(name, found) {
			paths = append(paths, f.path(name))
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

// Close leaves a folder in which Terraform finds no configuration and no secret of ours.
// The sources' subfolders stay, so that the next run need not place them again.
func (f *Folder) Close() error {
	failures := []error{f.Leave(), f.RemoveGenerated(), os.RemoveAll(f.approvedDir())}
	for name, placed := range f.placed {
		if placed.mode.IsDir() || filepath.Dir(name) != "." && placed.content == nil {
			continue
		}
		if info, err := os.Lstat(f.path(name)); err == nil && f.isUntouched(name, info) {
			failures = append(failures, os.Remove(f.path(name)))
		}
	}
	return errors.Join(failures...)
}

// RemoveGenerated removes all that Generate wrote.
func (f *Folder) RemoveGenerated() error {
	for _, name := range f.record.Generated {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// KeepOutOfGit makes a folder of ours, which git then passes over. A .gitignore that is there may be the user's, and stays.
func KeepOutOfGit(dir string, mode fs.FileMode, patterns string) error {
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, ".gitignore"), strings.NewReader(patterns), 0o644); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
