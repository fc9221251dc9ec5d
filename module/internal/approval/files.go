package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// The files in the pipeline's folder, beside the tasks' bundles and the report.
const (
	// tasksFile lists the dry run's tasks, and is what is approved.
	tasksFile = "tasks.json"
	// progressFile carries one run of the playbook from task to task.
	progressFile = "progress.json"
	// resultFile is what the pipeline reads. The pipeline removes it before each run.
	resultFile = "result.json"
	// stopFile tells the controller to end the play.
	stopFile = "stop"
	// runningFile holds the id of the process that is at work. After an abort the pipeline waits for it.
	runningFile = "running"

	firstBundle = "plan"
	version     = 1
)

// entry is one task of the dry run.
type entry struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	// Bundle names its plans in the folder, if it has any, and Digest is theirs.
	Bundle string `json:"bundle,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Waits says that the task, or some stack of it, is deferred. Settled says that an earlier round applied it.
	Waits   bool `json:"waits,omitempty"`
	Settled bool `json:"settled,omitempty"`
	// InReverse says that it is destroyed after the later tasks of which that is said.
	InReverse bool `json:"in_reverse,omitempty"`
	// OnAgent says that it has state in the job's folder.
	OnAgent bool `json:"on_agent,omitempty"`
}

type tasks struct {
	Version int     `json:"version"`
	Tasks   []entry `json:"tasks"`
}

// digestOf covers every task. That of a lone task is its bundle's.
func digestOf(entries []entry) string {
	if len(entries) == 1 && entries[0].Digest != "" {
		return entries[0].Digest
	}
	return digest.OfValues(entries)
}

// readApproved gives tfgate 1.0's one bundle, which has no list, to the first task that asks.
func readApproved(dir, wanted, key string) ([]entry, error) {
	path := filepath.Join(dir, tasksFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		listed := []entry{{Key: key, Bundle: firstBundle, Digest: wanted}}
		return listed, writeJSON(path, tasks{version, listed})
	}
	var listed tasks
	if err := errors.Join(err, json.Unmarshal(content, &listed)); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if listed.Version != version {
		return nil, fmt.Errorf(
			"%s has version %d, and this tfgate reads version %d; plan again",
			path,
			listed.Version,
			version,
		)
	}
	if found := digestOf(listed.Tasks); !digest.Matches(found, wanted) {
		return nil, fmt.Errorf(
			"%s is not the approved plan: its digest is %s, not %s; plan and approve again",
			dir,
			found,
			wanted,
		)
	}
	return listed.Tasks, nil
}

func writeJSON(path string, content any) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o644)
}
