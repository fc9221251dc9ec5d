package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/plan"
)

const documentVersion = 1

// Document is what a person decides on. It is masked as a whole, before it is written.
type Document struct {
	Deployments  []string `json:"deployments"`
	Environments []string `json:"environments"`
	Commit       string   `json:"commit"`
	Digest       string   `json:"digest"`
	// Applied says that it tells what was done, and not what would be.
	Applied  bool     `json:"applied"`
	Rows     Rows     `json:"rows"`
	Warnings []string `json:"warnings"`
	// OtherTasks names the playbook's other tasks that would change something, or may.
	OtherTasks []string `json:"other_tasks"`
}

// AddDeployment adds a deployment's rows. After other rows, it gives them its name in front.
func (d *Document) AddDeployment(name string, rows Rows) {
	for i, row := range rows {
		if environment, _, isIn := strings.Cut(row.Name, "/"); isIn && row.Status != "orphaned" {
			d.AddEnvironment(environment)
		}
		if row.Name == "" {
			rows[i].Name = name
		} else if len(d.Rows) > 0 {
			rows[i].Name = name + ": " + row.Name
		}
	}
	d.Deployments = slices.Compact(append(d.Deployments, name))
	d.Rows = append(d.Rows, rows...)
}

// AddEnvironment names an environment or a workspace, once.
func (d *Document) AddEnvironment(name string) {
	d.Environments = slices.Compact(slices.Sorted(slices.Values(append(d.Environments, name))))
}

// CheckName refuses a file whose form we cannot tell.
func CheckName(path string) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".md", ".html", ".json":
		return nil
	}
	return fmt.Errorf("report must end in .md, .html or .json, and is %s", path)
}

// Write writes the form that the name asks for. A page gets a style sheet of its name beside it.
func (d Document) Write(path string) error {
	var content []byte
	var err error
	switch extension := filepath.Ext(path); strings.ToLower(extension) {
	case ".html":
		return d.WritePage(path, strings.TrimSuffix(path, extension)+".css")
	case ".md":
		content = []byte(d.markdown())
	default:
		now, later := d.Rows.Totals()
		now.Resources = nil
		later.Resources = nil
		content, err = json.MarshalIndent(struct {
			Version int `json:"version"`
			Document
			Totals map[string]plan.Summary `json:"totals"`
		}{documentVersion, d, map[string]plan.Summary{"now": now, "later": later}}, "", "  ")
	}
	if err != nil {
		return err
	}
	return writeFile(path, content)
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

// Headline gives the totals of what is approved.
func (d Document) Headline() string {
	now, _ := d.Rows.Totals()
	counts := now.Counts()
	if i := slices.IndexFunc(d.Rows, func(row Row) bool { return row.NewState }); i >= 0 {
		counts += d.Rows[i].newStateMark()
	}
	if d.Applied {
		return "Applied: " + counts
	}
	return "Plan: " + counts
}

// Later gives what the previews add, a kind of change at a time.
func (d Document) Later() (sentences []string) {
	now, later := d.Rows.Totals()
	for _, kind := range []struct {
		verb       string
		now, later int
	}{{"destroy", now.Destroy, later.Destroy}, {"change", now.Change, later.Change}, {"add", now.Add, later.Add}} {
		if kind.later > 0 {
			sentences = append(
				sentences,
				fmt.Sprintf("%d to %s now, about %d more in later rounds", kind.now, kind.verb, kind.later),
			)
		}
	}
	return sentences
}

// Fact is a label with a value.
type Fact struct{ Label, Value string }

// Facts says what was planned.
func (d Document) Facts() (facts []Fact) {
	for _, fact := range []Fact{
		{"Deployment", strings.Join(d.Deployments, ", ")}, {"Environment", strings.Join(d.Environments, ", ")}, {"Commit", d.Commit}, {"Digest", d.Digest},
	} {
		if fact.Value != "" {
			facts = append(facts, fact)
		}
	}
	return facts
}

// Notices lists what an approver must not miss, the gravest first.
func (d Document) Notices() (notices []Fact) {
	names := map[string][]string{}
	var denials, cautions []Fact
	for _, row := range d.Rows {
		for label, applies := range map[string]bool{
			"Failed": row.Status == "failed", "New state": row.NewState, "Orphaned": row.Status == "orphaned",
			"Drift":   row.Plan != nil && len(row.Plan.Drift) > 0,
			"Imports": row.Plan != nil && row.Plan.Import > 0, "Moves": row.Plan != nil && row.Plan.Move > 0,
		} {
			if applies {
				names[label] = append(names[label], row.Name)
			}
		}
		for _, finding := range row.Findings {
			if finding.Denies {
				denials = append(denials, Fact{"Policy denies", row.Name + ": " + finding.Message})
			} else {
				cautions = append(cautions, Fact{"Policy warns", row.Name + ": " + finding.Message})
			}
		}
	}
	notices = denials
	for _, label := range []string{"Failed", "New state", "Orphaned", "Drift", "Imports", "Moves"} {
		if names[label] != nil {
			notices = append(notices, Fact{label, strings.Join(names[label], ", ")})
		}
	}
	notices = append(notices, cautions...)
	for _, warning := range d.Warnings {
		// These have a notice of their own.
		if !strings.Contains(warning, "a policy warns: ") &&
			!strings.Contains(warning, " is not in the file, and has ") {
			notices = append(notices, Fact{"Warning", strings.Join(strings.Fields(warning), " ")})
		}
	}
	return notices
}

// Loss is a resource that a plan deletes or replaces.
type Loss struct {
	Action, Row, Address, Cause string
	Preview                     bool
}

// Losses lists those of the real plans first, and deletes before replacements.
func (d Document) Losses() (losses []Loss) {
	for _, preview := range []bool{false, true} {
		for _, action := range []string{plan.Delete, plan.Replace} {
			for _, row := range d.Rows {
				if row.Plan == nil || row.isForLater() != preview {
					continue
				}
				for _, resource := range row.Plan.Resources {
					if resource.Action == action {
						losses = append(
							losses,
							Loss{action, row.Name, resource.Address, row.Causes[resource.Address], preview},
						)
					}
				}
			}
		}
	}
	return losses
}
