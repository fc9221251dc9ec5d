package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// placedList names, one to a line, the files that we put in a folder. It is written first, so a killed run's are found too.
const placedList = "placed"

// Folder is a stack's work folder.
type Folder struct {
	// Dir is where Terraform runs, and Home the first source's folder, which it mirrors.
	Dir, Home         string
	root              string
	placed, generated map[string]bool
}

// Assemble copies files into the folder under root, in place of those of an earlier run.
func Assemble(root string, files *Files) (*Folder, error) {
	f := &Folder{Home: files.Home, root: root, placed: map[string]bool{}, generated: map[string]bool{}}
	f.Dir = filepath.Join(f.mirror(), files.Home)
	if err := errors.Join(f.Clean(), os.MkdirAll(f.Dir, 0o700)); err != nil {
		return nil, err
	}
	var paths []string
	for path := range files.byPath {
		if paths = append(paths, filepath.Join(f.Dir, path)); !contains(f.mirror(), filepath.Join(f.Dir, path)) {
			return nil, fmt.Errorf("%s lies too far above the stack; list the source that uses it first", files.byPath[path].origin)
		}
	}
	if err := f.record(paths...); err != nil {
		return nil, err
	}
	for path, source := range files.byPath {
		content, err := source.read()
		if err != nil {
			return nil, err
		}
		if err := write(filepath.Join(f.Dir, path), content, source.mode); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *Folder) mirror() string { return filepath.Join(f.root, "files") }

func write(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}

func (f *Folder) record(paths ...string) error {
	list, err := os.OpenFile(filepath.Join(f.root, placedList), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	var lines strings.Builder
	for _, path := range paths {
		f.placed[path] = true
		lines.WriteString(strings.TrimPrefix(path, f.mirror()) + "\n")
	}
	_, err = list.WriteString(lines.String())
	return errors.Join(err, list.Close())
}

// Generate writes a file of ours, which may hold secrets, into Dir.
func (f *Folder) Generate(name string, content []byte) error {
	path := filepath.Join(f.Dir, name)
	if !f.generated[path] {
		if err := f.record(path); err != nil {
			return err
		}
	}
	f.generated[path] = true
	return write(path, content, 0o600)
}

// Swap puts a file of ours in the place of one from the sources.
func (f *Folder) Swap(old, name string, content []byte) error {
	if err := os.Remove(filepath.Join(f.Dir, old)); err != nil {
		return err
	}
	if f.Has(name) {
		return fmt.Errorf("the sources have another file named %s", name)
	}
	return f.Generate(name, content)
}

// Has reports whether Dir has a file of this name.
func (f *Folder) Has(name string) bool {
	info, err := os.Stat(filepath.Join(f.Dir, name))
	return err == nil && !info.IsDir()
}

// Placed reports whether the file of this name came from the sources, or from us.
func (f *Folder) Placed(name string) bool { return f.placed[filepath.Join(f.Dir, name)] }

// InSourceTerms rewrites the paths in a message to those of the sources.
func (f *Folder) InSourceTerms(message string) string {
	return strings.ReplaceAll(message, f.mirror(), "")
}

// Clean removes every file that we put in the folder.
func (f *Folder) Clean() error {
	list := filepath.Join(f.root, placedList)
	content, _ := os.ReadFile(list) // absent once it is clean
	var paths []string
	for line := range strings.Lines(string(content)) {
		paths = append(paths, filepath.Join(f.mirror(), strings.TrimSuffix(line, "\n")))
	}
	for _, path := range append(paths, list) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
