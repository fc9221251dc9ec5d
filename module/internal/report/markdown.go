package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"
)

var (
	// An underscore within a word is no markup, and addresses are full of those.
	markup    = regexp.MustCompile("[\\\\`*\\[\\]|~#!$:@]|\\b_|_\\b")
	backticks = regexp.MustCompile("`+")
)

// asText keeps users' text from being markup, a link or a new cell, wherever in a line it stands.
func asText(text string) string {
	text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(strings.Join(strings.Fields(text), " "))
	return markup.ReplaceAllString(text, `\$0`)
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = asText(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func (d Document) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n\n", d.Headline())
	for _, sentence := range d.Later() {
		fmt.Fprintf(&text, "**%s**\n\n", sentence)
	}
	for _, fact := range append(d.Facts(), d.Notices()...) {
		fmt.Fprintf(&text, "- **%s:** %s\n", fact.Label, asText(fact.Value))
	}
	text.WriteString("\n| Stack or task | Status | Add | Change | Destroy | Note |\n|---|---|--:|--:|--:|---|\n")
	for _, row := range d.Listed() {
		counts := row.Counts()
		text.WriteString(tableRow(row.Name, row.Status, counts[0], counts[1], counts[2], row.Remark()))
	}
	if quiet := d.Quiet(); quiet != nil {
		text.WriteString(tableRow(fmt.Sprint(len(quiet), " more"), "unchanged", "", "", "", strings.Join(quiet, ", ")))
	}
	if losses := d.Losses(); losses != nil {
		text.WriteString(
			"\n## Deletes and replacements\n\n| Action | Stack or task | Resource | Forced by |\n|---|---|---|---|\n",
		)
		for _, loss := range losses {
			if loss.Preview {
				loss.Action += ", later"
			}
			text.WriteString(tableRow(loss.Action, loss.Row, loss.Address, loss.Cause))
		}
	}
	if len(d.OtherTasks) > 0 {
		text.WriteString("\n## Other tasks that would run\n\n")
		for _, name := range d.OtherTasks {
			fmt.Fprintf(&text, "- Task %s\n", asText(name))
		}
	}
	if shown := d.Rows.Shown(); len(shown) > 0 {
		text.WriteString("\n## Plans\n")
		for _, row := range shown {
			text.WriteString(row.folded())
		}
	}
	return text.String()
}

// folded puts each line's sign first, where a diff's colours look for it.
func (r Row) folded() string {
	var body strings.Builder
	for line := range strings.Lines(r.Explanation()) {
		body.WriteString("# " + strings.TrimRight(line, "\r\n") + "\n")
	}
	signs := map[string]string{"create": "+", "delete": "-", "replace": "-", "update": "!", "": " "}
	for _, line := range r.Lines() {
		body.WriteString(signs[line.Kind] + " " + line.Text + "\n")
	}
	fence := "```"
	for _, run := range backticks.FindAllString(body.String(), -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	title := strings.Join(strings.Fields(r.Name), " ")
	if r.Plan != nil {
		title += ": " + r.Plan.Counts()
	}
	return fmt.Sprintf(
		"\n<details><summary>%s</summary>\n\n%sdiff\n%s%[2]s\n\n</details>\n",
		html.EscapeString(title),
		fence,
		body.String(),
	)
}
