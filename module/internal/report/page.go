package report

import (
	_ "embed"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Jenkins's default content policy allows no script and no inline style, but a style sheet beside the page.
//
//go:embed page.css
var styleSheet []byte

// Past this many rows, those with nothing to tell share one line.
const longestTable = 12

// Listed gives the rows for the first table.
func (d Document) Listed() Rows {
	if len(d.Rows) <= longestTable {
		return d.Rows
	}
	var listed Rows
	for _, row := range d.Rows {
		if row.Status != "unchanged" || row.Note != "" {
			listed = append(listed, row)
		}
	}
	return listed
}

// Quiet names the rows that Listed leaves out.
func (d Document) Quiet() (names []string) {
	for _, row := range d.Rows {
		if len(d.Rows) > longestTable && row.Status == "unchanged" && row.Note == "" {
			names = append(names, row.Name)
		}
	}
	return names
}

// Line is one line of a plan, with the kind of change that it shows.
type Line struct{ Kind, Text string }

var (
	changeSign  = regexp.MustCompile(`^ *(-/\+|\+/-|[-+~]) `)
	startOfText = regexp.MustCompile(`^( *(?:[-+~] )?)(?:.* )?<<-EOT(?: # forces replacement)?$`)
	signKinds   = map[string]string{"+": "create", "-": "delete", "~": "update", "-/+": "replace", "+/-": "replace"}
)

// Lines takes the plan's text apart.
func (r Row) Lines() []Line { return LinesOf(terraform.WithoutColor(r.Text())) }

// LinesOf tells Terraform's signs from those in a text of several lines, such as a YAML list's. Such a text stands
// between <<-EOT and EOT, and has a column of its own for signs.
func LinesOf(planText string) (lines []Line) {
	endOfText := ""
	for text := range strings.Lines(planText) {
		line := Line{Text: strings.TrimRight(text, "\r\n")}
		sign := changeSign.FindStringSubmatch(line.Text)
		switch {
		case endOfText == "":
			if sign != nil {
				line.Kind = signKinds[sign[1]]
			}
			if strings.HasSuffix(line.Text, "# forces replacement") {
				line.Kind = "replace"
			}
			if start := startOfText.FindStringSubmatch(line.Text); start != nil {
				endOfText = strings.Repeat(" ", len(start[1])) + "EOT"
			}
		case strings.HasPrefix(line.Text, endOfText):
			endOfText = ""
		// The signs stand two columns right of EOT.
		case sign != nil && len(sign[0]) == len(endOfText)+1:
			line.Kind = signKinds[sign[1]]
		}
		lines = append(lines, line)
	}
	return lines
}

// WritePage writes the page, and its style sheet beside it.
func (d Document) WritePage(path, styleSheetPath string) error {
	if err := writeFile(styleSheetPath, styleSheet); err != nil {
		return err
	}
	return writeFile(path, []byte(d.page(filepath.Base(styleSheetPath))))
}
