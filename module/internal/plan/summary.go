package plan

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Resource is a changed resource in a summary.
type Resource struct {
	Address string `json:"address"`
	Action  string `json:"action"`
	// Cause says what forces a replacement.
	Cause string `json:"-"`
}

// Summary is a plan as a result shows it.
type Summary struct {
	Add       int        `json:"add"`
	Change    int        `json:"change"`
	Destroy   int        `json:"destroy"`
	Import    int        `json:"import"`
	Move      int        `json:"move"`
	Forget    int        `json:"forget"`
	Invoke    int        `json:"invoke"`
	Resources []Resource `json:"resources"`
	Drift     []Resource `json:"drift"`
	Text      string     `json:"text"`
	File      *string    `json:"file"`
	Digest    *string    `json:"digest"`
	// HasChanges also covers what no count shows.
	HasChanges bool `json:"has_changes"`
	// IsUncounted says that the counts are not known, as for some plans on a server.
	IsUncounted bool `json:"uncounted,omitempty"`
}

// Summary counts as Terraform does: a replacement is one to add and one to destroy.
func (p *Plan) Summary() Summary {
	summary := Summary{Resources: []Resource{}, Drift: []Resource{}, Text: p.Text, HasChanges: p.HasChanges}
	counts := map[string]*int{
		Create: &summary.Add,
		Update: &summary.Change,
		Delete: &summary.Destroy,
		Forget: &summary.Forget,
		Invoke: &summary.Invoke,
	}
	for _, change := range p.Changes {
		summary.Resources = append(summary.Resources, Resource{change.Address, change.Action(), change.Cause})
		for _, operation := range change.Operations {
			if count := counts[string(operation)]; count != nil {
				*count++
			}
		}
		if change.Imported {
			summary.Import++
		}
		if change.PreviousAddress != "" {
			summary.Move++
		}
	}
	if p.Told != nil {
		summary.Include(*p.Told)
	}
	summary.IsUncounted = p.Opaque && p.HasChanges && p.Told == nil
	for _, drift := range p.Drift {
		summary.Drift = append(summary.Drift, Resource{Address: drift.Address, Action: drift.Action()})
	}
	return summary
}

// Include adds another summary's counts and resources.
func (s *Summary) Include(other Summary) {
	s.Add = s.Add + other.Add
	s.Change = s.Change + other.Change
	s.Destroy = s.Destroy + other.Destroy
	s.Import = s.Import + other.Import
	s.Move = s.Move + other.Move
	s.Forget = s.Forget + other.Forget
	s.Invoke = s.Invoke + other.Invoke
	s.Resources = append(s.Resources, other.Resources...)
	s.HasChanges = s.HasChanges || other.HasChanges
	s.IsUncounted = s.IsUncounted || other.IsUncounted
}

// Counts is the summary in one line.
func (s Summary) Counts() string {
	if !s.HasChanges {
		return "no changes"
	}
	if s.IsUncounted {
		return "changes that the server has not counted"
	}
	return strings.Join(
		append(
			[]string{fmt.Sprintf("%d to add, %d to change, %d to destroy", s.Add, s.Change, s.Destroy)},
			s.OtherCounts()...),
		", ",
	)
}

// OtherCounts gives what the three usual counts do not show.
func (s Summary) OtherCounts() (counts []string) {
	for i, count := range []int{s.Import, s.Move, s.Forget, s.Invoke} {
		if count > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", count, []string{Import, Move, Forget, Invoke}[i]))
		}
	}
	if s.HasChanges && !s.IsUncounted && len(s.Resources)+len(counts)+s.Add+s.Change+s.Destroy == 0 {
		counts = append(counts, "outputs change")
	}
	return counts
}

// Cause tells drift from code that is not applied. It is empty if there is no drift.
func (s Summary) Cause() string {
	if len(s.Drift) == 0 {
		return ""
	}
	return fmt.Sprintf("drift: %d changed outside Terraform", len(s.Drift))
}

// DiffSide is one side of the diff that community.general's module returns.
type DiffSide struct {
	Data []DiffEntry `json:"data"`
}

// DiffEntry is one resource's attributes.
type DiffEntry struct {
	Resource string          `json:"resource"`
	Change   json.RawMessage `json:"change"`
}

// Diff lists the attributes of each changed resource before and after.
func (p *Plan) Diff() (before, after DiffSide) {
	before.Data = []DiffEntry{}
	after.Data = []DiffEntry{}
	for _, change := range p.Changes {
		before.add(change.Address, change.Before)
		after.add(change.Address, change.After)
	}
	return before, after
}

func (d *DiffSide) add(address string, attributes json.RawMessage) {
	if len(attributes) > 0 && string(attributes) != "null" {
		d.Data = append(d.Data, DiffEntry{address, attributes})
	}
}
