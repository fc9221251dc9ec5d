package workdir

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
)

// Snapshot packs the sources as they were planned, with the files made while planning.
// It leaves out our generated files, which the apply makes again from the deployment.
func (f *Folder) Snapshot() ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err := filepath.WalkDir(f.mirror(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && neverCopied.MatchString(entry.Name()) && !contains(path, f.Dir):
			return fs.SkipDir
		case !entry.Type().IsRegular() || f.generated[path] || neverCopied.MatchString(entry.Name()):
			return nil
		}
		name, err := filepath.Rel(f.mirror(), path)
		if err != nil {
			return err
		}
		return addToArchive(archive, name, path, entry)
	})
	if err != nil {
		return nil, err
	}
	if err := archive.SetComment(f.Home); err != nil {
		return nil, err
	}
	err = archive.Close()
	return packed.Bytes(), err
}

func addToArchive(archive *zip.Writer, name, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(info.Mode())
	writer, err := archive.CreateHeader(header)
	if err == nil {
		_, err = writer.Write(content)
	}
	return err
}

// FromSnapshot returns the files in a snapshot.
func FromSnapshot(snapshot []byte) (*Files, error) {
	archive, err := zip.NewReader(bytes.NewReader(snapshot), int64(len(snapshot)))
	if err != nil {
		return nil, err
	}
	files := NewFiles("")
	files.Home = filepath.Join("/", archive.Comment)
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		if err != nil {
			return nil, err
		}
		path, err := filepath.Rel(files.Home, "/"+entry.Name)
		if err != nil {
			return nil, err
		}
		files.byPath[path] = file{origin: entry.Name, content: append([]byte{}, content...), mode: entry.Mode().Perm()}
	}
	return files, nil
}
