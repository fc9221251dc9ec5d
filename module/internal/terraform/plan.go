package terraform

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

const exitHasChanges = 2

// Planning is a finished `plan`.
type Planning struct {
	process.Run
	// SaysChanges is what the exit code says. A wrapper may hide it, so the plan's file has the last word.
	SaysChanges bool
	// OnServer says that HCP Terraform or its like ran the plan.
	OnServer bool
}

// Refreshed reports whether it read any resource anew.
func (p Planning) Refreshed() bool { return strings.Contains(p.Stdout, ": Refreshing state...") }

var (
	// The plan's body stays out of live progress: its secrets are known only once the plan is read.
	statusLine = regexp.MustCompile(
		`^(\S.*: (Refreshing state|Reading|Still \w+|Preparing import)\.\.\.|Plan: \d|No changes\.)`,
	)
	onServer   = regexp.MustCompile(`(?m)^Running plan in .*Output will stream here`)
	hasChanges = regexp.MustCompile(`(?m)^(Plan: \d|Changes to Outputs:)`)
)

// Plan runs `plan`.
func (c CLI) Plan(ctx context.Context, flags ...string) (Planning, error) {
	onLine := func(line string) {
		if status := statusLine.FindString(WithoutColor(line)); status != "" {
			// An id may be a secret, so a resource's line ends before it.
			if strings.HasSuffix(status, "...") {
				line = status
			}
			c.Progress(line)
		}
	}
	args := append([]string{"plan", "-input=false", "-detailed-exitcode"}, flags...)
	run, err := c.start(ctx, onLine, args...)
	planning := Planning{Run: run, OnServer: onServer.MatchString(undecorated(run.Stdout[:min(len(run.Stdout), 4096)]))}
	// A Go program that panics exits with 2 as well.
	failure, _ := errors.AsType[*process.Error](err)
	hasPanicked := strings.Contains(run.Stderr, "\ngoroutine ")
	if failure != nil && failure.Stopped == nil && run.Code == exitHasChanges && !hasPanicked {
		planning.SaysChanges = true
		err = nil
	}
	if planning.OnServer && hasChanges.MatchString(undecorated(run.Stdout)) {
		planning.SaysChanges = true
	}
	// A failed plan's output may show secrets that we have not learnt yet.
	if err := c.verdict(args, withoutStdout(run), err); err != nil {
		return planning, err
	}
	c.passOnWarnings(readDiagnostics(run.Stdout + "\n" + run.Stderr))
	return planning, nil
}

var planPreamble = regexp.MustCompile(
	`^(\S.*: (Refreshing state|Reading|Read complete|Still \w+|Preparing import)|(Acquiring|Releasing) state lock)`,
)

// PlanText cuts the output of `plan` or `show` down to the plan itself.
func PlanText(stdout string) string {
	var text strings.Builder
	for line := range strings.Lines(stdout) {
		plain := WithoutColor(line)
		if strings.HasPrefix(plain, "Saved the plan to:") || strings.HasPrefix(plain, "This plan was saved to:") {
			break
		}
		if !planPreamble.MatchString(plain) {
			text.WriteString(line)
		}
	}
	return strings.Trim(text.String(), "\n─- ") + "\n"
}

var (
	countsLine = regexp.MustCompile(`(?m)^Plan: \d.*`)
	oneCount   = regexp.MustCompile(`(\d+) to (\w+)`)
)

// CountsIn reads the line that sums up a plan's text, by its verbs. It gives nil if the text does not tell.
func CountsIn(text string) map[string]int {
	text = WithoutColor(text)
	line := countsLine.FindString(text)
	if line == "" && !strings.Contains(text, "without changing any real infrastructure") {
		return nil
	}
	counts := map[string]int{}
	for _, match := range oneCount.FindAllStringSubmatch(line, -1) {
		counts[match[2]], _ = strconv.Atoi(match[1]) // those are digits
	}
	return counts
}
