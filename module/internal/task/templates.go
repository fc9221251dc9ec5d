package task

import "github.com/tfgate/tfgate/module/internal/app"

// templates is the App's Renderer. Jinja is Ansible's, so a call that finds templates only notes them,
// and the action plugin renders those and calls again.
type templates struct {
	// rendered holds the texts by stack and file.
	rendered map[string]map[string]string
	missing  map[string]stackTemplates
}

type stackTemplates struct {
	Texts     map[string]string `json:"texts"`
	Variables map[string]any    `json:"variables"`
}

func newTemplates(rendered map[string]map[string]string) *templates {
	return &templates{rendered, map[string]stackTemplates{}}
}

func (t *templates) render(stackID, name, text string, variables map[string]any) (string, error) {
	if rendered, found := t.rendered[stackID][name]; found {
		return rendered, nil
	}
	if t.missing[stackID].Texts == nil {
		t.missing[stackID] = stackTemplates{map[string]string{}, variables}
	}
	t.missing[stackID].Texts[name] = text
	return "", app.ErrRenderLater
}
