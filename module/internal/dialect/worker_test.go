package dialect

import (
	"strings"
	"testing"
)

func worker(body string) string { return "terraform:\n  worker_options: {backend: local}\n  " + body }

func definition(settings string) string { return "definitions: {d: {path: p, " + settings + "}}" }

func TestWorkerVariables(t *testing.T) {
	check(t, []imported{
		{
			text: worker(
				"terraform_vars: {a: g, m: {x: 1, y: 2}}\n  " + definition("terraform_vars: {a: own, m: {x: 3}}"),
			),
			want: `"variables":{"a":"own","m":{"x":"3"}}`,
		},
		{
			text: worker(definition(`terraform_vars: {a: no, b: 'no', c: 1.10, d: 010, e: [on, 1e3], f: 'x\ny'}`)),
			want: `{"a":false,"b":"no","c":"1.1","d":"8","e":["true","1e3"],"f":"x\ny"}`,
		},
		{
			text: worker("global_vars: {terraform_vars: {a: x, b: x, c: x}}\n  " +
				definition("use_global_terraform_vars: [a, b], ignored_global_terraform_vars: [a]")),
			want: `"variables":{"b":"x"}`,
		},
		{text: worker(definition("terraform_vars: {a: //gcp-region//}")), want: `"variables":{"a":"us-east-1a"}`},
		{text: worker(definition("terraform_vars: {a: //typo//}")), want: "needs the option typo"},
		{
			text: worker("global_vars: {terraform_vars: {a: //gcp-region//}}\n  " + definition("")),
			want: `{"a":"//gcp-region//"}`,
		},
		{
			text: worker(definition("remote_vars: {a: other.outputs.x}")),
			want: `"a":"${data.terraform_remote_state.other.outputs.x}"`,
		},
		{
			text: worker(definition("remote_vars: {a: other.x}")),
			want: "f.yml:3: remote_vars.a lacks the form DEFINITION.outputs.NAME",
		},
		{
			text: worker(definition("")), ToolOptions: ToolOptions{WorkerOptions: map[string]any{"deployment": "shop"}},
			want: `"fallback_variables":{"deployment":"shop"}`,
		},
	})
}

func TestWorkerKeys(t *testing.T) {
	check(t, []imported{
		{text: worker("definitions: {d: {path: 'git@example.com:infra.git'}}"), want: `"ref":"master"`},
		{text: worker(definition("always_include: true")), want: `"always_include":true`},
		{text: worker("plugins: {aws: {version: 3.16.0}}\n  " + definition("")), want: `"id":"d"`},
		{
			text: worker("providers: {aws: {vars: {region: r}}}\n  " + definition("")),
			want: `"required_in":"versions.tf"`,
		},
		{
			text: worker("providers: {aws: {requirements: {version: 6}}}\n  " + definition("")),
			want: `"if_required":true}`,
		},
		{text: worker("handlers: {trivy: {}}\n  " + definition("")), want: "f.yml:3: handlers is not supported"},
		{
			text: "terraform: {worker_options: {backend: local, limit: a}, " + definition("") + "}",
			want: "limit is not supported",
		},
	})
}

func TestSeveralWorkerFiles(t *testing.T) {
	first := worker(definition("terraform_vars: {a: first, b: first, l: [x]}"))
	beside := map[string]string{
		"more.yml": "terraform: {definitions: {d: {terraform_vars: {b: later, l: [z]}}}}",
		"bad.yml":  "other: 1",
	}
	files := func(names string) ToolOptions {
		return ToolOptions{WorkerOptions: map[string]any{"config_file": names}}
	}
	check(t, []imported{
		{text: first, beside: beside, ToolOptions: files("more.yml"), want: `{"a":"first","b":"later","l":["z"]}`},
		{
			text:        first,
			beside:      beside,
			ToolOptions: files("more.yml,f.yml"),
			want:        `{"a":"first","b":"first","l":["x"]}`,
		},
		{text: first, beside: beside, ToolOptions: files("bad.yml"), want: "bad.yml:1: terraform needs"},
		{text: first, ToolOptions: files("none.yml"), want: "none.yml: no such file"},
	})
}

func TestAWorkersHCLKeepsItsFloats(t *testing.T) {
	text := `terraform = {
		worker_options = { backend = "local" }
		definitions    = { d = { path = "p", terraform_vars = { a = 1.0, b = [-2.00, 3, 1.10] } } }
	}`
	got := loaded("f.hcl", text, imported{}.setting(t))
	if want := `{"a":"1.0","b":["-2.0","3","1.1"]}`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
