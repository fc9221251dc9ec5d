package tracking

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

func historyOf(t *testing.T, text string) *History {
	t.Helper()
	top, err := document.Parse(filepath.Join(t.TempDir(), "d.yml"), []byte("name: d\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	d, err := deployment.Load(top, deployment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return New(d, stack.Config{}, stack.Observer{Secrets: &secret.Set{}, Warn: func(string) {}})
}

func TestWhenAnEmptyStateIsRefused(t *testing.T) {
	const one = "stacks: {a: {path: s}}"
	entry := func(source string) ledger.Entry { return ledger.Entry{Source: source, Resources: 2, Lineage: "l"} }
	for name, c := range map[string]struct {
		file, id string
		entry    ledger.Entry
		lineage  string
		want     string
	}{
		"a new stack":            {one, "old", entry("other"), "", ""},
		"an orphan's source":     {one, "old", entry("s"), "", "set moved_from: old"},
		"an orphan of 1.0":       {one, "old", entry(""), "", "may have the same source"},
		"a forgotten orphan":     {one + "\nforget: [old]", "old", entry("s"), "", ""},
		"a destroyed orphan":     {one, "old", ledger.Entry{Source: "s"}, "", ""},
		"a lost state":           {one, "a", entry("s"), "", "had 2 resources"},
		"another, empty state":   {one, "a", entry("s"), "m", "had 2 resources"},
		"destroyed by hand":      {one, "a", entry("s"), "l", ""},
		"started anew on demand": {"stacks: {a: {path: s, init_reconfigure: true}}", "a", entry("s"), "", ""},
	} {
		h := historyOf(t, c.file)
		h.entries = map[string]ledger.Entry{c.id: c.entry}
		err := h.Stack("a").CheckEmpty(terraform.State{Lineage: c.lineage})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
