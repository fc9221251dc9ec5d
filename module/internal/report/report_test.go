package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/plan"
)

func written(t *testing.T, d Document, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := d.Write(path); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestPreviewsCountApartAndLossesNameTheirCause(t *testing.T) {
	now := Row{Name: "net", Status: "ready", Changed: true, NewState: true}
	later := Row{Name: "app", Status: "deferred", Preview: true}
	now.SetPlan(
		plan.Summary{
			HasChanges: true,
			Add:        1,
			Destroy:    4,
			Move:       2,
			Resources:  []plan.Resource{{Address: "a.b", Action: plan.Replace, Cause: "ami"}},
		},
	)
	later.SetPlan(plan.Summary{HasChanges: true, Destroy: 3})
	for _, name := range []string{"r.md", "r.html"} {
		text := written(t, Document{Rows: Rows{now, later}}, name)
		for _, want := range []string{"4 to destroy now, about 3 more in later rounds", "new state; 2 to move", "ami"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "<script>|[a](b)\n```\n# big"
	row := Row{Name: hostile, Note: hostile, Changed: true, Findings: []Finding{{Message: hostile}}}
	row.SetPlan(
		plan.Summary{
			Text:      hostile,
			Resources: []plan.Resource{{Address: hostile, Action: plan.Delete, Cause: hostile}},
		},
	)
	d := Document{Commit: hostile, Rows: Rows{row}, Warnings: []string{hostile}, OtherTasks: []string{hostile}}
	if page := written(t, d, "r.html"); strings.Contains(page, "<script") {
		t.Error(page)
	}
	prose, fenced, _ := strings.Cut(written(t, d, "r.md"), "````diff\n")
	prose, summary, _ := strings.Cut(prose, "<summary>")
	for _, markup := range []string{"<script", ">|", "[a]", "```", "\n# big"} {
		if strings.Contains(prose, markup) {
			t.Errorf("%q is markup in\n%s", markup, prose)
		}
	}
	if strings.Contains(summary, "<script") || strings.Count(fenced, "````") != 1 {
		t.Error(summary, fenced)
	}
}

func TestOnlyTerraformsOwnSignsMarkALine(t *testing.T) {
	lines := []Line{
		{"update", `  ~ resource "local_file" "f" {`},
		{"update", "      ~ content = <<-EOT"},
		{"", "            packages:"},
		{"", "            - nginx"},
		{"delete", "          - - vim"},
		{"create", "          + - curl"},
		{"", "        EOT"},
		{"delete", `      - mode    = "0644" -> null`},
	}
	text := ""
	for _, line := range lines {
		text += line.Text + "\n"
	}
	if got := LinesOf(text); !slices.Equal(got, lines) {
		t.Errorf("got %q", got)
	}
}
