package workdir

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A plan can write files, such as an archive. Outside the work folder, or into a hard link, it writes the very file
// that another environment's plan writes too, and one could apply the other's. Such a stack must run alone.

// WritesShared reports whether the stack's last plan wrote a file that other stacks can reach.
func (f *Folder) WritesShared() bool { return f.record.WritesShared }

// NoteSharedWrites looks at what a plan wrote. paths are those that its data sources name.
func (f *Folder) NoteSharedWrites(started time.Time, paths []string) error {
	wrote := false
	for _, info := range f.hardLinks() {
		wrote = wrote || isSince(info.ModTime(), started)
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = f.path(path)
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && isSince(info.ModTime(), started) && !strings.HasSuffix(path, ".tfstate") {
			resolved, _ := filepath.EvalSymlinks(path) // it exists
			wrote = wrote || !contains(f.Dir, resolved)
		}
	}
	if wrote == f.record.WritesShared {
		return nil
	}
	f.record.WritesShared = wrote
	return f.saveRecord()
}

// A file's time comes from a coarser clock than ours.
const clockTick = 10 * time.Millisecond

func isSince(written, started time.Time) bool { return written.After(started.Add(-clockTick)) }
