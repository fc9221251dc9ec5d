package report

import (
	_ "embed"
	"path/filepath"
	"regexp"
	"strings"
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
	colorCode  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	changeSign = regexp.MustCompile(`^ *(-/\+|\+/-|[-+~]) `)
	signKinds  = map[string]string{"+": "create", "-": "delete", "~": "update", "-/+": "replace", "+/-": "replace"}
)

// Lines takes the plan's text apart.
func (r Row) Lines() (lines []Line) {
	for text := range strings.Lines(colorCode.ReplaceAllString(r.Text(), "")) {
		line := Line{Text: strings.TrimRight(text, "\r\n")}
		if sign := changeSign.FindStringSubmatch(text); sign != nil {
			line.Kind = signKinds[sign[1]]
		}
		if strings.HasSuffix(line.Text, "# forces replacement") {
			line.Kind = "replace"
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
