package stack

import (
	"context"
	"errors"
	"slices"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Pending is what a preview cannot know yet.
type Pending struct {
	// Variables names those that may hold a stub, or an old value.
	Variables   []string
	AnyVariable bool
	// Files says that something which is yet to run may write files.
	Files bool
}

// IsOwnFault reports whether a preview's failure is one that the real plan would meet too.
// s is nil if the stack could not be opened.
func (p Pending) IsOwnFault(ctx context.Context, s *Stack, failure error) bool {
	if p.cannotExplain(failure) {
		return true
	}
	if _, isTerraforms := errors.AsType[*terraform.Failure](failure); !isTerraforms || s == nil {
		return false
	}
	// Validation takes every variable for unknown, and reads no data source.
	return slices.ContainsFunc(terraform.Causes(s.inWorkspace().Validate(ctx)), func(cause terraform.Cause) bool {
		return cause.Kind != terraform.MissingFile && cause.Kind != terraform.OfSetUp
	})
}

func (p Pending) cannotExplain(failure error) bool {
	return slices.ContainsFunc(terraform.Causes(failure), func(cause terraform.Cause) bool {
		switch cause.Kind {
		case terraform.InText:
			return true
		case terraform.MissingFile:
			return !p.Files && !cause.UsesValues
		case terraform.MissingVariable:
			return !p.Files
		case terraform.WrongVariable:
			isPending := func(name string) bool { return slices.Contains(p.Variables, name) }
			return !p.AnyVariable && len(cause.Variables) > 0 &&
				!slices.ContainsFunc(cause.Variables, isPending)
		}
		return false
	})
}
