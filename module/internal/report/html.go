package report

import (
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
)

// page is HTML. Go's template packages would keep the linker from dropping unused code, which is 2 MB.
type page struct{ strings.Builder }

// add fills the markup with texts, each of which is escaped.
func (p *page) add(markup string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = html.EscapeString(text)
	}
	fmt.Fprintf(p, markup, escaped...)
}

const head = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%[1]s</title>
<link rel="stylesheet" href="./%[2]s">
</head>
<body>
<h1>%[1]s</h1>
`

func (d Document) page(styleSheet string) string {
	p := &page{}
	p.add(head, d.Headline(), url.PathEscape(styleSheet))
	for _, sentence := range d.Later() {
		p.add(`<p class="later">%s</p>`+"\n", sentence)
	}
	p.add(`<p class="facts">`)
	for _, fact := range d.Facts() {
		p.add("<span>%s <code>%s</code></span> ", fact.Label, fact.Value)
	}
	p.add("</p>\n")
	p.addNotices(d.Notices())
	p.addRows(d.Listed(), d.Quiet())
	p.addLosses(d.Losses())
	p.addOtherTasks(d.OtherTasks)
	p.addPlans(d.Rows.Shown())
	p.add("</body>\n</html>\n")
	return p.String()
}

func (p *page) addNotices(notices []Fact) {
	if len(notices) == 0 {
		return
	}
	p.add(`<dl class="notices">` + "\n")
	for _, notice := range notices {
		p.add("<dt>%s</dt><dd>%s</dd>\n", notice.Label, notice.Value)
	}
	p.add("</dl>\n")
}

func (p *page) addRows(rows Rows, quiet []string) {
	p.add(`<table class="rows">` + "\n")
	p.add("<tr><th>Stack or task</th><th>Status</th><th>Add</th><th>Change</th><th>Destroy</th><th>Note</th></tr>\n")
	for _, row := range rows {
		p.add(`<tr class="is-%[1]s"><td>%[2]s</td><td>%[1]s</td>`, row.Status, row.Name)
		for _, count := range row.Counts() {
			if count == "0" || count == "-" {
				p.add(`<td class="none">%s</td>`, count)
			} else {
				p.add("<td>%s</td>", count)
			}
		}
		p.add("<td>%s</td></tr>\n", row.Remark())
	}
	if len(quiet) > 0 {
		p.add(
			`<tr class="is-unchanged"><td>%s more</td><td>unchanged</td><td colspan="4" class="names">%s</td></tr>`+"\n",
			strconv.Itoa(len(quiet)),
			strings.Join(quiet, ", "),
		)
	}
	p.add("</table>\n")
}

func (p *page) addLosses(losses []Loss) {
	if len(losses) == 0 {
		return
	}
	p.add("<h2>Deletes and replacements</h2>\n" + `<table class="losses">` + "\n")
	p.add("<tr><th>Action</th><th>Stack or task</th><th>Resource</th><th>Forced by</th></tr>\n")
	for _, loss := range losses {
		when := ""
		if loss.Preview {
			when = ", later"
		}
		p.add(`<tr class="%[1]s"><td>%[1]s%s</td><td>%s</td><td><code>%s</code></td><td>%s</td></tr>`+"\n",
			loss.Action, when, loss.Row, loss.Address, loss.Cause)
	}
	p.add("</table>\n")
}

func (p *page) addOtherTasks(names []string) {
	if len(names) == 0 {
		return
	}
	p.add("<h2>Other tasks that would run</h2>\n")
	p.add("<p>These are not part of the plan. They run for real once it is approved.</p>\n<ul>\n")
	for _, name := range names {
		p.add("<li>%s</li>\n", name)
	}
	p.add("</ul>\n")
}

func (p *page) addPlans(rows Rows) {
	if len(rows) == 0 {
		return
	}
	p.add("<h2>Plans</h2>\n")
	open := ""
	if len(rows) == 1 {
		open = " open"
	}
	for _, row := range rows {
		p.add("<details%s><summary>%s", open, row.Name)
		if row.Plan != nil {
			p.add(" <span>%s</span>", row.Plan.Counts())
		}
		if row.Covered {
			p.add(" <span>(preview, covered by the approval)</span>")
		} else if row.Preview {
			p.add(" <span>(preview)</span>")
		}
		p.add("</summary>")
		if explanation := row.Explanation(); explanation != "" {
			p.add(`<p class="note">%s</p>`, explanation)
		}
		p.addLines(row.Lines())
		p.add("\n</details>\n")
	}
}

func (p *page) addLines(lines []Line) {
	if len(lines) == 0 {
		return
	}
	p.add("<pre>")
	for _, line := range lines {
		if line.Kind == "" {
			p.add("%s\n", line.Text)
		} else {
			p.add(`<span class="%s">%s</span>`+"\n", line.Kind, line.Text)
		}
	}
	p.add("</pre>")
}
