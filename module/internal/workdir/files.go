// Package workdir assembles the folder that a stack runs in, so that the user's own tree stays untouched.
//
// A work folder mirrors the absolute path of the stack's first source, and holds copies of all that the sources
// reach by "../", so relative paths work as they do in place. Cleaning removes only what was put there:
// providers, the lock file, errored.tfstate and whatever the resources wrote all stay.
package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// file is the content for one path.
type file struct {
	// origin is where it is copied from, unless it has content.
	origin  string
	content []byte
	mode    fs.FileMode
}

func (f file) read() ([]byte, error) {
	if f.content != nil {
		return f.content, nil
	}
	return os.ReadFile(f.origin)
}

// Files is what a stack's sources hold, by path relative to the stack's folder.
type Files struct {
	// Home is the first source's folder.
	Home   string
	byPath map[string]file
	// skip is the folder that we ourselves work in.
	skip string
}

// NewFiles starts an empty set. It never takes files from the folder skip.
func NewFiles(skip string) *Files { return &Files{byPath: map[string]file{}, skip: skip} }

var neverCopied = regexp.MustCompile(`^(\.git|\.terraform|\.tfgate|terraform\.tfstate\.d|.*\.tfstate(\.backup)?)$`)

// AddDir adds a source folder, and all that its configuration reaches outside it.
func (f *Files) AddDir(given string) error {
	dir, err := filepath.EvalSymlinks(given)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s", given)
	}
	if err != nil {
		return err
	}
	if f.Home == "" {
		f.Home = dir
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is no folder", dir)
	}
	return f.add(dir, ".", map[string]bool{})
}

func (f *Files) put(path string, added file) error {
	if existing, taken := f.byPath[path]; taken && existing.origin != added.origin {
		return fmt.Errorf("two sources have the file %s: %s and %s", path, existing.origin, added.origin)
	}
	f.byPath[path] = added
	return nil
}

func (f *Files) add(origin, path string, seen map[string]bool) error {
	info, err := os.Stat(origin)
	if seen[origin] || err != nil {
		return nil //nolint:nilerr // a dangling link, such as an editor's lock, is no file
	}
	seen[origin] = true
	if info.Mode().IsRegular() {
		return f.addFile(path, file{origin: origin, mode: info.Mode().Perm() | 0o600}, seen)
	}
	entries, err := os.ReadDir(origin)
	if !info.IsDir() || err != nil {
		return err
	}
	for _, entry := range entries {
		child := filepath.Join(origin, entry.Name())
		if neverCopied.MatchString(entry.Name()) || child == f.skip || entry.Type() == fs.ModeSymlink && leadsBack(child) {
			continue
		}
		if err := f.add(child, filepath.Join(path, entry.Name()), seen); err != nil {
			return err
		}
	}
	return nil
}

// leadsBack reports whether a link points at a folder that holds it.
func leadsBack(link string) bool {
	target, _ := filepath.EvalSymlinks(link)
	parent, _ := filepath.EvalSymlinks(filepath.Dir(link))
	return target != "" && contains(target, parent)
}

func contains(dir, path string) bool {
	within, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(within)
}

var (
	configuration = regexp.MustCompile(`\.(tf|tofu|sh)(\.json)?$`)
	// A module's source, or else the constant start of any path that goes up.
	upwardPath = regexp.MustCompile(`"?source"?\s*[=:]\s*"((?:\./)?\.\.[^"$]*)"|((?:\.\./)+[^"'$%*\s\\]*)`)
)

// addFile adds a file, and whatever it reaches by a path that goes up.
func (f *Files) addFile(path string, source file, seen map[string]bool) error {
	if err := f.put(path, source); err != nil || !configuration.MatchString(path) {
		return err
	}
	content, err := source.read()
	if err != nil {
		return err
	}
	from := filepath.Dir(source.origin)
	for _, match := range upwardPath.FindAllStringSubmatch(string(content), -1) {
		relative := match[1] + match[2]
		if _, err := os.Stat(filepath.Join(from, relative)); err != nil {
			relative = filepath.Dir(relative) // the rest of the name is computed
		}
		// Only a module is worth the copy of a whole folder above us.
		if target := filepath.Join(from, relative); match[1] != "" && relative == match[1] || !contains(target, from) {
			if err := f.add(target, filepath.Join(filepath.Dir(path), relative), seen); err != nil {
				return err
			}
		}
	}
	return nil
}

const templateSuffix = ".j2"

// Templates returns the text of each Jinja template, by its origin.
func (f *Files) Templates() (map[string]string, error) {
	templates := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(f.byPath)) {
		source := f.byPath[path]
		if strings.HasSuffix(path, ".mako") {
			return nil, fmt.Errorf("%s is a Mako template, and tfgate renders Jinja: rewrite it as %s, with {{ name }} for ${name}",
				source.origin, strings.TrimSuffix(filepath.Base(path), ".mako")+templateSuffix)
		}
		if strings.HasSuffix(path, templateSuffix) {
			content, err := source.read()
			if err != nil {
				return nil, err
			}
			templates[source.origin] = string(content)
		}
	}
	return templates, nil
}

// Render puts what Ansible made of each template in its place.
func (f *Files) Render(rendered map[string]string) error {
	seen := map[string]bool{}
	for _, source := range f.byPath {
		seen[source.origin] = true
	}
	for _, path := range slices.Sorted(maps.Keys(f.byPath)) {
		if name, isTemplate := strings.CutSuffix(path, templateSuffix); isTemplate {
			source := f.byPath[path]
			source.content, source.mode = append([]byte{}, rendered[source.origin]...), source.mode&0o700
			delete(f.byPath, path)
			if err := f.addFile(name, source, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
