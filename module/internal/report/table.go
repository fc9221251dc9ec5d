package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table gives each row's status and counts, and then the outputs.
func (rows Rows) Table() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "STACK\tSTATUS\tADD\tCHANGE\tDESTROY\tNOTE")
	var outputs, written []string
	for _, row := range rows {
		_, _ = fmt.Fprintf(
			table,
			"%s\t%s\t%s\t%s\n",
			row.Name,
			row.Status,
			strings.Join(row.Counts(), "\t"),
			row.Remark(),
		)
		outputs = append(outputs, outputLines(row.Name+".", row.Outputs)...)
		for _, path := range row.Written[:min(longestList, len(row.Written))] {
			written = append(written, fmt.Sprintf("  %s: %s", row.Name, inline(path)))
		}
	}
	_ = table.Flush() // a Builder takes every write

	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	if len(written) > 0 {
		lines = append(append(lines, "Written in copies:"), written...)
	}
	if len(outputs) > 0 {
		lines = append(append(lines, "Outputs:"), outputs...)
	}
	return strings.Join(lines, "\n")
}

// Plans gives the text of each plan that is worth reading.
func (rows Rows) Plans() string {
	var text strings.Builder
	for _, row := range rows.Shown() {
		if row.Changed || row.Preview {
			fmt.Fprintf(
				&text,
				"==== %s%s ====\n%s\n\n",
				row.Name,
				row.newStateMark(),
				strings.TrimSpace(row.Explanation()+"\n\n"+row.Text()),
			)
		}
	}
	return text.String()
}

// Text is the row's readable plan.
func (r Row) Text() string {
	if r.Plan == nil {
		return ""
	}
	return r.Plan.Text
}
