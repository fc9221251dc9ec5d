package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/plan"
)

// community.general.terraform passes each variable as `-var NAME=TEXT`, in Python's spelling. So a variable with no type
// gets a text for a number, one of type any gets what a text parses as, and a text gets "True". A state that was made so
// must not change because the task's module was renamed. The state does not say who made it, so a second plan does.

// otherSpellings gives the values that would have been others, as they would have been.
func (v *variables) otherSpellings() map[string]any {
	others := map[string]any{}
	for name, value := range v.direct {
		variable := v.project.module.Variables[name]
		var text string
		switch value := value.(type) {
		case bool:
			text = map[bool]string{true: "True", false: "False"}[value]
			if v.project.config.ComplexVariables {
				text = strconv.FormatBool(value)
			}
		case string, json.Number:
			text = fmt.Sprint(value)
		default:
			continue
		}
		isLoose := variable.Type == cty.DynamicPseudoType
		other, isValid := variable.FromText(text)
		if isValid &&
			(isLoose && !reflect.DeepEqual(other, value) || variable.Type == cty.String && text != fmt.Sprint(value)) {
			others[name] = other
		}
	}
	return others
}

// CheckSpelling refuses a plan that changes a resource only because a value now has another type. That costs a plan,
// once for each data folder. It reports whether it has made one, which may have written files with the other values.
func (s *Stack) CheckSpelling(ctx context.Context, planned *Planned) (hasPlanned bool, err error) {
	others := s.variables.otherSpellings()
	names := slices.Sorted(maps.Keys(others))
	last, isInitialised := readMarker(s.config.DataDir)
	if planned.Opaque || last.HasRun {
		return false, nil
	}
	hasPlanned = len(others) > 0 && planned.Existing > 0 && len(planned.Changes) > 0 && !s.config.Destroy
	if hasPlanned {
		if address := s.sparedBy(ctx, others, planned); address != "" {
			text, _ := json.Marshal(others[names[0]]) // a plain value always encodes
			return true, fmt.Errorf(
				"nothing was applied: %s would change only because of the type of %s. The state fits "+
					"such a value as %s, which community.general.terraform passes; write that to keep it as it is, "+
					"or give the variable a type, and the value that type, to accept the change",
				address,
				"variable "+strings.Join(names, " or "),
				text,
			)
		}
	}
	if isInitialised && !s.config.DryRun {
		last.HasRun = true
		err = last.write(s.config.DataDir)
	}
	return hasPlanned, cmp.Or(err, context.Cause(ctx))
}

// sparedBy names a resource that the plan changes, and that a plan with the other values does not.
func (s *Stack) sparedBy(ctx context.Context, others map[string]any, planned *Planned) string {
	flags, err := s.private.variableFlags("spellings", others)
	if err != nil {
		return ""
	}
	ours := s.variables.planFlags
	s.variables.planFlags = slices.Concat(ours, flags)
	defer func() { s.variables.planFlags = ours }()
	s.Progress("Planning once more, to see whether a variable's type makes a change")
	other, err := planner{s.Connection}.plan(ctx)
	// If the other values do not work, the state was not made with them.
	if err != nil {
		return ""
	}
	for _, change := range planned.Changes {
		isSame := func(theirs plan.Change) bool { return theirs.Address == change.Address }
		if change.Action() != plan.Read && !slices.ContainsFunc(other.Changes, isSame) {
			return change.Address
		}
	}
	return ""
}
