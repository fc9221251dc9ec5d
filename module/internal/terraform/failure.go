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
	// LockFileIncomplete is one that init may not add to.
	LockFileIncomplete
	Locked
	// NoLockFile is a store that cannot take an s3 backend's lock file, or credentials that cannot make or remove it.
	NoLockFile
	StalePlan
	// StaleState is a push over a state that has moved on.
	StaleState
	PlanNotSavable
	WorkspaceMissing
	NoWorkspaces
	// These concern the lock table of the s3 backend.
	TableMissing
	TableForbidden
	DigestStale
)

// signs holds Terraform's words for each kind. The first match counts. An empty command means any.
var signs = []struct {
	kind    Kind
	command string
	words   *regexp.Regexp
}{
	{
		BucketMissing,
		"",
		regexp.MustCompile(`NoSuchBucket|bucket does not exist|bucket doesn't exist|ContainerNotFound|` +
			`ResourceGroupNotFound|StorageAccountNotFound|ResourceNotFound.*Microsoft\.Storage/storageAccounts|` +
			`Microsoft\.Storage/storageAccounts.* was not found`),
	},
	{
		WorkspaceMissing,
		"init",
		regexp.MustCompile(`No existing workspaces|Currently selected workspace|Invalid workspace selection`),
	},
	{WorkspaceMissing, "plan", regexp.MustCompile(`workspace \S+ not found`)},
	{
		BackendChanged,
		"init",
		regexp.MustCompile(`Backend configuration changed|Backend initialization required|state migration|` +
			`input is disabled|Error asking for confirmation`),
	},
	{LockFileOutdated, "init", regexp.MustCompile(`init -upgrade`)},
	{LockFileIncomplete, "init", regexp.MustCompile(`Provider dependency changes detected`)},
	{
		InitNeeded,
		"",
		regexp.MustCompile(
			`Backend (re)?initialization required|initialization required: please run|Module not installed|` +
				`Module source has changed|Module version requirements have changed|Inconsistent dependency lock file|` +
				`Required plugins are not installed|Could not load plugin|Failed to load plugin schemas|there is no package for|` +
				`does not match any of the checksums recorded|Please run "terraform init"|Provider requirements cannot be satisfied|` +
				`Missing required provider|unavailable provider`,
		),
	},
	{NoLockFile, "", regexp.MustCompile(`Error (acquiring|releasing) the state lock.*` +
		`S3: (Put|Delete)Object, https response error StatusCode: (40[035]|501)`)},
	{Locked, "", regexp.MustCompile(`Error acquiring the state lock|Error locking state`)},
	{StalePlan, "", regexp.MustCompile(`Saved plan is stale|Saved plan does not match the given state`)},
	{StaleState, "state", regexp.MustCompile(`cannot (import|overwrite) (existing )?state`)},
	{PlanNotSavable, "", regexp.MustCompile(`Saving a generated plan is currently not supported`)},
	{TableMissing, "force-unlock", regexp.MustCompile(`ResourceNotFoundException`)},
	{TableForbidden, "force-unlock", regexp.MustCompile(`AccessDeniedException`)},
	{DigestStale, "", regexp.MustCompile(`state data in S3 does not have the expected content`)},
	{NoWorkspaces, "", regexp.MustCompile(`workspaces not supported`)},
}

// NoLockFileAdvice goes with that kind.
const NoLockFileAdvice = "The lock file needs conditional writes, and the rights to put and delete KEY.tflock. " +
	"Where those cannot be had, set dynamodb_table in the backend's config, or use_lockfile: false to do without a lock"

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
	diagnostics := slices.DeleteFunc(readDiagnostics(run.Stderr), isAboutMissingCache)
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
	cause.Run = run
	cause.Detail = helpText.ReplaceAllLiteralString(run.Stderr, refusedArguments(args))
	failure := &Failure{Kind: Stopped, Diagnostics: diagnostics, cause: cause}
	if cause.Stopped == nil {
		failure.Kind = kindOf(args[0], run.Stderr)
	}
	return failure
}

// isAboutMissingCache spots an error after which Terraform goes on, and does its work whole.
func isAboutMissingCache(diagnostic tfjson.Diagnostic) bool {
	return strings.HasPrefix(diagnostic.Summary, "The specified plugin cache dir ")
}

// unwrapped gives Terraform's own words in one line.
func unwrapped(stderr string) string {
	words := quotedSource.ReplaceAllString(helpText.ReplaceAllString(undecorated(stderr), ""), "")
	return strings.Join(strings.Fields(words), " ")
}

func kindOf(command, stderr string) Kind {
	words := unwrapped(stderr)
	for _, sign := range signs {
		if (sign.command == "" || sign.command == command) && sign.words.MatchString(words) {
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
	return "it does not accept its arguments; check extra_args and TF_CLI_ARGS. It was given " + strings.Join(
		flags,
		" ",
	)
}

var (
	lockID  = regexp.MustCompile(`Lock Info: ID: (\S+) Path:`)
	advised = regexp.MustCompile(
		"[\"`'](?:terraform|tofu) ((?:init|import|state|untaint|providers|workspace|refresh)\\b[^\"`']*)[\"`']",
	)
)

// LockHolder is the id of the lock that a command has failed to take, if it names one.
func LockHolder(err error) string {
	failure, found := errors.AsType[*Failure](err)
	if !found || failure.Kind != Locked {
		return ""
	}
	if match := lockID.FindStringSubmatch(unwrapped(failure.cause.Stderr)); match != nil {
		return match[1]
	}
	return ""
}

// AdvisedCommand gives the arguments of the command that a failure calls for, if it calls for one.
func AdvisedCommand(err error) string {
	failure, found := errors.AsType[*Failure](err)
	// The command `lock` is the way to those.
	if !found || failure.Kind == LockFileOutdated || failure.Kind == LockFileIncomplete {
		return ""
	}
	words := unwrapped(failure.cause.Stderr)
	if id := LockHolder(err); id != "" {
		return "force-unlock " + process.Quote(id)
	}
	if match := advised.FindStringSubmatch(words); match != nil && plainCommand.MatchString(match[1]) {
		return match[1]
	}
	if strings.Contains(words, "needs to be imported into the State") {
		return "import ADDRESS ID"
	}
	return ""
}

// A provider's message is no place to take shell syntax from.
var plainCommand = regexp.MustCompile(`^[\w =./-]+$`)
