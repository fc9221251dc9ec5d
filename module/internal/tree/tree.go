// Package tree is the plumbing for folders of files.
package tree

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

// Walk visits what lies below dir, by its relative path, parents first. It follows no link, so a loop costs nothing.
// fs.SkipDir passes over the entry at hand, and never over its siblings.
func Walk(ctx context.Context, dir string, visit func(name string, found fs.DirEntry) error) error {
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

// Contains reports whether path is dir, or lies below it. Both are clean.
func Contains(dir, path string) bool {
	rest, startsSo := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return startsSo && (rest == "" || rest[0] == '/')
}

// From makes a path absolute.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Relative gives the way from one absolute path to another.
func Relative(dir, path string) string {
	relative, _ := filepath.Rel(dir, path) // it fails only if one is not absolute
	return relative
}

// Resolved follows the links in a path, as far as it exists.
func Resolved(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(Resolved(filepath.Dir(path)), filepath.Base(path))
}

// Exists is true for a link that leads nowhere too.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsFile follows links.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// IsDir follows links.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// LinkTarget is empty for anything but a link.
func LinkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}

// WriteNew makes a file with exactly this mode, and fails if there is one.
func WriteNew(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// MakeDir gives a folder this mode, with what we need to fill it.
func MakeDir(path string, mode fs.FileMode) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return os.Chmod(path, mode.Perm()|0o700)
}

// Copy copies a file, a link or a folder, with modes and times. What is at to already stays as it is.
func Copy(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if Exists(to) && (!info.IsDir() || !IsDir(to)) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		return os.Symlink(LinkTarget(from), to)
	case fs.ModeDir:
		return copyFolder(from, to, info)
	case 0:
		return CopyFile(from, to)
	}
	return nil // a socket or a pipe has no content
}

func copyFolder(from, to string, info fs.FileInfo) error {
	if !Exists(to) {
		if err := MakeDir(to, info.Mode()); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, found := range entries {
		if err := Copy(filepath.Join(from, found.Name()), filepath.Join(to, found.Name())); err != nil {
			return err
		}
	}
	return nil
}

// CopyFile makes a new file with the content, mode and time of another.
func CopyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := WriteNew(to, file, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// Move renames, also from one disk to another. Nothing may be at to.
func Move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := Copy(from, to); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

// Remove removes a file, a link or an empty folder, if it is there.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// PruneEmpty removes the empty folders in dir, and dir too if that leaves it empty.
func PruneEmpty(dir string) {
	entries, _ := os.ReadDir(dir) // what cannot be read stays
	for _, found := range entries {
		if found.IsDir() {
			PruneEmpty(filepath.Join(dir, found.Name()))
		}
	}
	_ = syscall.Rmdir(dir)
}

// FileDigest is that of a file's content.
func FileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.OfReader(file)
}

// SameContent compares two files, or two links.
func SameContent(one, other string) bool {
	if target := LinkTarget(one); target != "" {
		return target == LinkTarget(other)
	}
	first, firstErr := FileDigest(one)
	second, secondErr := FileDigest(other)
	return firstErr == nil && secondErr == nil && first == second
}

// KeepOutOfGit makes a folder of ours, which git then passes over. A .gitignore that is there may be the user's.
func KeepOutOfGit(dir string, mode fs.FileMode, patterns string) error {
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	err := WriteNew(filepath.Join(dir, ".gitignore"), strings.NewReader(patterns), 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Repository is the top of the git checkout that holds dir. It is empty if none does.
func Repository(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if Exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

// IsScratch spots the folders in which every run writes: the temporary one, and the hidden ones at home.
func IsScratch(path string) bool {
	isHiddenAtHome := strings.HasPrefix(filepath.Base(path), ".") && filepath.Dir(path) == os.Getenv("HOME")
	return isHiddenAtHome || path == filepath.Clean(os.TempDir())
}
