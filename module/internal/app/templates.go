package app

import "github.com/tfgate/tfgate/module/internal/deployment"

// Templates gives an App its Renderer. Jinja is Ansible's, so a run that finds templates only notes them,
// and its caller has those rendered and runs again.
type Templates struct {
	// Rendered holds the texts by stack and file.
	Rendered map[string]map[string]string
	Missing  map[string]StackTemplates
}

// StackTemplates is what one stack needs rendered.
type StackTemplates struct {
	Texts     map[string]string `json:"texts"`
	Variables map[string]any    `json:"variables"`
	// Ordered is their JSON in the file's order, which other tools' templates see.
	Ordered string `json:"ordered"`
	Style   string `json:"style"`
}

// Render answers ErrRenderLater for a template that it has no text for.
func (t *Templates) Render(d *deployment.Definition, name, text string) (string, error) {
	if rendered, found := t.Rendered[d.ID][name]; found {
		return rendered, nil
	}
	if t.Missing == nil {
		t.Missing = map[string]StackTemplates{}
	}
	if t.Missing[d.ID].Texts == nil {
		t.Missing[d.ID] = StackTemplates{map[string]string{}, d.TemplateVariables, d.OrderedVariables, d.TemplateStyle}
	}
	t.Missing[d.ID].Texts[name] = text
	return "", ErrRenderLater
}
