package workdir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// walk visits what lies below dir, by its relative path, parents first. It follows no link, so a loop costs nothing.
// fs.SkipDir passes over the entry at hand, and never over its siblings.
func walk(ctx context.Context, dir string, visit func(name string, found fs.DirEntry) error) error {
	return walkBelow(ctx, dir, "", visit)
}

func walkBelow(ctx context.Context, dir, prefix string, visit func(string, fs.DirEntry) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, found := range entries {
		err := visit(prefix+found.Name(), found)
		if err == nil && found.IsDir() {
			err = walkBelow(ctx, dir+"/"+found.Name(), prefix+found.Name()+"/", visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func contains(dir, path string) bool {
	return dir == path || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// writeFile makes a new file with exactly this mode.
func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// makeDir gives a folder this mode, with what we need to fill it.
func makeDir(path string, mode fs.FileMode) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return os.Chmod(path, mode.Perm()|0o700)
}

func copyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := writeFile(to, file, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// move renames, also from one disk to another.
func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := copyTree(from, to); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

// CopyMissing copies the named files from one folder to another, but for those that it has already.
func CopyMissing(from, to string, names []string) error {
	for _, name := range names {
		if path := filepath.Join(to, name); !exists(path) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), copyTree(filepath.Join(from, name), path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyTree(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		return os.Symlink(linkTarget(from), to)
	case !info.IsDir():
		return copyFile(from, to)
	}
	entries, err := os.ReadDir(from)
	failures := []error{err, makeDir(to, info.Mode())}
	for _, found := range entries {
		failures = append(failures, copyTree(filepath.Join(from, found.Name()), filepath.Join(to, found.Name())))
	}
	return errors.Join(failures...)
}

// linkTarget is empty for anything but a link.
func linkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}

func fileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.OfReader(file)
}

func sameContent(one, other string) bool {
	if target := linkTarget(one); target != "" {
		return target == linkTarget(other)
	}
	first, firstErr := fileDigest(one)
	second, secondErr := fileDigest(other)
	return firstErr == nil && secondErr == nil && first == second
}

// pruneEmpty removes the empty folders in dir, and dir too if that leaves it empty.
func pruneEmpty(dir string) {
	entries, _ := os.ReadDir(dir) // what cannot be read stays
	for _, found := range entries {
		if found.IsDir() {
			pruneEmpty(filepath.Join(dir, found.Name()))
		}
	}
	_ = syscall.Rmdir(dir)
}
