package ledger

import (
	"cmp"
	"slices"
	"time"
)

// The history keeps the newest applies: so many of each stack, and so many in all.
const (
	mostOfStack = 50
	mostInAll   = 1000
)

// Apply is one apply of one stack. It holds no value and no address of a resource.
type Apply struct {
	Time  time.Time `json:"time"`
	Stack string    `json:"stack"`
	// Result is applied, retired, destroyed or failed.
	Result      string `json:"result"`
	Commit      string `json:"commit"`
	Uncommitted bool   `json:"uncommitted"`
	Who         string `json:"who"`
	// Approver and Digest are empty for an apply that nobody was asked about.
	Approver string `json:"approver"`
	Digest   string `json:"digest"`
	// These are the plan's counts.
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
}

func newestFirst(a, b Apply) int {
	return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Stack, b.Stack))
}

// mergeApplies gives each once, newest first, and within the bounds.
func mergeApplies(one, other []Apply) (kept []Apply) {
	all := slices.Concat(one, other)
	slices.SortStableFunc(all, newestFirst)
	counts := map[string]int{}
	for _, apply := range slices.CompactFunc(all, func(a, b Apply) bool { return newestFirst(a, b) == 0 }) {
		counts[apply.Stack]++
		if counts[apply.Stack] <= mostOfStack && len(kept) < mostInAll {
			kept = append(kept, apply)
		}
	}
	return kept
}
