package report

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/plan"
)

// Row is one stack or task.
type Row struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Note    string `json:"note,omitempty"`
	Changed bool   `json:"changed"`
	// Preview keeps the plan out of what is approved, unless it is Covered.
	Preview  bool `json:"preview,omitempty"`
	Covered  bool `json:"covered,omitempty"`
	NewState bool `json:"new_state,omitempty"`
	// Plan is nil if there is none. Causes says, by address, what forces each replacement.
	Plan     *plan.Summary     `json:"plan,omitempty"`
	Causes   map[string]string `json:"causes,omitempty"`
	Findings []Finding         `json:"findings,omitempty"`

	Outputs plan.Outputs `json:"-"`
	// ChangedOutputs names those that the plan changes.
	ChangedOutputs []string `json:"-"`
	// Written lists the files that are in its copy, and not in the user's tree.
	Written []string `json:"-"`
}

// Finding is what a policy says of a plan.
type Finding struct {
	Denies  bool   `json:"denies"`
	Message string `json:"message"`
}

// SetPlan gives the row a plan.
func (r *Row) SetPlan(summary plan.Summary) {
	r.Plan = &summary
	r.Causes = map[string]string{}
	for _, resource := range summary.Resources {
		if resource.Cause != "" {
			r.Causes[resource.Address] = resource.Cause
		}
	}
}

// Remark is the row's note in one line, with what its counts do not show.
func (r Row) Remark() string {
	lines := strings.Split(r.Note, "\n")
	// Terraform may print warnings before the error.
	remarks := []string{
		lines[max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Error: ") }))],
	}
	if r.Covered {
		remarks = append(remarks, "covered")
	}
	if r.NewState {
		remarks = append(remarks, "new state")
	}
	if r.Plan != nil {
		remarks = append(append(remarks, r.Plan.OtherCounts()...), r.Plan.Cause())
	}
	return strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), "; ")
}

// newStateMark ends the first line of a plan. It may be all that tells of a state that was looked for in the wrong place.
func (r Row) newStateMark() string {
	if r.NewState {
		return " (new state)"
	}
	return ""
}

// Explanation is what stands above the row's plan.
func (r Row) Explanation() string {
	if r.Covered {
		return "Deferred: " + r.Note + ". This preview is made with stubs. The approval covers these actions on these " +
			"resources, with the real values; with any other, the stack waits for another round."
	}
	if r.Preview {
		return "Deferred: " + r.Note + ". This preview is made with stubs, and is not part of the approval."
	}
	return r.Note
}

// Counts gives what is to be added, changed and destroyed.
func (r Row) Counts() []string {
	if r.Plan == nil {
		return []string{"-", "-", "-"}
	}
	if r.Plan.IsUncounted {
		return []string{"?", "?", "?"}
	}
	return []string{fmt.Sprint(r.Plan.Add), fmt.Sprint(r.Plan.Change), fmt.Sprint(r.Plan.Destroy)}
}

// Rows is a run's stacks or tasks.
type Rows []Row

// Changed leaves out the previews.
func (rows Rows) Changed() bool {
	return slices.ContainsFunc(rows, func(row Row) bool { return row.Changed && !row.Preview })
}

// orphaned is the status of a stack that has left the file with resources.
const orphaned = "orphaned"

// Differ reports whether the files and the world do: something would change, or a removed stack has resources.
func (rows Rows) Differ() bool {
	return rows.Changed() || slices.ContainsFunc(rows, func(row Row) bool { return row.Status == orphaned })
}

// Deferred names the previews.
func (rows Rows) Deferred() []string {
	names := []string{}
	for _, row := range rows {
		if row.Preview {
			names = append(names, row.Name)
		}
	}
	return names
}

func (r Row) isForLater() bool { return r.Preview && !r.Covered }

// Uncovered counts the previews that need an approval of their own.
func (rows Rows) Uncovered() int {
	return len(slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return !row.isForLater() }))
}

// Totals adds up what is approved, and apart from that the other previews.
func (rows Rows) Totals() (now, later plan.Summary) {
	for _, row := range rows {
		switch {
		case row.Plan == nil:
		case row.isForLater():
			later.Include(*row.Plan)
		default:
			now.Include(*row.Plan)
		}
	}
	return now, later
}

// Shown lists the rows whose plans are worth reading.
func (rows Rows) Shown() Rows {
	return slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
		return !row.Changed && !row.Preview && row.Status != "failed"
	})
}

// Brief keeps only the outputs that have changed.
func (r Row) Brief() Row {
	r.Outputs = maps.Clone(r.Outputs)
	maps.DeleteFunc(
		r.Outputs,
		func(name string, _ plan.Output) bool { return !slices.Contains(r.ChangedOutputs, name) },
	)
	return r
}

// Brief keeps only the outputs that have changed.
func (rows Rows) Brief() (brief Rows) {
	for _, row := range rows {
		brief = append(brief, row.Brief())
	}
	return brief
}

// RefuseChanges fails if anything would change, and tells drift from code that is not applied.
func (rows Rows) RefuseChanges() error {
	var lines []string
	for _, row := range rows {
		if row.Status == orphaned {
			lines = append(lines, row.Name+" "+row.Note)
		}
		if !row.Changed || row.Preview {
			continue
		}
		cause := "code that is not applied"
		if row.Plan != nil && len(row.Plan.Drift) > 0 {
			var addresses []string
			for _, drift := range row.Plan.Drift[:min(len(row.Plan.Drift), 5)] {
				addresses = append(addresses, drift.Address)
			}
			cause = row.Plan.Cause() + ": " + strings.Join(addresses, ", ")
		}
		if row.Plan != nil {
			cause += " (" + row.Plan.Counts() + ")"
		}
		lines = append(lines, strings.TrimPrefix(row.Name+": "+cause, ": "))
	}
	if lines == nil {
		return nil
	}
	return errors.New("there are changes, and fail_on_changes is set\n" + strings.Join(lines, "\n"))
}
