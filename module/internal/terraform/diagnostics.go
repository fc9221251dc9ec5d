package terraform

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

var (
	colorCode = regexp.MustCompile("\x1b\\[[0-9;]*m")
	frame     = regexp.MustCompile(`(?m)^│ ?|^╷$`)
	// A diagnostic starts after an empty line, and runs to the next one, or to where Terraform goes on. A backend's comes before the plan.
	diagnosticStart = regexp.MustCompile(`(?:^|\n\n)(Error|Warning): (.*)`)
	diagnosticEnd   = regexp.MustCompile(
		`\n(╵|─|-{20}|Saved the plan to|This plan was saved|Note: You didn't|Releasing state lock|` +
			`(Terraform|OpenTofu) has been successfully|Apply complete!|Initializing |Successfully configured the backend|Acquiring state lock|` +
			`\S.*: (Refreshing state|Reading\.\.\.|Preparing import|Opening\.\.\.)|No changes\. |Changes to Outputs:|Note: Objects have changed|` +
			`(Terraform|OpenTofu) (used the selected providers|will perform the following)|An execution plan has been)`,
	)
	placeLine   = regexp.MustCompile(`(?m)^  on (.*) line (\d+)`)
	addressLine = regexp.MustCompile(`(?m)^  with (.*),$`)
)

func undecorated(text string) string {
	return frame.ReplaceAllString(WithoutColor(text), "")
}

// readDiagnostics reads the errors and warnings in what a command printed for people.
func readDiagnostics(printed string) (diagnostics []tfjson.Diagnostic) {
	if !strings.Contains(printed, "Error: ") && !strings.Contains(printed, "Warning: ") {
		return nil
	}
	text := strings.TrimLeft(undecorated(printed), "\n")
	starts := diagnosticStart.FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		body := text[start[1]:]
		if i+1 < len(starts) {
			body = text[start[1]:starts[i+1][0]]
		}
		if end := diagnosticEnd.FindStringIndex(body); end != nil {
			body = body[:end[0]]
		}
		diagnostic := tfjson.Diagnostic{
			Severity: tfjson.DiagnosticSeverity(strings.ToLower(text[start[2]:start[3]])),
			Summary:  text[start[4]:start[5]],
		}
		if place := placeLine.FindStringSubmatch(body); place != nil {
			line, _ := strconv.Atoi(place[2]) // it is digits
			diagnostic.Range = &tfjson.Range{Filename: place[1], Start: tfjson.Pos{Line: line}}
		}
		if address := addressLine.FindStringSubmatch(body); address != nil {
			diagnostic.Address = address[1]
		}
		// The place and the excerpt are the first paragraph.
		body = strings.Trim(body, "\n")
		if strings.HasPrefix(body, "  ") {
			_, body, _ = strings.Cut(body, "\n\n")
		}
		diagnostic.Detail = strings.TrimSpace(body)
		diagnostics = append(diagnostics, diagnostic)
	}
	return diagnostics
}

func isError(diagnostic tfjson.Diagnostic) bool {
	return diagnostic.Severity == tfjson.DiagnosticSeverityError
}

// Warnings that say only what tfgate did itself: it passes -state, and shares a cache of providers.
var ownWarnings = []string{"Deprecated flag: -state", "Incomplete lock file information for providers"}

func (c CLI) passOnWarnings(diagnostics []tfjson.Diagnostic) {
	for _, diagnostic := range diagnostics {
		if !isError(diagnostic) && !slices.Contains(ownWarnings, diagnostic.Summary) && c.Warn != nil {
			// The same warning from a plan and from its apply must read the same, though one is wrapped.
			diagnostic.Snippet = nil
			diagnostic.Detail = strings.Join(strings.Fields(diagnostic.Detail), " ")
			c.Warn(strings.TrimSpace(describe(diagnostic)))
		}
	}
}

// describe words a diagnostic as Terraform does, without its severity.
func describe(diagnostic tfjson.Diagnostic) string {
	var text strings.Builder
	text.WriteString(diagnostic.Summary + "\n")
	if diagnostic.Address != "" {
		fmt.Fprintf(&text, "  with %s\n", diagnostic.Address)
	}
	if place := diagnostic.Range; place != nil {
		fmt.Fprintf(&text, "  on %s line %d\n", place.Filename, place.Start.Line)
	}
	if snippet := diagnostic.Snippet; snippet != nil {
		for i, line := range strings.Split(snippet.Code, "\n") {
			fmt.Fprintf(&text, "%4d: %s\n", snippet.StartLine+i, line)
		}
	}
	return text.String() + diagnostic.Detail + "\n\n"
}

// WithoutColor copies no text that has none, since a plan may have megabytes.
func WithoutColor(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colorCode.ReplaceAllString(text, "")
}
