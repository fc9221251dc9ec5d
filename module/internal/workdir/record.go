package workdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

const (
	recordFile    = "folder.json"
	recordVersion = 2
)

// record tells what we put into a copy from what runs wrote there.
// It is saved before the files that it names, so a killed run's are known too.
type record struct {
	Version int `json:"version"`
	// Place is the path that the copy mirrors, and Home the folder that it stands for.
	Home   string                `json:"home"`
	Place  string                `json:"place"`
	Placed map[string]tree.Stamp `json:"placed"`
	// Outside holds what the stack has been found to read beyond its own folder.
	Outside []tfconfig.Read `json:"outside,omitempty"`
	// HasRun says that the stack has run in the copy, since its files were last carried out of it.
	HasRun bool `json:"has_run,omitempty"`
	// Generated is in version 1 alone.
	Generated []string `json:"generated,omitempty"`
}

// The files that we make all get one time, which no write by a run can have.
var textTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func stampOfText(content []byte, mode fs.FileMode) tree.Stamp {
	return tree.Stamp{Mode: mode, Size: int64(len(content)), Time: textTime.UnixNano(), Digest: digest.Of(content)}
}

// readRecord gives version 0 for a new folder, and for one of tfgate 1.0, which kept no record.
func readRecord(root string) (record, error) {
	var read record
	path := filepath.Join(root, recordFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return read, nil
	}
	if err != nil {
		return read, err
	}
	err = json.Unmarshal(content, &read)
	switch {
	case err != nil || read.Version == 0:
		return read, fmt.Errorf("%s is damaged, so the files that runs wrote cannot be told from the sources; "+
			"take what you need from %s, and remove that folder", path, root)
	case read.Version > recordVersion:
		return read, fmt.Errorf(
			"%s has version %d, and this tfgate reads version %d",
			path,
			read.Version,
			recordVersion,
		)
	}
	return read, nil
}

// LastHome is the folder that the stack under root had in its last run, if that is known.
func LastHome(root string) string {
	last, _ := readRecord(root) // Open reports what is wrong with it
	return last.Home
}

func (r record) save(root string) error {
	r.Version = recordVersion
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := filepath.Join(root, recordFile)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// isUntouched reports whether the entry at path is still what we placed under this name.
func (r record) isUntouched(name, path string, info fs.FileInfo) bool {
	placed, isPlaced := r.Placed[name]
	if info.IsDir() {
		return isPlaced && placed.Mode.IsDir()
	}
	return isPlaced && placed.LooksLike(tree.StampOf(path, info))
}
