package terraform

import (
	"errors"
	"regexp"
	"strings"
)

// CauseKind says what an error is about.
type CauseKind int

// The kinds of cause.
const (
	// Unclear may come from any value, or from the outside world.
	Unclear CauseKind = iota
	// InText is a mistake in the configuration that no value mends.
	InText
	// OfSetUp is about what init has installed, or about the command's flags.
	OfSetUp
	MissingFile
	MissingVariable
	// WrongVariable is a value that a variable of the root module refuses.
	WrongVariable
)

// Cause is one error of a failure.
type Cause struct {
	Kind CauseKind
	// Variables names those of the root module that it is about.
	Variables []string
	// UsesValues says that the expression at fault refers to something.
	UsesValues bool
}

var (
	inText = regexp.MustCompile(`^(Unsupported (argument|block type|(Terraform|OpenTofu) Core version)|` +
		`Duplicate |Cycle: |` +
		`Reference to undeclared |Invalid (resource type|data source|reference|module source address)$|` +
		`Call to unknown function|(Not enough|Too many) function arguments|Unreadable module directory|` +
		`Failed to (download module|query available provider packages)|Module not found)`)
	wrongVariable = regexp.MustCompile(`^Invalid value for (input )?variable`)
	variableName  = regexp.MustCompile(`\bvar\.([\w-]+)|variable "([\w-]+)"`)
	ofChild       = regexp.MustCompile(`in module "|\bmodule\.`)
	valueLine     = regexp.MustCompile(`(?m)│ (\S+) (is|has) `)
	errorStart    = regexp.MustCompile(`(?m)^Error: `)
)

// Causes reads the errors of a command's failure. Any other error has none.
func Causes(err error) (causes []Cause) {
	failure, isTerraforms := errors.AsType[*Failure](err)
	if !isTerraforms || failure.Kind == Stopped {
		return nil
	}
	for _, text := range errorStart.Split(undecorated(failure.cause.Stderr), -1)[1:] {
		cause := causeOf(text)
		if failure.Kind == InitNeeded {
			cause.Kind = OfSetUp
		}
		causes = append(causes, cause)
	}
	return causes
}

func causeOf(text string) (cause Cause) {
	summary, _, _ := strings.Cut(text, "\n")
	for _, match := range valueLine.FindAllStringSubmatch(text, -1) {
		cause.UsesValues = cause.UsesValues || !strings.HasPrefix(match[1], "path.")
	}
	switch {
	case inText.MatchString(summary):
		cause.Kind = InText
	case strings.Contains(unwrapped(text), "no file exists at"),
		strings.Contains(unwrapped(text), "no such file or directory"):
		cause.Kind = MissingFile
	case summary == "No value for required variable":
		cause.Kind = MissingVariable
	case wrongVariable.MatchString(summary) && !ofChild.MatchString(text):
		cause.Kind = WrongVariable
		for _, match := range variableName.FindAllStringSubmatch(text, -1) {
			cause.Variables = append(cause.Variables, match[1]+match[2])
		}
	case strings.HasPrefix(summary, "Failed to parse command-line flags"):
		cause.Kind = OfSetUp
	}
	return cause
}
