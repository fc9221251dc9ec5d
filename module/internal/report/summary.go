// Package report words plans and results for people.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Past this, the list of resources hides the outputs below it. The plan's text has them all.
const longestList = 40

// Summary gives the counts, the changed resources and the outputs of one run.
func (r Row) Summary(applied bool) string {
	summary := r.Plan
	outputs := r.Outputs
	verb := "Plan"
	if summary == nil {
		return strings.Join(append([]string{r.Name + " " + r.Remark()}, outputLines("", outputs)...), "\n")
	}
	if applied {
		verb = "Applied"
	}
	lines := []string{verb + ": " + summary.Counts() + r.newStateMark()}
	for _, resource := range riskiestFirst(summary.Resources)[:min(longestList, len(summary.Resources))] {
		lines = append(lines, fmt.Sprintf("  %-7s %s", resource.Action, resource.Address))
	}
	if more := len(summary.Resources) - longestList; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if summary.Cause() != "" {
		lines = append(lines, "Note: "+summary.Cause())
	}
	if r.Preview {
		lines = append(lines, r.Explanation())
	}
	if summary.File != nil {
		lines = append(lines, "Plan file: "+*summary.File, "Digest: "+*summary.Digest)
	}
	if len(outputs) > 0 {
		lines = append(append(lines, "Outputs:"), outputLines("", outputs)...)
	}
	return strings.Join(lines, "\n")
}

// outputLines gives a line for each output, with the sensitive ones masked.
func outputLines(prefix string, outputs plan.Outputs) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		output := outputs[name]
		text := inline(output.Value)
		switch {
		case output.Sensitive:
			text = secret.Mask
		case output.Stub && text != plan.StubText:
			text += " (stub)"
		}
		lines = append(lines, fmt.Sprintf("  %s%s = %s", prefix, name, text))
	}
	return lines
}

// inline writes a value without quotes where it can, since Ansible would print each one escaped.
func inline(plain any) string {
	var parts []string
	switch value := plain.(type) {
	case nil:
		return "null"
	case string:
		if value == "" || strings.ContainsFunc(value, unicode.IsControl) {
			return strconv.Quote(value)
		}
	case []any:
		for _, item := range value {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, inline(key)+": "+inline(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(plain)
}

var byRisk = []string{
	plan.Delete,
	plan.Replace,
	plan.Forget,
	plan.Invoke,
	plan.Update,
	plan.Create,
	plan.Import,
	plan.Move,
	plan.Read,
}

func riskiestFirst(resources []plan.Resource) []plan.Resource {
	return slices.SortedStableFunc(slices.Values(resources), func(a, b plan.Resource) int {
		return slices.Index(byRisk, a.Action) - slices.Index(byRisk, b.Action)
	})
}

// OutputList gives a line for each output. One without its value is a secret.
func OutputList(prefix string, outputs plan.Outputs) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		value := secret.Mask
		if output := outputs[name]; output.Value != nil {
			value = inline(output.Value)
		}
		fmt.Fprintf(&text, "%s%s = %s\n", prefix, name, value)
	}
	return text.String()
}
