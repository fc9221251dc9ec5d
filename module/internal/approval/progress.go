package approval

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// progress is the tasks that one run of the playbook has come to so far.
type progress struct {
	Digest    string
	Done      []done
	Document  report.Document
	Summaries []string
	Stopped   bool
	Failed    []string
	// Approved holds the dry run's tasks, during an apply.
	Approved []entry
	// OthersDiffer says that a task which is not ours would change something.
	OthersDiffer bool
	Unsaved      unsavedStates
	// Outputs holds each project's outputs by name, and each stack's under its id.
	Outputs map[string]json.RawMessage
}

type done struct {
	entry
	Destroys, Changed, ChangesOutputs, MayWrite, IsPutOff, Failed bool
	// Serves holds all environments, if it changes a global stack.
	Serves []string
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
	return &progress{
		Digest:  p.Digest,
		Failed:  []string{},
		Outputs: map[string]json.RawMessage{},
		Unsaved: parseUnsaved(p.Unsaved),
	}, nil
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

// firstBefore names an earlier task that a task must wait for. One that destroys needs nothing new from another such.
func (run *progress) firstBefore(destroys bool, matters func(done) bool) string {
	for _, earlier := range run.Done {
		if earlier.Waits || matters(earlier) && (!earlier.Destroys || !destroys) {
			return earlier.Name
		}
	}
	return ""
}

func (d done) changesValues() bool { return d.ChangesOutputs || d.MayWrite }

// goesAgain reports whether the playbook needs another pass, for a task that is put off.
func (run *progress) goesAgain() bool {
	return slices.ContainsFunc(run.Done, func(d done) bool { return d.IsPutOff }) &&
		!slices.ContainsFunc(run.Done, func(d done) bool { return d.Waits && !d.IsPutOff })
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
	added := done{entry: e, Destroys: task.Target.Destroys(), IsPutOff: outcome.IsPutOff, Failed: failure != nil}
	for _, result := range outcome.Stacks {
		added.Waits = added.Waits || result.Status() == engine.Deferred && failure == nil
		if status := result.Status(); failure == nil &&
			(status == engine.Ready || status == engine.Applied || result.Covered != nil) {
			added.Changed = true
			added.States = append(added.States, digest.OfValues(result.Address))
			added.ChangesOutputs = added.ChangesOutputs || result.Plan == nil || len(result.Plan.ChangedOutputs) > 0
			added.MayWrite = added.MayWrite || result.MayWrite
			if !strings.Contains(result.ID, "/") {
				added.Serves = task.Environments
			}
		}
	}
	if failure != nil && len(outcome.Stacks) == 0 {
		outcome.Stacks = []engine.Result{{Err: failure}}
	}
	run.Done = append(run.Done, added)
	run.Stopped = run.Stopped || outcome.StopsPlay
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
