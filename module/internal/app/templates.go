package app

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
}

// Render answers ErrRenderLater for a template that it has no text for.
func (t *Templates) Render(stackID, name, text string, variables map[string]any) (string, error) {
	if rendered, found := t.Rendered[stackID][name]; found {
		return rendered, nil
	}
	if t.Missing == nil {
		t.Missing = map[string]StackTemplates{}
	}
	if t.Missing[stackID].Texts == nil {
		t.Missing[stackID] = StackTemplates{map[string]string{}, variables}
	}
	t.Missing[stackID].Texts[name] = text
	return "", ErrRenderLater
}
