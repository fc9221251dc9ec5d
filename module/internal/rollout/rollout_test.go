package rollout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/ledger"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// prepared assembles a deployment whose stacks have the folders s, other and own. No Terraform runs.
func prepared(t *testing.T, stacks string, request Request) (*Rollout, error) {
	t.Helper()
	base := t.TempDir()
	const plain = "variable \"in\" { default = null }\noutput \"out\" { value = 1 }\n"
	for name, text := range map[string]string{"s": plain, "other": plain, "own": "terraform {\n backend \"s3\" { key = \"k\" }\n}"} {
		if err := errors.Join(os.Mkdir(filepath.Join(base, name), 0o700), os.WriteFile(filepath.Join(base, name, "main.tf"), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	top, err := document.Parse(filepath.Join(base, "d.yml"), []byte("name: d\nstacks: "+stacks))
	if err != nil {
		t.Fatal(err)
	}
	d, err := deployment.Load(top, deployment.Options{})
	if err != nil {
		return nil, err
	}
	request.FindRules = func(string) ([]plan.Rule, error) { return nil, nil }
	request.FindSubstitute = func(*deployment.Definition, *workdir.Folder, bool, func(string)) *Substitute { return nil }
	request.FindHooks = func(*deployment.Definition, *workdir.Folder, func(string)) (map[string]Hook, error) { return nil, nil }
	r, err := Prepare(t.Context(), d, request, stack.Observer{Secrets: &secret.Set{}, Warn: func(string) {}})
	if err == nil {
		t.Cleanup(r.Close)
	}
	return r, err
}

func mustPrepare(t *testing.T, stacks string, request Request) *Rollout {
	t.Helper()
	r, err := prepared(t, stacks, request)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func says(err error, want string) bool {
	return err == nil && want == "" || err != nil && want != "" && strings.Contains(err.Error(), want)
}

func TestSharedStatesWhicheverAreSelected(t *testing.T) {
	for stacks, want := range map[string]string{
		`{a: {path: s}, b: {path: s}}`:                                                                         "",
		`{a: {path: own}, b: {path: own}}`:                                                                     "a and b would share",
		`{a: {path: own}, b: {path: own, workspace: dev}}`:                                                     "",
		`{a: {path: own}, b: {path: s, backend: {type: s3, config: {key: k, encrypt: true}}}}`:                 "a and b would share",
		`{a: {path: s, backend: {type: pg}}, b: {path: other, backend: {type: pg}, env: {X: y}}}`:              "a and b would share",
		`{a: {path: s, backend: {type: pg}}, b: {path: other, backend: {type: pg}, env: {PG_SCHEMA_NAME: b}}}`: "",
		`{a: {path: own}, b: {path: s, backend: {type: s3}, env: {TF_CLI_ARGS_init: -backend-config=key=k}}}`:  "a and b would share",
	} {
		if _, err := prepared(t, stacks, Request{Stacks: []string{"a"}}); !says(err, want) {
			t.Errorf("%s: %v", stacks, err)
		}
	}
}

func TestWhenAStackIsDeferred(t *testing.T) {
	changing := func(outputs ...string) stack.Outcome {
		return stack.Outcome{Changed: true, Plan: &stack.Planned{Plan: &plan.Plan{ChangedOutputs: outputs}}}
	}
	for name, c := range map[string]struct {
		first        Result
		takes, after string
	}{
		"unchanged":      {Result{}, "", ""},
		"another change": {Result{Outcome: changing()}, "", "follows a"},
		"the output":     {Result{Outcome: changing("out")}, "waits for a.outputs.out", "follows a"},
		"a script":       {Result{Outcome: stack.Outcome{Changed: true}}, "waits for a.outputs.out", "follows a"},
		"applied":        {Result{Outcome: changing("out"), Applied: true}, "", ""},
		"deferred":       {Result{aside: Deferred}, "follows a", "follows a"},
	} {
		r := mustPrepare(t, `{a: {path: s}, takes: {path: s, inputs: {in: a.outputs.out}}, after: {path: s, after: a}}`, Request{})
		r.byID["a"].result = c.first
		if takes, after := r.reasonToDefer(r.byID["takes"]), r.reasonToDefer(r.byID["after"]); takes != c.takes || after != c.after {
			t.Errorf("%s: %q and %q", name, takes, after)
		}
	}
}

func TestAFailureKeepsItsKindAndBlocksOnlyItsDependents(t *testing.T) {
	r := mustPrepare(t, `{a: {path: s}, b: {path: s, after: a}, c: {path: s, after: b}, d: {path: s}, e: {path: s}}`, Request{MaxParallel: 2})
	err := r.schedule(t.Context(), r.order, func(u *unit) error {
		if u.ID == "e" {
			panic("ours")
		}
		return map[string]error{"a": plan.Refusal{"no"}}[u.ID]
	})
	var got []Status
	for _, u := range r.units {
		got = append(got, u.result.Status())
	}
	if fmt.Sprint(got) != "[failed blocked blocked unchanged failed]" || !IsRefusal(err) {
		t.Error(got, err)
	}
}

func TestWhenAnEmptyStateIsRefused(t *testing.T) {
	entry := func(source string) ledger.Entry { return ledger.Entry{Source: source, Resources: 2, Lineage: "l"} }
	for name, c := range map[string]struct {
		stack, id string
		entry     ledger.Entry
		lineage   string
		want      string
	}{
		"a new stack":            {"{path: s}", "old", entry("other"), "", ""},
		"an orphan's source":     {"{path: s}", "old", entry("s"), "", "set moved_from: old"},
		"an orphan of 1.0":       {"{path: s}", "old", entry(""), "", "may have the same source"},
		"a forgotten orphan":     {"{path: s}}\nforget: [old]\nx-end: {", "old", entry("s"), "", ""},
		"a destroyed orphan":     {"{path: s}", "old", ledger.Entry{Source: "s"}, "", ""},
		"a lost state":           {"{path: s}", "a", entry("s"), "", "had 2 resources"},
		"another, empty state":   {"{path: s}", "a", entry("s"), "m", "had 2 resources"},
		"destroyed by hand":      {"{path: s}", "a", entry("s"), "l", ""},
		"started anew on demand": {"{path: s, init_reconfigure: true}", "a", entry("s"), "", ""},
	} {
		r := mustPrepare(t, "{a: "+c.stack+"}", Request{})
		r.history.entries = map[string]ledger.Entry{c.id: c.entry}
		if err := r.explainEmptyState(r.byID["a"], terraform.State{Lineage: c.lineage}); !says(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFollow(t *testing.T) {
	value := map[string]any{"list": []any{"a"}, "k8s.io/name": "b"}
	for path, want := range map[string]string{"list.0": "a true", "k8s.io/name": "b true", "list.1": "[a] false", "list.0.x": "a false"} {
		if part, found := follow(value, path); fmt.Sprint(part, " ", found) != want {
			t.Error(path, part, found)
		}
	}
}
