package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
)

const plain = "variable \"in\" { default = null }\noutput \"out\" { value = 1 }\n"

// folders holds the configuration of each folder that a test's deployment may use.
type folders map[string]string

// prepared gathers a deployment, which also has the folder s. No Terraform runs.
func prepared(t *testing.T, stacks string, more folders, request Request) (*Run, error) {
	t.Helper()
	base := t.TempDir()
	all := folders{"s": plain}
	for name, text := range more {
		all[name] = text
	}
	for name, text := range all {
		path := filepath.Join(base, name, "main.tf")
		if err := errors.Join(
			os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, []byte(text), 0o600),
		); err != nil {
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
	request.FindSubstitute = func(*deployment.Definition, string, bool, func(string)) *Substitute { return nil }
	request.FindHooks = func(*deployment.Definition, string, func(string)) (map[string]Hook, error) { return nil, nil }
	r, err := Prepare(t.Context(), d, request, stack.Observer{Secrets: &secret.Set{}, Warn: func(string) {}})
	if err != nil {
		return nil, err
	}
	t.Cleanup(r.Close)
	return r, r.ReadHistory(t.Context())
}

func mustPrepare(t *testing.T, stacks string, more folders, request Request) *Run {
	t.Helper()
	r, err := prepared(t, stacks, more, request)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func says(err error, want string) bool {
	if err == nil {
		return want == ""
	}
	return want != "" && strings.Contains(err.Error(), want)
}

func writer(filename string) string {
	return plain + "resource \"local_file\" \"f\" {\n filename = " + filename + "\n}\n"
}

func TestWhatIsRefusedBeforeTerraformStarts(t *testing.T) {
	more := folders{
		"other":   plain,
		"own":     "terraform {\n backend \"s3\" { key = \"k\" }\n}",
		"fixed":   writer(`"${path.module}/hosts"`),
		"named":   writer(`"hosts-${var.in}"`),
		"up":      writer(`"../fixed/hosts"`),
		"counted": strings.Replace(writer(`"hosts"`), "filename", "count = var.in\n filename", 1),
	}
	const pg = "backend: {type: pg}"
	for _, c := range []struct{ stacks, want string }{
		{`{a: {path: s}, b: {path: s}}`, ""},
		{`{a: {path: own}, b: {path: own}}`, "a and b would share"},
		{`{a: {path: own}, b: {path: own, workspace: dev}}`, ""},
		{`{a: {path: own}, b: {path: s, backend: {type: s3, config: {key: k, encrypt: true}}}}`, "a and b would share"},
		{`{a: {path: s, ` + pg + `}, b: {path: other, ` + pg + `, env: {X: y}}}`, "a and b would share"},
		{`{a: {path: s, ` + pg + `}, b: {path: other, ` + pg + `, env: {PG_SCHEMA_NAME: b}}}`, ""},
		{
			`{a: {path: own}, b: {path: s, backend: {type: s3}, env: {TF_CLI_ARGS_init: -backend-config=key=k}}}`,
			"a and b would share",
		},

		{`{a: {path: fixed}, b: {path: fixed}}`, "a and b would both write fixed/hosts"},
		{`{a: {path: fixed}, b: {path: up}}`, "a and b would both write fixed/hosts"},
		{`{a: {path: fixed}, b: {path: fixed, copy: true}}`, ""},
		{`{a: {path: s}, b: {path: fixed}, c: {path: fixed}}`, ""},
		{`{a: {path: named, variables: {in: x}}, b: {path: named, variables: {in: y}}}`, ""},
		{`{a: {path: named, inputs: {in: c.outputs.out}}, b: {path: named, inputs: {in: c.outputs.out}}, c: {path: s}}`, ""},
		{`{a: {path: counted, variables: {in: 1}}, b: {path: counted, variables: {in: 0}}}`, ""},

		{`{a: {path: s, watch: ["other/*.tf", other]}}`, ""},
		{`{a: {path: s, watch: ["other/*.yml"]}}`, "watch has other/*.yml, which matches no file"},
	} {
		if _, err := prepared(t, c.stacks, more, Request{Stacks: []string{"a"}}); !says(err, c.want) {
			t.Errorf("%s: %v", c.stacks, err)
		}
	}
}

func reader(backend, config, use string) string {
	return fmt.Sprintf("%sdata \"terraform_remote_state\" \"r\" {\n backend = %q\n config = %s\n}\nlocals { x = %s }\n",
		plain, backend, config, strings.ReplaceAll(use, "STATE", "data.terraform_remote_state.r"))
}

func TestTheEdgesThatNoFileDeclares(t *testing.T) {
	const local = `{ path = "../.tfgate/state/d/net/terraform.tfstate" }`
	const onS3 = ", backend: {type: s3, config: {bucket: b}}"
	for name, c := range map[string]struct{ app, settings, want string }{
		"a local state":   {reader("local", local, "STATE.outputs.out"), "", "[net]"},
		"another's state": {reader("local", `{ path = "elsewhere" }`, "STATE.outputs.out"), "", "[]"},
		"a key":           {reader("s3", `{ bucket = "b", key = "d/net/terraform.tfstate" }`, "1"), onS3, "[net]"},
		"another bucket":  {reader("s3", `{ bucket = "c", key = "d/net/terraform.tfstate" }`, "1"), onS3, "[]"},
		"an unknown bucket": {
			reader("s3", `{ bucket = a.b.c, key = "d/net/terraform.tfstate" }`, "STATE.outputs.out"), onS3, "[net]",
		},
		"an unknown key": {reader("s3", `{ bucket = "b", key = "d/${a.b.c}" }`, "STATE.outputs.out"), onS3, "[net]"},
		"no such output": {reader("s3", `{ bucket = "b", key = a.b.c }`, "STATE.outputs.other"), onS3, "[]"},
		"a child module": {`module "m" { source = "../child" }`, "", "[net]"},
		"a written file": {`locals { x = file("../net/hosts") }`, "", "[net]"},
		"a listed file":  {`locals { x = fileset("../net", "h*") }`, "", "[net]"},
		"another file":   {`locals { x = file("../net/main.tf") }`, "", "[]"},
	} {
		more := folders{"app": c.app, "net": writer(`"hosts"`), "child": reader("local", local, "STATE")}
		r := mustPrepare(
			t,
			"{app: {path: app}, net: {path: net"+c.settings+"}}",
			more,
			Request{Stacks: []string{"net+"}},
		)
		got := fmt.Sprint(r.graph.Node("app").Needs)
		if got != c.want || r.byID["app"].isSelected != (c.want != "[]") {
			t.Errorf("%s: it needs %s", name, got)
		}
	}
}

func TestWhenAStackIsDeferred(t *testing.T) {
	changing := func(outputs ...string) stack.Outcome {
		planned := &stack.Planned{Plan: &plan.Plan{ChangedOutputs: outputs}}
		planned.Stored.Resources = 1
		return stack.Outcome{Changed: true, Plan: planned}
	}
	const input, state, follows = "waits for a.outputs.out", "waits for the state of a", "follows a"
	more := folders{
		"reads": reader("local", `{ path = "../.tfgate/state/d/a/terraform.tfstate" }`, "STATE.outputs.out"),
	}
	const stacks = `{a: {path: s}, takes: {path: s, inputs: {in: a.outputs.out}},
  reads: {path: reads}, after: {path: s, after: a}}`
	for name, c := range map[string]struct {
		first Result
		want  [3]string
	}{
		"unchanged":      {Result{}, [3]string{}},
		"no output":      {Result{Outcome: changing()}, [3]string{"", "", follows}},
		"another output": {Result{Outcome: changing("other")}, [3]string{"", "", follows}},
		"the output":     {Result{Outcome: changing("out")}, [3]string{input, state, follows}},
		"a script":       {Result{Outcome: stack.Outcome{Changed: true}}, [3]string{input, state, follows}},
		"applied":        {Result{Outcome: changing("out"), Applied: true}, [3]string{}},
		"deferred":       {Result{aside: Deferred}, [3]string{follows, follows, follows}},
	} {
		r := mustPrepare(t, stacks, more, Request{})
		r.byID["a"].result = c.first
		got := [3]string{reasonToDefer(r.byID["takes"]), reasonToDefer(r.byID["reads"]), reasonToDefer(r.byID["after"])}
		if got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

// scripted is a goal whose turns end as a test says.
type scripted func(n *node) error

func (scripted) begin(context.Context) error                { return nil }
func (s scripted) turn(_ context.Context, n *node) error    { return s(n) }
func (scripted) end(_ context.Context, failure error) error { return failure }

func TestAFailureKeepsItsKindAndBlocksOnlyItsDependents(t *testing.T) {
	const stacks = `{a: {path: s}, b: {path: s, after: a}, c: {path: s, after: b}, d: {path: s}, e: {path: s}}`
	r := mustPrepare(t, stacks, nil, Request{MaxParallel: 2})
	report, err := r.pursue(t.Context(), scripted(func(n *node) error {
		if n.ID == "e" {
			panic("ours")
		}
		return map[string]error{"a": plan.Refusal{"no"}}[n.ID]
	}))
	var got []Status
	for _, result := range report.Stacks {
		got = append(got, result.Status())
	}
	if fmt.Sprint(got) != "[failed blocked blocked unchanged failed]" || !IsRefusal(err) {
		t.Error(got, err)
	}
}

func TestWhereAStackRuns(t *testing.T) {
	const listsAll = `locals { x = fileset("..", "**/*.json") }` + "\n"
	for name, c := range map[string]struct{ text, settings, want string }{
		"plain":                  {plain, "path: app", "in place"},
		"asked for":              {plain, "path: app, copy: true", "in a copy"},
		"merged":                 {plain, "overlay: true, sources: [{dir: app}, {dir: s}]", "in a copy"},
		"templated":              {plain, "path: app, template_variables: {a: b}", "in a copy"},
		"lists the user's files": {`locals { x = fileset("..", "**/*.yml") }`, "path: app", "in place"},
		"would list ours":        {listsAll, "path: app", "in a copy"},
		"and could tell the copy": {
			listsAll + "locals { y = path.cwd }", "path: app", "holds tfgate's own .tfgate/work/d/a/folder.json",
		},
	} {
		n := mustPrepare(t, "{a: {"+c.settings+"}}", folders{"app": c.text}, Request{}).byID["a"]
		_, err := n.site.survey(t.Context(), n.config)
		got := map[bool]string{false: "in place", true: "in a copy"}[n.site.inCopy]
		if err == nil && got != c.want || err != nil && !says(err, c.want) {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
}

func TestGeneratedFilesHoldNoValue(t *testing.T) {
	filesOf := func(region, password string) (string, map[string]any) {
		config := fmt.Sprintf("{region: %s, login: [{name: %q, port: 22}], alias: x}", region, password)
		stacks := "{a: {path: s, providers: {p: {config: " + config + "}}}}"
		made := mustPrepare(t, stacks, nil, Request{}).byID["a"].site.generated
		return fmt.Sprintf("%s", made.files), made.variables
	}
	one, values := filesOf("eu-west-1", "${HUSH}")
	other, _ := filesOf("us-east-1", "another")
	if one != other || strings.Contains(one, "HUSH") || !strings.Contains(one, `"alias": "x"`) {
		t.Errorf("%s\n%s", one, other)
	}
	if got := fmt.Sprint(values); got != "map[tfgate-1:${HUSH} tfgate-2:22 tfgate-3:eu-west-1]" {
		t.Error(got)
	}
}

func TestWhichFolderIsTheSameProject(t *testing.T) {
	for name, c := range map[string]struct {
		likeness
		want bool
	}{
		"edited since":                        {likeness{path: true}, true},
		"another checkout":                    {likeness{position: true, configuration: true}, true},
		"another checkout, at a later commit": {likeness{position: true, state: true}, true},
		"a checkout of another name":          {likeness{state: true, configuration: true}, true},
		"another project with the same files": {likeness{configuration: true}, false},
		"another project of the same name":    {likeness{position: true}, false},
		"another project on the same state":   {likeness{state: true}, false},
	} {
		if c.isSameProject() != c.want {
			t.Error(name)
		}
	}
}

func TestFollow(t *testing.T) {
	value := map[string]any{"list": []any{"a"}, "k8s.io/name": "b"}
	for path, want := range map[string]string{
		"list.0": "a true", "k8s.io/name": "b true", "list.1": "[a] false", "list.0.x": "a false",
	} {
		if part, found := follow(value, path); fmt.Sprint(part, " ", found) != want {
			t.Error(path, part, found)
		}
	}
}
