package gitops

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

const recordVersion = 1

// Record is the last run that succeeded.
type Record struct {
	Version int       `json:"version"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	// Commits holds each git source's commit, by a digest of its address and ref.
	Commits map[string]string `json:"commits"`
}

// NewRecord describes a run.
func NewRecord(command string, started time.Time, commits map[string]string) Record {
	return Record{recordVersion, command, started.UTC(), commits}
}

func (r Record) encode() []byte {
	content, _ := json.Marshal(r) // plain data always encodes
	return append(content, '\n')
}

func parseRecord(content []byte, place string) (*Record, error) {
	var record Record
	if err := json.Unmarshal(content, &record); err != nil || record.Version == 0 {
		return nil, fmt.Errorf(
			"the run record in %s is damaged; remove it, and the next run counts as the first",
			place,
		)
	}
	if record.Version != recordVersion {
		return nil, fmt.Errorf(
			"the run record in %s has version %d, and this tfgate reads version %d",
			place,
			record.Version,
			recordVersion,
		)
	}
	return &record, nil
}

// ReasonToSkip says why the run is not due, or nothing if it is. last is nil before the first success.
func ReasonToSkip(settings deployment.Gitops, last *Record, run Record) string {
	if last == nil || settings.MinInterval == 0 || last.Command != run.Command {
		return ""
	}
	sameCommits := maps.Equal(last.Commits, run.Commits)
	elapsed := run.Started.Sub(last.Started)
	switch {
	case run.Command == deployment.Destroy && settings.DestroyOnce:
		return "it was destroyed at " + last.Started.Format(time.RFC3339)
	case run.Command == deployment.Migrate && sameCommits:
		return "the state was migrated at " + last.Started.Format(time.RFC3339)
	case run.Command == deployment.Migrate, settings.GitTriggers && !sameCommits:
		return ""
	// A record from the far future, written with a wrong clock, must not stop every run until then.
	case elapsed.Abs() >= settings.MinInterval:
		return ""
	}
	return fmt.Sprintf(
		"the last %s started %s ago, and min_interval is %s",
		last.Command,
		elapsed.Round(time.Second),
		settings.MinInterval,
	)
}
