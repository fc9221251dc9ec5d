package workdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
)

const (
	recordFile    = "folder.json"
	recordVersion = 1
)

// record tells what we put into a work folder from what runs wrote there.
// It is saved before the files that it names, so a killed run's are known too.
type record struct {
	Version int `json:"version"`
	// Place is the path that the folder mirrors, and Home the folder that it stands for.
	Home      string           `json:"home"`
	Place     string           `json:"place"`
	Placed    map[string]stamp `json:"placed"`
	Generated []string         `json:"generated"`
	// WritesShared says that the last plan wrote a file that other stacks can reach.
	WritesShared bool `json:"writes_shared,omitempty"`
}

// stamp tells one version of a source from another, without reading it.
// A copy gets the size, time and mode of its source, so a copy that has others was written to.
type stamp struct {
	Mode   fs.FileMode `json:"m"`
	Size   int64       `json:"s,omitempty"`
	Time   int64       `json:"t,omitempty"`
	Target string      `json:"l,omitempty"`
	// These tell apart two sources that a tool gave the same size and time.
	Inode   uint64 `json:"i,omitempty"`
	Changed int64  `json:"c,omitempty"`
	Digest  string `json:"d,omitempty"`
}

func stampOf(path string, info fs.FileInfo) stamp {
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		return stamp{Mode: fs.ModeSymlink, Target: linkTarget(path)}
	case fs.ModeDir:
		return stamp{Mode: fs.ModeDir | info.Mode().Perm() | 0o700}
	}
	made := stamp{Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Size: info.Size(), Time: info.ModTime().UnixNano()}
	if system, isUnix := info.Sys().(*syscall.Stat_t); isUnix {
		made.Inode = system.Ino
		// Linking a large file changes its ctime.
		if made.Size <= largestCopy {
			made.Changed = changeTime(system)
		}
	}
	return made
}

// The files that we make all get one time, which no write by a run can have.
var textTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func stampOfText(content []byte, mode fs.FileMode) stamp {
	return stamp{Mode: mode, Size: int64(len(content)), Time: textTime.UnixNano(), Digest: digest.Of(content)}
}

// looksLike leaves out what a copy cannot share with its source.
// Times count in whole seconds, since tar and some disks keep no more.
func (s stamp) looksLike(other stamp) bool {
	if s.Time%1e9 == 0 || other.Time%1e9 == 0 {
		s.Time, other.Time = s.Time/1e9, other.Time/1e9
	}
	return s.Mode == other.Mode && s.Size == other.Size && s.Time == other.Time && s.Target == other.Target
}

// readRecord gives version 0 for a new folder, and for one of tfgate 1.0, which kept no record.
func readRecord(root string) (record, error) {
	var read record
	path := filepath.Join(root, recordFile)
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return read, nil
	case err != nil:
		return read, err
	case json.Unmarshal(content, &read) != nil || read.Version == 0:
		return read, fmt.Errorf("%s is damaged, so the files that runs wrote cannot be told from the sources; "+
			"take what you need from %s, and remove that folder", path, root)
	case read.Version != recordVersion:
		return read, fmt.Errorf("%s has version %d, and this tfgate reads version %d", path, read.Version, recordVersion)
	}
	return read, nil
}

// LastHome is the folder that the work folder under root stood for in its last run, if that is known.
func LastHome(root string) string {
	last, _ := readRecord(root) // Open reports what is wrong with it
	return last.Home
}

func (f *Folder) saveRecord() error {
	f.record.Version = recordVersion
	content, err := json.Marshal(f.record)
	if err != nil {
		return err
	}
	path := filepath.Join(f.root, recordFile)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// isUntouched reports whether the entry is still what we placed.
func (f *Folder) isUntouched(name string, info fs.FileInfo) bool {
	placed, found := f.record.Placed[name]
	if !found {
		return false
	}
	if info.IsDir() {
		return placed.Mode.IsDir()
	}
	now := stampOf(f.path(name), info)
	// A hard link changes with its source.
	system, isUnix := info.Sys().(*syscall.Stat_t)
	return placed.looksLike(now) || isUnix && system.Nlink > 1 && placed.Inode == now.Inode
}

func (f *Folder) isOurs(name string, found fs.DirEntry) bool {
	info, err := found.Info()
	return err == nil && f.isUntouched(name, info)
}
