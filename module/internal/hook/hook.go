// Package hook runs a stack's own commands.
package hook

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

// The end of a failed command's output goes into its error.
const quotedLines = 20

// The shell's exit statuses.
const (
	notExecutable = 126
	notFound      = 127
)

// CannotStart is the failure of a command whose program is missing, or may not be run.
type CannotStart string

func (e CannotStart) Error() string { return string(e) }

// Run gives a line to the shell, in the folder and the environment of in. It stops at the first command that fails.
// When ctx ends, the shell and all that it has started get one interrupt.
func Run(ctx context.Context, in process.Program, line string, progress func(string)) error {
	in.Path = "/bin/sh"
	in.Stop = process.InterruptAll
	run, err := in.Run(ctx, progress, "-ec", "exec 2>&1; "+line)
	failure, hasRun := errors.AsType[*process.Error](err)
	if !hasRun {
		return err
	}
	lines := strings.Split(strings.TrimSpace(run.Stdout+run.Stderr), "\n")
	output := strings.Join(lines[max(0, len(lines)-quotedLines):], "\n")
	command, _, _ := strings.Cut(strings.TrimPrefix(line, "exec "), "\n")
	if failure.Stopped != nil {
		return fmt.Errorf("`%s` was stopped: %w\n%s", command, failure.Stopped, output)
	}
	message := strings.TrimSpace(fmt.Sprintf("`%s` failed with exit status %d\n%s", command, run.Code, output))
	if run.Code == notExecutable || run.Code == notFound {
		return CannotStart(message)
	}
	return errors.New(message)
}
