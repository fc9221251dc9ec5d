// Package bundle is what was approved: plans, with a digest that covers them all.
//
// A deployment's bundle is a folder with a manifest. One project's is a single entry, kept as the bare plan,
// so that Terraform reads it too, with its files attached.
package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/planfile"
)

const (
	manifestFile    = "manifest.json"
	manifestVersion = 3
)

// Form is how a bundle lies on the disk.
type Form int

// The forms.
const (
	Folder Form = iota
	PlanFile
)

// Place is where a bundle is, or is to be.
type Place struct {
	Path string
	Form Form
}

// Project is the id of the one entry of a PlanFile.
const Project = ""

// Manifest is one planned round. Its digest covers, through the digests in it, every plan, file and consumed output.
type Manifest struct {
	Version    int              `json:"version"`
	Deployment string           `json:"deployment"`
	Destroy    bool             `json:"destroy"`
	Stacks     map[string]Entry `json:"stacks"`
	// Commits holds the commit of each git source.
	Commits map[string]string `json:"commits,omitempty"`
	// Scope names the selection of stacks, and Sequence the sequence of rounds that this one is part of.
	Scope    string `json:"scope,omitempty"`
	Sequence string `json:"sequence,omitempty"`
	// Ended names a sequence whose last round had nothing to apply, so that the ledger may not know of its end.
	Ended string `json:"ended,omitempty"`
	// Draft says that a dry run saved it unasked, so the next may replace it.
	Draft bool `json:"draft,omitempty"`
}

// HasPlans is false for a round with nothing to apply.
func (m Manifest) HasPlans() bool {
	for _, entry := range m.Stacks {
		if entry.Plan != "" {
			return true
		}
	}
	return false
}

// Entry is one stack of a round.
type Entry struct {
	Status  string `json:"status"`
	Message string `json:"message,omitempty"`
	// These are digests. Only a ready stack has a plan, its text and files. Version 1 had no text and no env.
	Consumed string `json:"consumed,omitempty"`
	Env      string `json:"env,omitempty"`
	Plan     string `json:"plan,omitempty"`
	Text     string `json:"text,omitempty"`
	Files    string `json:"files,omitempty"`
	// Additions is the digest of its hooks and its generated files, and Built names the files that before_plan wrote.
	Additions string   `json:"additions,omitempty"`
	Built     []string `json:"built,omitempty"`
	// Covered is set for a deferred stack whose preview the approval covers.
	Covered *Preview `json:"covered,omitempty"`
	// Fingerprint covers all that the stack read.
	Fingerprint string `json:"fingerprint,omitempty"`
	// States holds the digest of each output that it took from a sibling's state, by that sibling and by name.
	States map[string]map[string]string `json:"states,omitempty"`
	// Quiet says that it was deferred, and that its preview found nothing to change.
	Quiet bool `json:"quiet,omitempty"`
	// Evidence is what the stack was planned from, and State the mark of the state that it was planned against.
	Evidence *inputs.Evidence `json:"evidence,omitempty"`
	State    string           `json:"state,omitempty"`
}

// Preview is what a deferred stack's final plan must have in common with its preview.
type Preview struct {
	// Actions holds each change, as in "create aws_instance.web".
	Actions []string `json:"actions"`
	// These are digests: of the state with its address, and of the modules and providers that the plan was made with.
	State        string `json:"state"`
	Dependencies string `json:"dependencies"`
}

// The ends of the names of an entry's files.
const (
	planSuffix  = ".tfplan"
	textSuffix  = ".txt"
	filesSuffix = ".files.zip"
)

func (p Place) file(id, suffix string) string {
	if p.Form == PlanFile {
		return p.Path
	}
	return filepath.Join(p.Path, id+suffix)
}

// Awaits reports whether there is a bundle that somebody may be about to apply, and that a dry run must not replace.
// A draft is none, nor is a round with nothing to apply.
func (p Place) Awaits() bool {
	approved, err := open(p, "")
	if err != nil {
		return !errors.Is(err, ErrMissing)
	}
	return approved.HasPlans() && !approved.Draft
}

// Approved is a bundle whose digest has been checked. Each of its files is checked as it is read.
type Approved struct {
	Manifest
	Digest string
	place  Place
	// These are the content of a PlanFile. One from plain Terraform, or from tfgate 1.1, has no files.
	plan  []byte
	files *Files
}

// ErrMissing is in the answer for a bundle that is not there.
var ErrMissing = errors.New("state: planned makes")

// Open is the only way to get an Approved. An empty wanted accepts any digest.
func Open(place Place, wanted string) (Approved, error) {
	approved, err := open(place, wanted)
	if err != nil && wanted != "" && place.Form == Folder {
		if aside, isThere := place.findAside(wanted); isThere {
			return aside, nil
		}
	}
	return approved, err
}

func open(place Place, wanted string) (Approved, error) {
	path := filepath.Join(place.Path, manifestFile)
	kind := "round"
	if place.Form == PlanFile {
		path = place.Path
		kind = "plan"
	}
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && place.Form == PlanFile:
		return Approved{}, fmt.Errorf("plan_file %s does not exist, so nothing was applied; %w it", path, ErrMissing)
	case errors.Is(err, fs.ErrNotExist):
		return Approved{}, fmt.Errorf(
			"%s holds no plans that are still to be applied: an apply removes them, and %w them",
			place.Path,
			ErrMissing,
		)
	case err != nil:
		return Approved{}, fmt.Errorf("reading the %s: %w", kind, err)
	}
	a := Approved{Digest: digest.Of(content), place: place}
	if wanted != "" && !digest.Matches(a.Digest, wanted) {
		return Approved{}, fmt.Errorf(
			"%s is not the approved %s: its digest is %s, not %s; plan and approve again",
			place.Path,
			kind,
			a.Digest,
			wanted,
		)
	}
	if place.Form == PlanFile {
		return a.withPlan(content)
	}
	if err := json.Unmarshal(content, &a.Manifest); err != nil {
		return Approved{}, fmt.Errorf("reading %s: %w", path, err)
	}
	if a.Version < 1 || a.Version > manifestVersion {
		return Approved{}, fmt.Errorf(
			"%s has version %d, and this tfgate reads up to version %d; plan again",
			path,
			a.Version,
			manifestVersion,
		)
	}
	return a, nil
}

func (a Approved) withPlan(content []byte) (Approved, error) {
	a.plan = content
	a.Stacks = map[string]Entry{Project: {Plan: a.Digest}}
	attachment := planfile.Attachment(content)
	if attachment == nil {
		return a, nil
	}
	var err error
	a.files, err = readFiles(bytes.NewReader(attachment), int64(len(attachment)))
	if err != nil {
		return Approved{}, fmt.Errorf("reading %s: %w", a.place.Path, err)
	}
	a.Draft = a.files.Draft
	return a, nil
}

// Path is where the bundle is.
func (a Approved) Path() string { return a.place.Path }

// Plan is one entry's saved plan.
type Plan struct {
	File, Digest string
	Content      []byte
	// Text is the readable plan, if that was saved too.
	Text string
	// Terms is nil for a plan that was saved without them.
	Terms *Terms
}

// Plan reads an entry's plan.
func (a Approved) Plan(id string) (saved Plan, err error) {
	entry := a.Stacks[id]
	saved = Plan{File: a.place.file(id, planSuffix), Digest: entry.Plan, Content: a.plan}
	if a.place.Form == PlanFile {
		if a.files != nil {
			saved.Text = a.files.Text
		}
		return saved, nil
	}
	saved.Content, err = readChecked(saved.File, entry.Plan)
	if err != nil || entry.Text == "" {
		return saved, err
	}
	text, err := readChecked(a.place.file(id, textSuffix), entry.Text)
	saved.Text = string(text)
	return saved, err
}

func readChecked(path, wanted string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil && digest.Of(content) != wanted {
		return nil, notApproved(path)
	}
	return content, err
}

func notApproved(path string) error {
	return fmt.Errorf("%s is not what was approved; plan and approve again", path)
}

// Files opens the files that an entry was planned with, or returns nil if none were saved.
// Their file stays open until done, so that nobody can swap it between the check and the apply.
func (a Approved) Files(id string) (files *Files, done func(), err error) {
	if a.Stacks[id].Files == "" {
		return a.files, func() {}, nil
	}
	file, err := os.Open(a.place.file(id, filesSuffix))
	if err != nil {
		return nil, nil, err
	}
	done = func() { _ = file.Close() }
	files, err = readApprovedFiles(file, a.Stacks[id].Files)
	if err != nil {
		done()
	}
	return files, done, err
}

func readApprovedFiles(file *os.File, wanted string) (*Files, error) {
	var sum digest.Writer
	size, err := io.Copy(&sum, file)
	if err != nil {
		return nil, err
	}
	if sum.Digest() != wanted {
		return nil, notApproved(file.Name())
	}
	return readFiles(file, size)
}
