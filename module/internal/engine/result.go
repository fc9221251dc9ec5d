package engine

import (
	"fmt"
	"strings"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// Status is a stack's result in one word.
type Status string

// The statuses.
const (
	Unchanged Status = "unchanged"
	Ready     Status = "ready"
	Applied   Status = "applied"
	Deferred  Status = "deferred"
	Failed    Status = "failed"
	Blocked   Status = "blocked"
	Skipped   Status = "skipped"
	Orphaned  Status = "orphaned"
	// Retired is only shown, in place of Applied and Unchanged.
	Retired Status = "retired"
)

// Report is what a run did, as far as it got. A project's has one stack, or none if it could not be opened.
type Report struct {
	// Stacks lists the selected ones in the order of their dependencies, and then the orphans.
	Stacks []Result
	// Digest is that of the bundle that was saved or applied.
	Digest string
	// These are a project's.
	Workspace       string
	DeclaredOutputs []string
}

// StubMissingOutputs serves a dry run of a project that has no outputs yet, which an earlier task would have made.
func (r *Report) StubMissingOutputs() {
	if len(r.Stacks) == 1 && len(r.Stacks[0].Outputs) == 0 {
		r.Stacks[0].Outputs = r.Stacks[0].Outputs.WithMissingStubbed(r.DeclaredOutputs)
	}
}

// Result is what happened to one stack. The plan of a deferred one is a preview.
type Result struct {
	ID string
	stack.Outcome
	// Applied says that the outcome is that of a real run, and not of a plan.
	Applied bool
	// Retired says that retire names the stack.
	Retired bool
	Note    string
	// Reason says why a run that may skip stacks has planned this one.
	Reason string
	// Err keeps its kind, and has the user's own paths in its message.
	Err error
	// Address says where the state is.
	Address string
	// Workdir is set if a copy is kept for plain Terraform. Written lists what runs have written into the copy.
	Workdir string
	Written []string

	// Covered is set for a preview that the approval covers.
	Covered *bundle.Preview

	// These are known of a plan that is saved: its apply may write a file; it has a data source.
	MayWrite, ReadsOutside bool

	// aside is set for a stack that the run did not plan for real.
	aside Status
}

// Status follows from what happened.
func (r Result) Status() Status {
	switch {
	case r.Err != nil:
		return Failed
	case r.aside != "":
		return r.aside
	case r.Changed && r.Applied:
		return Applied
	case r.Changed:
		return Ready
	}
	return Unchanged
}

// Shown is the status that people see.
func (r Result) Shown() Status {
	if status := r.Status(); !r.Retired || status != Applied && status != Unchanged {
		return status
	}
	return Retired
}

// Message is the reason for the status.
func (r Result) Message() string {
	if r.Err != nil {
		return r.Err.Error()
	}
	if r.Reason != "" && r.Note != "" {
		return r.Reason + "; " + r.Note
	}
	return r.Reason + r.Note
}

// SetAside records that the stack was not planned for real, and why.
func (r *Result) SetAside(status Status, why string) {
	r.aside = status
	r.Note = why
}

func (r *Result) block(why string) {
	r.Changed = false
	r.SetAside(Blocked, why)
}

// Defer makes the plan a preview. What a stub went into is no more real than the stub.
func (r *Result) Defer(why string) {
	r.SetAside(Deferred, why)
	if r.Plan == nil {
		return
	}
	r.Plan.File = ""
	r.Plan.Digest = ""
	for _, name := range r.Plan.ChangedOutputs {
		if output, exists := r.Outputs[name]; exists {
			output.Stub = true
			r.Outputs[name] = output
		}
	}
}

// OnNewState reports whether the stack was planned against an empty state, other than to destroy.
func (r Result) OnNewState() bool { return r.Plan != nil && r.Plan.HasChanges && r.Plan.OnEmptyState() }

// reworded is an error with another message.
type reworded struct {
	error
	message string
}

func (r reworded) Error() string { return r.message }
func (r reworded) Unwrap() error { return r.error }

// listed names the first few of a list, for a message.
func listed(items []string) string {
	const most = 10
	if len(items) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
