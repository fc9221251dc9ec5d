package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	// keptFile describes a kept plan, and outlasts its files. spentFile names the build that took it.
	keptFile  = "kept.json"
	spentFile = "spent"
	// outdatedFile names a later build that has applied.
	outdatedFile = "outdated"
	keptFiles    = "files"
	planAnew     = "run a plan build again, and give its number"
)

// Kept is the place of one build's plan in a store, from which a later build applies it.
type Kept struct {
	store, dir, build string
}

type keptRecord struct {
	Version int       `json:"version"`
	Expires time.Time `json:"expires"`
}

var buildNumber = regexp.MustCompile(`^#?0*([1-9]\d*)$`)

// KeptIn finds the place. name tells the plans of one build apart.
func KeptIn(store, job, build, name string) (Kept, error) {
	if rest, inHome := strings.CutPrefix(store, "~/"); inHome {
		store = filepath.Join(os.Getenv("HOME"), rest)
	}
	number := buildNumber.FindStringSubmatch(strings.TrimSpace(build))
	switch {
	case !filepath.IsAbs(store):
		return Kept{}, fmt.Errorf("planStore must be an absolute path that outlasts the build, and is %q", store)
	case number == nil:
		return Kept{}, fmt.Errorf("PLAN_BUILD must be the number of a build of this job, and is %q", build)
	}
	return Kept{store, filepath.Join(store, url.PathEscape(job), number[1], name), number[1]}, nil
}

// Keep copies a folder into the store, and removes what has expired there.
func (k Kept) Keep(from string, lifetime time.Duration) error {
	k.sweep()
	// A job that was made anew counts its builds from 1 again.
	if err := errors.Join(os.RemoveAll(k.dir), os.MkdirAll(k.dir, 0o700)); err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(k.dir, keptFiles), os.DirFS(from)); err != nil {
		return errors.Join(err, os.RemoveAll(k.dir))
	}
	return writeJSON(filepath.Join(k.dir, keptFile), keptRecord{version, time.Now().UTC().Add(lifetime)})
}

// Fetch copies the folder back.
func (k Kept) Fetch(to string) error {
	defer k.sweep()
	if err := k.check(); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(filepath.Join(k.dir, keptFiles)))
}

// Spend lets one build, and no other, apply the plan.
func (k Kept) Spend(byBuild string) error {
	if err := k.check(); err != nil {
		return err
	}
	// Making a link fails if it is there, so two builds cannot both succeed.
	if err := os.Symlink(byBuild, filepath.Join(k.dir, spentFile)); err != nil {
		return errors.Join(k.check(), err)
	}
	return os.RemoveAll(filepath.Join(k.dir, keptFiles))
}

// OutdateEarlier ends the plans of the job's earlier builds, which would undo what this one applies. Those of the build
// whose plans it is taking stay.
func (k Kept) OutdateEarlier(taken string) error {
	job := filepath.Dir(filepath.Dir(k.dir))
	records, _ := fs.Glob(os.DirFS(job), "*/*/"+keptFile) // the pattern is valid
	spared := buildNumber.ReplaceAllString(strings.TrimSpace(taken), "$1")
	for _, record := range records {
		build, _, _ := strings.Cut(record, "/")
		dir := filepath.Join(job, filepath.Dir(record))
		if build == spared || build == k.build {
			continue
		}
		if err := os.Symlink(k.build, filepath.Join(dir, outdatedFile)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := os.RemoveAll(filepath.Join(dir, keptFiles)); err != nil {
			return err
		}
	}
	return nil
}

func (k Kept) check() error {
	appliedBy, _ := os.Readlink(filepath.Join(k.dir, outdatedFile)) // it is rarely there
	record, err := readKept(k.dir)
	spentBy, _ := os.Readlink(filepath.Join(k.dir, spentFile)) // it is rarely there
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no plan of build %s in %s: it was no plan build, it failed, its plan has expired, "+
			"or this agent does not share that folder; %s", k.build, k.dir, planAnew)
	case err != nil:
		return fmt.Errorf("the plan of build %s cannot be read: %w; %s", k.build, err, planAnew)
	case spentBy != "":
		return fmt.Errorf("the plan of build %s is spent: build %s took it; %s", k.build, spentBy, planAnew)
	case appliedBy != "":
		return fmt.Errorf(
			"the plan of build %s has expired, since build %s has applied after it; %s",
			k.build,
			appliedBy,
			planAnew,
		)
	case time.Now().After(record.Expires):
		return fmt.Errorf(
			"the plan of build %s expired at %s; %s",
			k.build,
			record.Expires.Format(time.RFC3339),
			planAnew,
		)
	}
	return nil
}

func readKept(dir string) (record keptRecord, err error) {
	content, err := os.ReadFile(filepath.Join(dir, keptFile))
	if err == nil {
		err = json.Unmarshal(content, &record)
	}
	if err == nil && record.Version != version {
		err = fmt.Errorf("it has version %d, and this tfgate reads version %d", record.Version, version)
	}
	return record, err
}

// sweep removes every job's expired plans, since they hold secrets.
func (k Kept) sweep() {
	records, _ := fs.Glob(os.DirFS(k.store), "*/*/*/"+keptFile) // the pattern is valid
	for _, path := range records {
		dir := filepath.Join(k.store, filepath.Dir(path))
		if record, err := readKept(dir); err == nil && time.Now().After(record.Expires) {
			_ = os.RemoveAll(dir) // the next build tries again
			_ = os.Remove(filepath.Dir(dir))
		}
	}
}
