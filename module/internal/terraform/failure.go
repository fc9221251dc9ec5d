package terraform

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfgate/tfgate/module/internal/process"
)

// Kind is what a failure means for us.
type Kind int

// The kinds of failure.
const (
	Other Kind = iota
	// Stopped is a command that we interrupted.
	Stopped
	BucketMissing
	BackendChanged
	InitNeeded
	// LockFileOutdated is a lock file that pins a provider which the configuration no longer allows.
	LockFileOutdated
	Locked
	StalePlan
	// StaleState is a push over a state that has moved on.
	StaleState
	PlanNotSavable
	WorkspaceMissing
	NoWorkspaces
)

// signs holds Terraform's words for each kind. The first match counts. An empty command means any.
var signs = []struct {
	kind    Kind
	command string
	words   *regexp.Regexp
}{
	{BucketMissing, "", regexp.MustCompile(`NoSuchBucket|bucket does not exist|bucket doesn't exist|ContainerNotFound|` +
		`ResourceGroupNotFound|StorageAccountNotFound|ResourceNotFound.*Microsoft\.Storage/storageAccounts|` +
		`Microsoft\.Storage/storageAccounts.* was not found`)},
	{WorkspaceMissing, "init", regexp.MustCompile(`No existing workspaces|Currently selected workspace|Invalid workspace selection`)},
	{WorkspaceMissing, "plan", regexp.MustCompile(`workspace \S+ not found`)},
	{BackendChanged, "init", regexp.MustCompile(`Backend configuration changed|Backend initialization required|state migration|` +
		`input is disabled|Error asking for confirmation`)},
	{LockFileOutdated, "init", regexp.MustCompile(`init -upgrade`)},
	{InitNeeded, "", regexp.MustCompile(`Backend (re)?initialization required|initialization required: please run|Module not installed|` +
		`Module source has changed|Module version requirements have changed|Inconsistent dependency lock file|` +
		`Required plugins are not installed|Could not load plugin|Failed to load plugin schemas|there is no package for|` +
		`does not match any of the checksums recorded|Please run "terraform init"|Provider requirements cannot be satisfied|` +
		`Missing required provider|unavailable provider`)},
	{Locked, "", regexp.MustCompile(`Error acquiring the state lock|Error locking state`)},
	{StalePlan, "", regexp.MustCompile(`Saved plan is stale|Saved plan does not match the given state`)},
	{StaleState, "state", regexp.MustCompile(`cannot (import|overwrite) (existing )?state`)},
	{PlanNotSavable, "", regexp.MustCompile(`Saving a generated plan is currently not supported`)},
	{NoWorkspaces, "", regexp.MustCompile(`workspaces not supported`)},
}

// Failure is a command that failed. It wraps a process.Error.
type Failure struct {
	Kind        Kind
	Diagnostics []tfjson.Diagnostic
	cause       *process.Error
}

func (f *Failure) Error() string { return f.cause.Error() }
func (f *Failure) Unwrap() error { return f.cause }

// Is reports whether err is, or wraps, a failure of this kind.
func Is(err error, kind Kind) bool {
	failure, found := errors.AsType[*Failure](err)
	return found && failure.Kind == kind
}

var (
	// OpenTofu's init and older Terraform's answer a wrong flag with their whole help, and do not name the flag.
	helpText = regexp.MustCompile(`(?ms)^Usage: (?:terraform|tofu) .*`)
	// A diagnostic quotes the lines of the configuration that it is about.
	quotedSource = regexp.MustCompile(`(?m)^ *\d+: .*`)
)

// verdict turns the end of a command into a Failure, if it failed or printed an error. err is that of the process.
func (c CLI) verdict(args []string, run process.Run, err error) error {
	diagnostics := readDiagnostics(run.Stderr)
	cause, failed := errors.AsType[*process.Error](err)
	switch {
	case failed:
	case err != nil:
		return err
	case slices.ContainsFunc(diagnostics, isError):
		cause = &process.Error{Activity: c.Activity(args...)}
	default:
		return nil
	}
	cause.Run, cause.Detail = run, helpText.ReplaceAllLiteralString(run.Stderr, refusedArguments(args))
	failure := &Failure{Kind: Stopped, Diagnostics: diagnostics, cause: cause}
	if cause.Stopped == nil {
		failure.Kind = kindOf(args[0], run.Stderr)
	}
	return failure
}

func kindOf(command, stderr string) Kind {
	words := quotedSource.ReplaceAllString(helpText.ReplaceAllString(undecorated(stderr), ""), "")
	unwrapped := strings.Join(strings.Fields(words), " ")
	for _, sign := range signs {
		if (sign.command == "" || sign.command == command) && sign.words.MatchString(unwrapped) {
			return sign.kind
		}
	}
	return Other
}

// refusedArguments leaves out the values, which may be secrets.
func refusedArguments(args []string) string {
	var flags []string
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") {
			flags = append(flags, name)
		}
	}
	return "it does not accept its arguments; check extra_args and TF_CLI_ARGS. It was given " + strings.Join(flags, " ")
}
