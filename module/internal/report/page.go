package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/plan"
)

// Jenkins's default content policy allows no script and no inline style, but a style sheet beside the page.
var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styleSheet []byte
)

// Section is the plan of one stack. Its text is already redacted.
type Section struct {
	// Name and Note are empty for a single project.
	Name, Note string
	Plan       plan.Summary
	// Preview keeps the plan out of the list of what is approved.
	Preview bool
}

type row struct {
	Stack string
	plan.Resource
}

// WritePage writes index.html and its style sheet into dir.
func WritePage(dir, headline, digest string, sections []Section) error {
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	var rows []row
	for _, action := range byRisk {
		for _, section := range sections {
			for _, resource := range section.Plan.Resources {
				if resource.Action == action && !section.Preview {
					rows = append(rows, row{section.Name, resource})
				}
			}
		}
	}
	var html bytes.Buffer
	if err := page.Execute(&html, map[string]any{"Headline": headline, "Digest": digest, "Rows": rows, "Sections": sections}); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "page.css"), styleSheet, 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "index.html"), html.Bytes(), 0o644)
}
