package approval

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/report"
)

// result is what the pipeline reads.
type result struct {
	Version int  `json:"version"`
	Changed bool `json:"changed"`
	// Destroy says that every task destroys.
	Destroy  bool     `json:"destroy"`
	Counts   string   `json:"counts"`
	Digest   string   `json:"digest"`
	Deferred []string `json:"deferred"`
	// Covered counts those of them that this approval is for, too.
	Covered int    `json:"covered"`
	Summary string `json:"summary"`
	// Applied holds the keys of the tasks that the next round is not to plan again.
	Applied []string `json:"applied"`
	// Stopped says that the play has ended early, and Again that it needs another pass under the same approval.
	Stopped bool `json:"stopped"`
	Again   bool `json:"again"`
	// Failed names the tasks that did, and OthersChange says that a real run has work for some task which is not ours.
	Failed       []string `json:"failed"`
	OthersChange bool     `json:"others_change"`
	// Differs says that anything is known to differ from the files, in a preview too.
	Differs bool `json:"differs"`
	// Serves names the environments of each global stack that changes.
	Serves []string `json:"serves"`
	// Unsaved is for the next build.
	Unsaved  string `json:"unsaved"`
	NewState bool   `json:"new_state"`
	// Outputs holds each project's by name, and each stack's under its id.
	Outputs map[string]json.RawMessage `json:"outputs"`
}

func (run *progress) result() result {
	now, later := run.Document.Rows.Totals()
	startsAnew := func(row report.Row) bool { return row.NewState && !row.Preview }
	r := result{
		Version:      version,
		Destroy:      true,
		Counts:       now.Counts(),
		Digest:       run.Digest,
		Deferred:     run.Document.Rows.Deferred(),
		Summary:      strings.Join(run.Summaries, "\n"),
		Applied:      run.applied(),
		Stopped:      run.Stopped,
		Again:        run.goesAgain(),
		Failed:       run.Failed,
		OthersChange: len(run.Document.OtherTasks) > 0,
		Serves:       []string{},
		Unsaved:      run.Unsaved.String(),
		Differs:      run.Document.Rows.Differ() || later.HasChanges || run.OthersDiffer,
		NewState:     slices.ContainsFunc(run.Document.Rows, startsAnew),
		Outputs:      run.Outputs,
	}
	r.Covered = len(r.Deferred) - run.Document.Rows.Uncovered()
	if !now.HasChanges && later.HasChanges {
		r.Counts = "no changes now, and later about " + later.Counts()
	}
	for _, task := range run.Done {
		r.Changed = r.Changed || task.Changed
		r.Destroy = r.Destroy && task.Destroys
		r.Serves = append(r.Serves, task.Serves...)
	}
	return r
}

// applied also has those that a play which ran to its end has skipped, so that no earlier task waits for them.
func (run *progress) applied() []string {
	keys := []string{}
	for _, task := range run.Done {
		if run.Digest != "" && !task.Waits && !task.Failed && !task.IsPutOff {
			keys = append(keys, task.Key)
		}
	}
	for _, approved := range run.Approved {
		if !run.Stopped && !slices.ContainsFunc(run.Done, func(d done) bool { return d.Key == approved.Key }) {
			keys = append(keys, approved.Key)
		}
	}
	return keys
}

func (p Pipeline) publish(run *progress) error {
	published := run.result()
	var entries []entry
	for _, task := range run.Done {
		entries = append(entries, task.entry)
	}
	var failures []error
	if p.Digest == "" {
		published.Digest = digestOf(entries)
		run.Document.Digest = published.Digest
		run.Document.Commit = p.Commit
		page := filepath.Join(p.Dir, "report")
		failures = append(
			failures,
			writeJSON(filepath.Join(p.Dir, tasksFile), tasks{version, entries}),
			run.Document.WritePage(filepath.Join(page, "index.html"), filepath.Join(page, "page.css")),
			run.Document.Write(page+".md"),
		)
	}
	if run.Stopped {
		failures = append(failures, os.WriteFile(filepath.Join(p.Dir, stopFile), nil, 0o644))
	}
	return errors.Join(
		append(
			failures,
			writeJSON(filepath.Join(p.Dir, progressFile), run),
			writeJSON(filepath.Join(p.Dir, resultFile), published),
		)...)
}
