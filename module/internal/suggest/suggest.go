// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const longestList = 12

// Hint returns the end of an error message: the near match, or else the choices if they are few.
func Hint(given string, known []string) string {
	known = slices.Sorted(slices.Values(known))
	nearest, least := "", max(3, len(given)/3+1)
	for _, name := range known {
		if distance := levenshtein.Distance(strings.ToLower(given), strings.ToLower(name), nil); distance < least {
			nearest, least = name, distance
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(known) > 0 && len(known) <= longestList:
		return "; choose from " + strings.Join(known, ", ")
	}
	return ""
}
