package engine

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
)

const (
	oldestVersion       = "v0.13.0"
	firstEventStream    = "v0.15.3"
	firstApplyVariables = "v1.11.0"
	exitHasChanges      = 2
)

// Find resolves binary to an absolute path. With none given it takes terraform from PATH, else tofu.
func Find(binary string) (string, error) {
	candidates := []string{binary}
	if binary == "" {
		candidates = []string{"terraform", "tofu"}
	}
	var err error
	for _, candidate := range candidates {
		var path string
		if path, err = exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	if binary == "" {
		return "", errors.New("neither terraform nor tofu is on PATH; install one, or set binary_path")
	}
	return "", fmt.Errorf("binary_path: %w", err)
}

// RequireSupported refuses a Terraform version that is too old. Every OpenTofu is new enough.
func RequireSupported(version string) error {
	if semver.IsValid("v"+version) && semver.Compare("v"+version, oldestVersion) < 0 {
		return fmt.Errorf("this is Terraform %s, and tfgate needs %s or later", version, oldestVersion[1:])
	}
	return nil
}

// TakesVariablesAtApply reports whether this version lets a saved plan's variables be given again.
func TakesVariablesAtApply(version string) bool {
	return semver.Compare("v"+version, firstApplyVariables) >= 0
}

var versionLine = regexp.MustCompile(`(?m)^(?:Terraform|OpenTofu) v(\S+)`)

// CheckVersion asks the binary for its version, and refuses one that is too old.
func (p Program) CheckVersion(ctx context.Context) error {
	// Without this, `version` waits for an answer from HashiCorp about newer releases.
	run, err := p.With("CHECKPOINT_DISABLE=1").Run(ctx, nil, "version")
	if err != nil {
		return err
	}
	match := versionLine.FindStringSubmatch(run.Stdout)
	if match == nil {
		return fmt.Errorf("%s is neither Terraform nor OpenTofu: `version` names neither", p.Path)
	}
	return RequireSupported(match[1])
}

// The plan's body stays out of live progress: its secrets are known only once the plan is read.
var statusLine = regexp.MustCompile(`^\S.*: (Refreshing state|Reading|Still \w+|Preparing import)\.\.\.|^Plan: \d|^No changes\.`)

var colorCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Plan runs `plan`, and reports whether it found anything to do.
func (p Program) Plan(ctx context.Context, progress func(string), flags ...string) (run Run, changes bool, err error) {
	onLine := func(line string) {
		if status := statusLine.FindString(colorCode.ReplaceAllString(line, "")); status != "" {
			// An id may be a secret, so a resource's line ends before it.
			if strings.HasSuffix(status, "...") {
				line = status
			}
			progress(line)
		}
	}
	run, err = p.Run(ctx, onLine, append([]string{"plan", "-input=false", "-detailed-exitcode"}, flags...)...)
	// A Go program that panics exits with 2 as well.
	if run.Code == exitHasChanges && !strings.Contains(run.Stderr, "\ngoroutine ") {
		return run, true, nil
	}
	return run, false, err
}

var planPreamble = regexp.MustCompile(`^\S.*: (Refreshing state|Reading|Read complete|Still \w+|Preparing import)|^(Acquiring|Releasing) state lock`)

// PlanText cuts the output of `plan` down to the plan itself.
func PlanText(stdout string) string {
	var text strings.Builder
	for line := range strings.Lines(stdout) {
		plain := colorCode.ReplaceAllString(line, "")
		if strings.HasPrefix(plain, "Saved the plan to:") || strings.HasPrefix(plain, "This plan was saved to:") {
			break
		}
		if !planPreamble.MatchString(plain) {
			text.WriteString(line)
		}
	}
	return strings.Trim(text.String(), "\n─- ") + "\n"
}

// Workspaces lists the backend's workspaces. Unlike `plan` and `output`, it creates none.
func (p Program) Workspaces(ctx context.Context, flags ...string) ([]string, error) {
	run, err := p.Run(ctx, nil, append([]string{"workspace", "list", "-no-color"}, flags...)...)
	var names []string
	for line := range strings.Lines(run.Stdout) {
		if strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "  ") {
			names = append(names, strings.TrimSpace(line[2:]))
		}
	}
	return names, err
}
