package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/secret"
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
	// OnAgent says that it has state in the agent's own folder.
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
		return nil, fmt.Errorf("%s has version %d, and this tfgate reads version %d; plan again", path, listed.Version, version)
	}
	if found := digestOf(listed.Tasks); !digest.Matches(found, wanted) {
		return nil, fmt.Errorf("%s is not the approved plan: its digest is %s, not %s; plan and approve again", dir, found, wanted)
	}
	return listed.Tasks, nil
}

// progress is the tasks that one run of the playbook has come to so far.
type progress struct {
	Digest    string
	Done      []done
	Document  report.Document
	Summaries []string
	Stopped   bool
	Failed    []string
	// Outputs holds each project's outputs by name, and each stack's under its id.
	Outputs map[string]json.RawMessage
}

type done struct {
	entry
	Destroys, Changed, ChangesOutputs, Failed bool
	// States holds a digest of the address of each state that it changes.
	States []string
}

// resume starts anew if the pipeline has, so that no spent round answers a later dry run.
func (p Pipeline) resume() (*progress, error) {
	var run progress
	content, err := os.ReadFile(filepath.Join(p.Dir, progressFile))
	if _, missing := os.Stat(filepath.Join(p.Dir, resultFile)); err == nil && missing == nil {
		if err := json.Unmarshal(content, &run); err != nil || run.Digest == p.Digest {
			return &run, err
		}
	}
	outdated := []string{filepath.Join(p.Dir, stopFile)}
	if p.Digest == "" {
		entries, _ := os.ReadDir(p.Dir) // it is there
		for _, found := range entries {
			if name := found.Name(); name == firstBundle || strings.HasPrefix(name, firstBundle+"-") {
				outdated = append(outdated, filepath.Join(p.Dir, name))
			}
		}
	}
	for _, path := range outdated {
		if err := os.RemoveAll(path); err != nil {
			return nil, err
		}
	}
	return &progress{Digest: p.Digest, Failed: []string{}, Outputs: map[string]json.RawMessage{}}, nil
}

// keyOf tells apart the calls that have one identity, by their order.
func (run *progress) keyOf(identity string) string {
	for count := 0; ; count++ {
		key := digest.OfValues(identity, count)[:16]
		if !slices.ContainsFunc(run.Done, func(earlier done) bool { return earlier.Key == key }) {
			return key
		}
	}
}

func (run *progress) nextBundle() string {
	if len(run.Done) == 0 {
		return firstBundle
	}
	return fmt.Sprint(firstBundle, "-", len(run.Done)+1)
}

// changingOutputs names an earlier task that a task must wait for. Those that destroy need no new values.
func (run *progress) changingOutputs(destroys bool) string {
	for _, earlier := range run.Done {
		if earlier.Waits || earlier.ChangesOutputs && (!earlier.Destroys || !destroys) {
			return earlier.Name
		}
	}
	return ""
}

func (run *progress) changingStateOf(stacks []engine.Result) string {
	for _, earlier := range run.Done {
		sharesState := func(result engine.Result) bool {
			return slices.Contains(earlier.States, digest.OfValues(result.Address))
		}
		if slices.ContainsFunc(stacks, sharesState) {
			return earlier.Name
		}
	}
	return ""
}

func (run *progress) add(e entry, task Task, outcome Outcome, failure error) {
	added := done{entry: e, Destroys: task.Target.Destroys(), Failed: failure != nil}
	for _, result := range outcome.Stacks {
		added.Waits = added.Waits || result.Status() == engine.Deferred && failure == nil
		if status := result.Status(); failure == nil && (status == engine.Ready || status == engine.Applied) {
			added.Changed, added.States = true, append(added.States, digest.OfValues(result.Address))
			added.ChangesOutputs = added.ChangesOutputs || result.Plan == nil || len(result.Plan.ChangedOutputs) > 0
		}
	}
	if failure != nil && len(outcome.Stacks) == 0 {
		outcome.Stacks = []engine.Result{{Err: failure}}
	}
	run.Done, run.Stopped = append(run.Done, added), run.Stopped || outcome.StopsPlay
	run.Summaries = append(run.Summaries, task.Describe(outcome.Report, &run.Document))
}

// noteOutputs leaves out the sensitive ones and the stubs: Jenkins masks nothing once the playbook has ended.
func (run *progress) noteOutputs(stacks []engine.Result) {
	all := map[string]any{}
	for _, result := range stacks {
		values := all
		if result.ID != "" {
			values = map[string]any{}
			all[result.ID] = values
		}
		for name, output := range result.Outputs {
			if !output.Sensitive && !output.Stub {
				values[name] = output.Value
			}
		}
	}
	for name, value := range all {
		run.Outputs[name], _ = json.Marshal(value) // plain data always encodes
	}
}

// mask comes at the end of each task, since the next one knows other secrets.
func (run *progress) mask(secrets *secret.Set) {
	run.Document = secret.Masked(secrets, run.Document)
	run.Summaries = secret.Masked(secrets, run.Summaries)
	run.Outputs = secret.Masked(secrets, run.Outputs)
}

// result is what the pipeline reads.
type result struct {
	Version int  `json:"version"`
	Changed bool `json:"changed"`
	// Destroy says that every task destroys.
	Destroy  bool     `json:"destroy"`
	Counts   string   `json:"counts"`
	Digest   string   `json:"digest"`
	Deferred []string `json:"deferred"`
	Summary  string   `json:"summary"`
	// Applied holds the keys of the tasks that the next round is not to plan again.
	Applied []string `json:"applied"`
	// Failed names the tasks that did, and OthersChange says that some task which is not ours would change something.
	Failed       []string `json:"failed"`
	OthersChange bool     `json:"others_change"`
	NewState     bool     `json:"new_state"`
	// Outputs holds each project's by name, and each stack's under its id.
	Outputs map[string]json.RawMessage `json:"outputs"`
}

func (p Pipeline) publish(run *progress) error {
	now, _ := run.Document.Rows.Totals()
	published := result{
		Version: version, Destroy: true, Counts: now.Counts(), Digest: p.Digest,
		Deferred: run.Document.Rows.Deferred(), Summary: strings.Join(run.Summaries, "\n"), Applied: []string{},
		Outputs: run.Outputs, Failed: run.Failed, OthersChange: len(run.Document.OtherTasks) > 0,
		NewState: slices.ContainsFunc(run.Document.Rows, func(row report.Row) bool { return row.NewState && !row.Preview }),
	}
	var entries []entry
	for _, task := range run.Done {
		entries = append(entries, task.entry)
		published.Changed, published.Destroy = published.Changed || task.Changed, published.Destroy && task.Destroys
		if p.Digest != "" && !task.Waits && !task.Failed && (task.Changed || task.Settled) {
			published.Applied = append(published.Applied, task.Key)
		}
	}
	var failures []error
	if p.Digest == "" {
		published.Digest = digestOf(entries)
		run.Document.Digest, run.Document.Commit = published.Digest, p.Commit
		page := filepath.Join(p.Dir, "report")
		failures = append(failures, writeJSON(filepath.Join(p.Dir, tasksFile), tasks{version, entries}),
			run.Document.WritePage(filepath.Join(page, "index.html"), filepath.Join(page, "page.css")), run.Document.Write(page+".md"))
	}
	if run.Stopped {
		failures = append(failures, os.WriteFile(filepath.Join(p.Dir, stopFile), nil, 0o644))
	}
	return errors.Join(append(failures, writeJSON(filepath.Join(p.Dir, progressFile), run), writeJSON(filepath.Join(p.Dir, resultFile), published))...)
}

func writeJSON(path string, content any) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o644)
}
