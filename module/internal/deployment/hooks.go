package deployment

import (
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
)

// Moment is when a hook runs.
type Moment string

// The moments.
const (
	BeforePlan  Moment = "before_plan"
	AfterPlan   Moment = "after_plan"
	BeforeApply Moment = "before_apply"
	AfterApply  Moment = "after_apply"
	OnFailure   Moment = "on_failure"
)

// Command is a line for the shell. A list of words has been quoted into one.
type Command string

var command = &shape{
	schema: object{"anyOf": []any{scalar, object{"type": "array", "items": scalar, "minItems": 1}}},
	read:   func(l *loader, n *document.Node) any { return l.command(n) },
}

var hookKeys = []key{
	optional(string(BeforePlan), listOf(command), "May build files. It runs in a dry run too."),
	optional(
		string(AfterPlan),
		listOf(command),
		"Refuses the plan by failing. TFGATE_PLAN_JSON names a file with the plan.",
	),
	optional(string(BeforeApply), listOf(command), "Never runs in a dry run."),
	optional(string(AfterApply), listOf(command), "TFGATE_OUTPUTS_JSON names a file with the outputs."),
	optional(string(OnFailure), listOf(command), "Runs when the stack fails in a real run."),
}

func (l *loader) command(n *document.Node) Command {
	if n.IsMap() {
		l.Fail(n, "a command of %s is a map, as YAML makes of a colon and a space; put the line in quotes", n.Name)
	}
	words := l.Strings(n)
	if len(words) == 0 || strings.TrimSpace(words[0]) == "" {
		l.Fail(n, "a command of %s is empty, as an unset variable gives; write one, or leave it out", n.Name)
		return ""
	}
	if !n.IsList() {
		return Command(words[0])
	}
	for i, word := range words {
		words[i] = process.Quote(word)
	}
	return Command("exec " + strings.Join(words, " "))
}

func (l *loader) stackHooks(n *document.Node) (hooks map[Moment][]Command) {
	for _, moment := range l.Keys(n) {
		for _, item := range l.Items(n.Get(moment)) {
			if hooks == nil {
				hooks = map[Moment][]Command{}
			}
			hooks[Moment(moment)] = append(hooks[Moment(moment)], l.command(item))
		}
	}
	return hooks
}

// generate leaves out a file that a narrower place has set to null.
func (l *loader) generate(n *document.Node) (files map[string]string) {
	for _, name := range l.Keys(n) {
		isOurs := strings.Contains(name, "tfgate") || strings.HasPrefix(name, ".terraform") ||
			strings.Contains(name, ".tfstate")
		if filepath.Base(name) != name || !filepath.IsLocal(name) || name == "." || isOurs {
			l.Fail(
				n.Get(name),
				"generate takes the name of a file in the stack's own folder, and none that Terraform or tfgate keeps; not %q",
				name,
			)
		}
		if !n.Get(name).IsSet() {
			continue
		}
		if files == nil {
			files = map[string]string{}
		}
		files[name] = l.String(n.Get(name))
	}
	return files
}
