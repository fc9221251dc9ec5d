// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const longestList = 12

// Nearest returns the known name that is least unlike the given one, or nothing if none is known.
func Nearest(given string, known []string) (nearest string) {
	least := math.MaxInt
	for _, name := range slices.Sorted(slices.Values(known)) {
		if apart := distance(given, name); apart < least {
			nearest = name
			least = apart
		}
	}
	return nearest
}

func distance(one, other string) int {
	return levenshtein.Distance(strings.ToLower(one), strings.ToLower(other), nil)
}

// Near returns the known name that the given one is likely a slip for, if there is one.
func Near(given string, known []string) string {
	if nearest := Nearest(given, known); distance(given, nearest) < max(3, len(given)/3+1) {
		return nearest
	}
	return ""
}

// Slip is Near for a guess that refuses a run: only a letter or two may differ, and fewer in a short name.
func Slip(given string, known []string) string {
	nearest := Nearest(given, known)
	isSwapped := slices.Equal(
		slices.Sorted(slices.Values([]byte(given))),
		slices.Sorted(slices.Values([]byte(nearest))),
	)
	if apart := distance(given, nearest); nearest != "" &&
		(apart <= 1 || apart == 2 && (isSwapped || len(given) >= 10)) {
		return nearest
	}
	return ""
}

// Hint returns the end of an error message: the near match, or else the choices if they are few.
func Hint(given string, known []string) string {
	switch near := Near(given, known); {
	case near != "":
		return fmt.Sprintf("; did you mean %q?", near)
	case len(known) > 0 && len(known) <= longestList:
		return "; choose from " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
	}
	return ""
}
