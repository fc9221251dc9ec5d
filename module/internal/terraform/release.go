package terraform

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/mod/semver"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/process"
)

// Release is one version of Terraform or OpenTofu.
type Release struct {
	OpenTofu bool   `json:"opentofu,omitempty"`
	Version  string `json:"version"`
}

// The names of the two programs.
const (
	Terraform = "terraform"
	OpenTofu  = "tofu"
)

// Program is the usual name of its file.
func (r Release) Program() string {
	if r.OpenTofu {
		return OpenTofu
	}
	return Terraform
}

// AtLeast compares with a version such as "1.6.0". OpenTofu's numbers go on from Terraform 1.5.
func (r Release) AtLeast(version string) bool { return semver.Compare("v"+r.Version, "v"+version) >= 0 }

const oldestVersion = "0.13.0"

// Supported refuses a Terraform that is too old.
func (r Release) Supported() error {
	if semver.IsValid("v"+r.Version) && !r.AtLeast(oldestVersion) {
		return fmt.Errorf("this is Terraform %s, and tfgate needs %s or later", r.Version, oldestVersion)
	}
	return nil
}

// TakesVariablesAtApply reports whether a saved plan's variables may be given again.
func (r Release) TakesVariablesAtApply() bool { return r.AtLeast("1.11.0") }

// The tests run each of these. test_plan_file.py shows that a plan's file gives what `show -json` does, and
// test_provider_cache.py that a plan checks the providers which its init has passed over.
var provenReleases = map[string][]string{
	Terraform: {"v1.9", "v1.10", "v1.11", "v1.13", "v1.14", "v1.15"},
	OpenTofu:  {"v1.9", "v1.11"},
}

// IsProven reports whether tfgate may lean on ways of this release that its makers do not promise.
func (r Release) IsProven() bool {
	version := "v" + r.Version
	return semver.Prerelease(version) == "" && slices.Contains(provenReleases[r.Program()], semver.MajorMinor(version))
}

// MarksSchemaSecrets reports whether its states mark the attributes that a provider calls sensitive.
func (r Release) MarksSchemaSecrets() bool { return r.AtLeast("1.9.0") }

// Stamp changes with the file of a program.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "missing"
	}
	return digest.OfValues(path, info.Size(), info.ModTime().UnixNano())
}

// Releases remembers each program's release, so that a run asks once, however many stacks it has.
type Releases struct {
	mutex  sync.Mutex
	byPath map[string]Release
}

// Of returns the CLI's release.
func (r *Releases) Of(ctx context.Context, c CLI) (Release, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if release, known := r.byPath[c.Path]; known {
		return release, nil
	}
	release, err := c.release(ctx)
	if err == nil {
		if r.byPath == nil {
			r.byPath = map[string]Release{}
		}
		r.byPath[c.Path] = release
	}
	return release, err
}

var versionLine = regexp.MustCompile(`(?m)^(Terraform|OpenTofu) v(\S+)`)

func (c CLI) release(ctx context.Context) (Release, error) {
	// Without this, `version` waits for an answer from HashiCorp about newer releases.
	program := c.Program.With("CHECKPOINT_DISABLE=1")
	program.Env = program.Env.Without("TF_CLI_ARGS")
	run, err := program.Run(ctx, nil, "version")
	if err != nil {
		return Release{}, err
	}
	match := versionLine.FindStringSubmatch(run.Stdout)
	if match == nil {
		return Release{}, fmt.Errorf("%s is neither Terraform nor OpenTofu: `version` names neither", c.Path)
	}
	return Release{OpenTofu: match[1] == "OpenTofu", Version: match[2]}, nil
}

// stop picks the signal. Before 1.1, Terraform runs in a child of itself, and passes on only SIGTERM.
// It asks anew, since a version manager may give each folder another release.
func (c CLI) stop(id int) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if release, err := c.release(ctx); err == nil && !release.AtLeast("1.1.0") {
		process.Terminate(id)
		return
	}
	process.Interrupt(id)
}
