package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Error is a process that failed or was stopped.
type Error struct {
	Run
	Activity string
	// Stopped is why we interrupted the process, if we did.
	Stopped error
	args    []string
}

var (
	// OpenTofu's init and older Terraform's answer a wrong flag with their whole help, and do not name the flag.
	helpText = regexp.MustCompile(`(?ms)^Usage: (?:terraform|tofu) .*`)
	// A diagnostic quotes the lines of the configuration that it is about.
	quotedSource = regexp.MustCompile(`(?m)^ *\d+: .*`)
)

func (e *Error) Error() string {
	detail := strings.TrimSpace(helpText.ReplaceAllLiteralString(e.Stderr, e.refusedArguments()))
	if e.Stopped != nil {
		return strings.TrimSpace(fmt.Sprintf("%s was stopped: %v\n%s", e.Activity, e.Stopped, detail))
	}
	if detail == "" {
		detail = fmt.Sprintf("exit status %d", e.Code)
	}
	return fmt.Sprintf("%s failed: %s", e.Activity, detail)
}

// refusedArguments leaves out the values, which may be secrets.
func (e *Error) refusedArguments() string {
	var flags []string
	for _, arg := range e.args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") {
			flags = append(flags, name)
		}
	}
	return "it does not accept its arguments; check extra_args and TF_CLI_ARGS. It was given " + strings.Join(flags, " ")
}

// Says reports whether err is a failed process whose own words about the failure have one of the phrases.
func Says(err error, phrases ...string) bool {
	var failure *Error
	if !errors.As(err, &failure) || failure.Stopped != nil {
		return false
	}
	words := quotedSource.ReplaceAllString(helpText.ReplaceAllString(failure.Stderr, ""), "")
	unwrapped := strings.Join(strings.Fields(words), " ")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(unwrapped, phrase) })
}
