package tfworker

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
)

// Context is what the worker gives the Jinja of its file, beside the environment as env.
type Context struct {
	// Given beats Ansible's variables, and those beat Weak. Of the weak ones, Defaults names those that nobody has set.
	Given    map[string]any `json:"given"`
	Weak     map[string]any `json:"weak"`
	Defaults []string       `json:"defaults"`
}

var (
	workerStart = regexp.MustCompile(`(?m)^\x{FEFF}?(["']?terraform["']?\s*[:={]|\s*\{\s*"terraform"\s*:)`)
	statement   = regexp.MustCompile(`(?s)\{%.*?%\}|\{#.*?#\}`)
	expression  = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
)

// ContextOf is nil unless the text, which Jinja has not rendered yet, is a worker's file.
func ContextOf(file, text string, setting importing.Setting) *Context {
	if !workerStart.MatchString(text) {
		return nil
	}
	const unknown = "__jinja__"
	outline, err := document.Parse(
		file,
		[]byte(expression.ReplaceAllString(statement.ReplaceAllString(text, ""), unknown)),
	)
	root := outline.Get("terraform")
	if err != nil || !root.IsMap() {
		root = (&document.Node{File: file}).Map()
	}
	t := newTranslator(root, setting)
	options := t.Values(t.options)
	maps.DeleteFunc(options, func(_ string, value any) bool { return strings.Contains(fmt.Sprint(value), unknown) })
	c := &Context{Given: map[string]any{}, Weak: maps.Clone(options), Defaults: []string{}}
	for name, value := range defaultOptions {
		if options[name] == nil {
			c.Weak[name] = value
			options[name] = value
			c.Defaults = append(c.Defaults, name)
		}
	}
	maps.Copy(options, t.Values(t.configVars()))
	c.Weak["var"] = options
	maps.Copy(c.Given, t.Values(t.configVars()))
	maps.Copy(c.Given, setting.WorkerOptions)
	if name := c.Weak["deployment"]; name != nil {
		c.Given["deployment"] = name
	}
	return c
}
