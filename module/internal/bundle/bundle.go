// Package bundle is what was approved: plans, with a digest that covers them all.
//
// A deployment's bundle is a folder with a manifest. One project's is a single entry, kept as the bare plan,
// so that Terraform reads it too.
package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/evidence"
)

const (
	manifestFile    = "manifest.json"
	manifestVersion = 2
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
	// Evidence is what the stack was planned from, and State the mark of the state that it was planned against.
	Evidence *evidence.Evidence `json:"evidence,omitempty"`
	State    string             `json:"state,omitempty"`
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

// Answers reports whether there is a bundle that a dry run should report on. A round with nothing to apply is none.
func (p Place) Answers() bool {
	if p.Form == PlanFile {
		_, err := os.Lstat(p.Path)
		return !errors.Is(err, fs.ErrNotExist)
	}
	approved, err := Open(p, "")
	if err != nil {
		return !errors.Is(err, errNoRound)
	}
	for _, entry := range approved.Stacks {
		if entry.Plan != "" {
			return true
		}
	}
	return false
}

// Approved is a bundle whose digest has been checked. Each of its files is checked as it is read.
type Approved struct {
	Manifest
	Digest string
	place  Place
	// plan is the content of a PlanFile.
	plan []byte
}

var errNoRound = errors.New("holds no plans that are still to be applied: an apply removes them, and state: planned makes them")

// Open is the only way to get an Approved. An empty wanted accepts any digest.
func Open(place Place, wanted string) (Approved, error) {
	path, kind := filepath.Join(place.Path, manifestFile), "round"
	if place.Form == PlanFile {
		path, kind = place.Path, "plan"
	}
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && place.Form == PlanFile:
		return Approved{}, fmt.Errorf("plan_file %s does not exist, so nothing was applied; make it with state: planned", path)
	case errors.Is(err, fs.ErrNotExist):
		return Approved{}, fmt.Errorf("%s %w", place.Path, errNoRound)
	case err != nil:
		return Approved{}, fmt.Errorf("reading the %s: %w", kind, err)
	}
	a := Approved{Digest: digest.Of(content), place: place}
	if wanted != "" && !digest.Matches(a.Digest, wanted) {
		return Approved{}, fmt.Errorf("%s is not the approved %s: its digest is %s, not %s; plan and approve again", place.Path, kind, a.Digest, wanted)
	}
	if place.Form == PlanFile {
		a.plan, a.Stacks = content, map[string]Entry{Project: {Plan: a.Digest}}
		return a, nil
	}
	if err := json.Unmarshal(content, &a.Manifest); err != nil {
		return Approved{}, fmt.Errorf("reading %s: %w", path, err)
	}
	if a.Version < 1 || a.Version > manifestVersion {
		return Approved{}, fmt.Errorf("%s has version %d, and this tfgate reads up to version %d; plan again", path, a.Version, manifestVersion)
	}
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
}

// Plan reads an entry's plan.
func (a Approved) Plan(id string) (saved Plan, err error) {
	entry := a.Stacks[id]
	saved = Plan{File: a.place.file(id, planSuffix), Digest: entry.Plan, Content: a.plan}
	if a.place.Form == PlanFile {
		return saved, nil
	}
	if saved.Content, err = readChecked(saved.File, entry.Plan); err != nil || entry.Text == "" {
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
// The file stays open, so that nobody can swap it between the check and the apply.
func (a Approved) Files(id string) (*os.File, error) {
	if a.Stacks[id].Files == "" {
		return nil, nil
	}
	file, err := os.Open(a.place.file(id, filesSuffix))
	if err != nil {
		return nil, err
	}
	found, err := digest.OfReader(io.NewSectionReader(file, 0, 1<<62))
	if err == nil && found != a.Stacks[id].Files {
		err = notApproved(file.Name())
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Spend removes a round that has been applied, and nothing else in its folder. Its plans hold secrets, and serve once.
func (a Approved) Spend() error {
	removeEntries(a.place, a.Stacks)
	return os.Remove(filepath.Join(a.place.Path, manifestFile))
}

func removeEntries(place Place, entries map[string]Entry) {
	for id, entry := range entries {
		for suffix, saved := range map[string]string{planSuffix: entry.Plan, textSuffix: entry.Text, filesSuffix: entry.Files} {
			if saved != "" && filepath.IsLocal(id) {
				_ = os.Remove(place.file(id, suffix)) // the manifest, which goes last, is what counts
			}
		}
	}
}
