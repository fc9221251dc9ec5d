package bundle

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A round of 1.1 has a stack's own files in sources/, what runs wrote in written/, and in outside/N/ each path that
// its index lists. One of 1.0 has them all by their absolute paths, and the stack's folder as its comment.

// Released is such a round's files, each by its path from the stack's folder.
type Released struct {
	sources, written map[string]*zip.File
	// absolute holds the digest of each file that was named by an absolute path, and not saved.
	absolute map[string]string
}

// Released reads them. isSource tells, for 1.0, the stack's own files from those that runs wrote.
func (f *Files) Released(isSource func(name string) bool) (Released, error) {
	if f.archive.Comment != "" {
		return f.ofFirstRelease(isSource), nil
	}
	r := Released{f.entriesIn("sources/"), f.entriesIn(writtenPart), map[string]string{}}
	var index struct {
		Outside []struct{ Path, Digest, Entry string }
	}
	if err := f.readIndex(&index); err != nil {
		return r, err
	}
	for _, named := range index.Outside {
		if named.Entry == "" {
			r.absolute[named.Path] = named.Digest
			continue
		}
		for _, file := range f.archive.File {
			if tree.Contains(named.Entry, filepath.Clean(file.Name)) {
				r.sources[filepath.Join(named.Path, strings.TrimPrefix(file.Name, named.Entry))] = file
			}
		}
	}
	return r, nil
}

func (f *Files) ofFirstRelease(isSource func(name string) bool) Released {
	r := Released{sources: map[string]*zip.File{}, written: map[string]*zip.File{}}
	for _, file := range f.archive.File {
		name := tree.Relative(filepath.Join("/", f.archive.Comment), "/"+file.Name)
		if !isSource(name) && filepath.Ext(name) != ".tf" {
			r.written[name] = file
		} else {
			r.sources[name] = file
		}
	}
	return r
}

// EachSource gives each file of the user's as it was approved.
func (r Released) EachSource(use func(name string, content []byte, mode fs.FileMode)) error {
	for name, file := range r.sources {
		if !file.Mode().IsRegular() {
			continue
		}
		reader, err := file.Open()
		if err != nil {
			return err
		}
		content, err := io.ReadAll(reader)
		if err != nil {
			return err
		}
		use(name, content, file.Mode().Perm())
	}
	return nil
}

// PutBackWritten gives the copy in dir what runs had written there.
func (r Released) PutBackWritten(dir string) error {
	for name, file := range r.written {
		if err := extract(file, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Check refuses a file that an absolute path names, if it has changed.
func (r Released) Check() error {
	for path, wanted := range r.absolute {
		sum, _ := tree.FileDigest(path) // a missing file has none
		info, err := os.Stat(path)
		if err != nil || digest.Of(fmt.Appendf(nil, "%q %s %q\n", ".", info.Mode()&0o100, sum)) != wanted {
			return fmt.Errorf(
				"%s has changed since the plan, or is not here; put it back, or plan and approve again",
				path,
			)
		}
	}
	return nil
}
