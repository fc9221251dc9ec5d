package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tfgate/tfgate/module/internal/plan"
)

// Line is one stack in the closing table.
type Line struct {
	ID, Status, Note string
	// Plan is nil if the stack has none.
	Plan    *plan.Summary
	Outputs plan.Outputs
	// Written lists the files that are in its work folder, and not in the user's tree.
	Written []string
}

// headline picks one line of a message. Terraform may print warnings before the error.
func headline(message string) string {
	lines := strings.Split(message, "\n")
	return lines[max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Error: ") }))]
}

// Table gives each stack's status and counts, and then the outputs.
func Table(lines []Line) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "STACK\tSTATUS\tADD\tCHANGE\tDESTROY\tNOTE")
	var outputs, written []string
	for _, line := range lines {
		counts := "-\t-\t-"
		if line.Plan != nil {
			counts = fmt.Sprintf("%d\t%d\t%d", line.Plan.Add, line.Plan.Change, line.Plan.Destroy)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", line.ID, line.Status, counts, headline(line.Note))
		outputs = append(outputs, outputLines(line.ID+".", line.Outputs)...)
		for _, path := range line.Written[:min(longestList, len(line.Written))] {
			written = append(written, fmt.Sprintf("  %s: %s", line.ID, inline(path)))
		}
	}
	_ = table.Flush() // a Builder takes every write

	var rows []string
	for row := range strings.Lines(text.String()) {
		rows = append(rows, strings.TrimRight(row, " \n"))
	}
	if len(written) > 0 {
		rows = append(append(rows, "Written in work folders:"), written...)
	}
	if len(outputs) > 0 {
		rows = append(append(rows, "Outputs:"), outputs...)
	}
	return strings.Join(rows, "\n")
}
