package deployment

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/document"
)

// loaded gives the JSON of a file's stacks, or its error.
func loaded(name, text string) string {
	top, err := document.Parse(name, []byte(text))
	var d *Deployment
	if err == nil {
		d, err = Load(top, Options{Environments: []string{"dev"}})
	}
	if err != nil {
		return err.Error()
	}
	encoded, _ := json.Marshal([]any{d.Stacks, d.Gitops, d.Warnings})
	return string(encoded)
}

func worker(body string) string { return "terraform:\n  worker_options: {backend: local}\n  " + body }

func terracdWith(body string) string { return "sources: [{dir: s}]\n" + body }

func runwayWith(module string) string {
	return "deployments:\n- regions: [eu-west-1]\n  modules: [" + module + "]"
}

var imported = map[string]string{
	worker("terraform_vars: {a: g, m: {x: 1, y: 2}}\n  definitions: {d: {path: p, terraform_vars: {a: own, m: {x: 3}}}}"):                                             `"variables":{"a":"own","m":{"x":"3"}}`,
	worker(`definitions: {d: {path: p, terraform_vars: {a: no, b: 'no', c: 1.10, d: 010, e: [on, 1e3], f: 'x\ny'}}}`):                                                 `{"a":false,"b":"no","c":"1.1","d":"8","e":["true","1e3"],"f":"x\ny"}`,
	worker("global_vars: {terraform_vars: {a: x, b: x, c: x}}\n  definitions: {d: {path: p, use_global_terraform_vars: [a, b], ignored_global_terraform_vars: [a]}}"): `"variables":{"b":"x"}`,
	worker("definitions: {d: {path: p, terraform_vars: {a: //gcp-region//}}}"):                                                                                        `"variables":{"a":"us-east-1a"}`,
	worker("definitions: {d: {path: p, terraform_vars: {a: //typo//}}}"):                                                                                              "needs the option typo",
	worker("global_vars: {terraform_vars: {a: //gcp-region//}}\n  definitions: {d: {path: p}}"):                                                                       "write {{ gcp_region }}",
	worker("global_vars: {terraform_vars: {a: //files//share}}\n  definitions: {d: {path: p}}"):                                                                       `{"a":"//files//share"}`,
	worker("definitions: {d: {path: 'git@example.com:infra.git'}}"):                                                                                                   `"ref":"master"`,
	worker("definitions: {d: {path: p, remote_vars: {a: other.outputs.x}}}"):                                                                                          `"locals":{"a":"${data.terraform_remote_state.other.outputs.x}"}`,
	worker("definitions: {d: {path: p, remote_vars: {a: other.x}}}"):                                                                                                  "DEFINITION.outputs.NAME",
	worker("definitions: {d: {path: p, always_include: true}}"):                                                                                                       "f.yml:3: always_include is not supported",
	worker("handlers: {trivy: {}}\n  definitions: {d: {path: p}}"):                                                                                                    "handlers is not supported",
	"terraform: {worker_options: {backend: local, limit: a}, definitions: {d: {path: p}}}":                                                                            "limit is not supported",

	"sources: [{repo: {url: 'me@example.com:r.git', auth: {ssh: {ssh_key_path: /k, user: you}}}}]": `"url":"you@example.com:r.git","path":".","ssh_key":"/k"`,
	"sources: [{repo: {url: 'https://example.com/r', auth: {https: {password_auth: p}}}}]":         "https is not supported",
	terracdWith("metrics: {job_name: j, collector: {prometheus_pushgateway: {url: 'gw:9091'}}}"):   `"URL":"http://gw:9091"`,
	terracdWith("metrics: {job_name: j, collector: {prometheus_remote_write: {url: u}}}"):          "use prometheus_pushgateway",
	terracdWith("cache: {providers: {versions_file: v.tf}}"):                                       `"versions_file":"v.tf"`,
	terracdWith("state_store: {s3: {bucket: b}}"):                                                  "s3 is not supported",
	terracdWith("data_path: /data"):                                                                `"path":"/data/state/terraform.tfstate"`,

	runwayWith("a.tf, {parallel: [b.tf, c.tf]}, d.tf"):               `"after":["dev/b-eu-west-1","dev/c-eu-west-1"]`,
	runwayWith("a.tf, {path: b.tf, environments: {dev: us-east-1}}"): `[[{"id":"dev/a-eu-west-1"`,
	runwayWith("{path: a.tf, environments: {dev: 123456789012}}"):    "names an account",
	runwayWith("a.cfn"): "the module type cloudformation is not supported",
	runwayWith("{path: a.tf, parameters: {a: '${env USER}'}}"):         "the look-up env is not supported",
	runwayWith("{path: a.tf, options: {args: {plan: [-target=a.b]}}}"): "args.plan has -target=a.b",
	runwayWith("{path: a.tf, options: {terraform_version: latest}}"):   "the version latest is not supported",
	runwayWith("a.tf, a.tf"): "give one a name",

	"globals: {realm: r, a: off}\nenvironments: {dev: {b: []}}\naction_order: {apply: [environments]}": `"template_variables":{"a":false,"b":[],"environment":"dev","realm":"r"}`,
}

func TestImportedFiles(t *testing.T) {
	for text, want := range imported {
		if got := loaded("f.yml", text); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestImportedFilesAsPeopleSaveThem(t *testing.T) {
	for text := range imported {
		saved := "\uFEFF" + strings.ReplaceAll(text, "\n", "  \r\n") + "\r\n\r\n"
		if got, want := loaded("f.yml", saved), loaded("f.yml", text); got != want {
			t.Errorf("%q\ngot  %s\nwant %s", saved, got, want)
		}
	}
}

func TestAWorkersHCLKeepsItsFloats(t *testing.T) {
	text := `terraform = { worker_options = { backend = "local" }, definitions = { d = { path = "p", terraform_vars = { a = 1.0, b = [-2.00, 3, 1.10] } } } }`
	if got, want := loaded("f.hcl", text), `{"a":"1.0","b":["-2.0","3","1.1"]}`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTerragruntIsNamed(t *testing.T) {
	if got := loaded("terragrunt.hcl", `terraform { source = "../m" }`); !strings.Contains(got, "is Terragrunt's") {
		t.Error(got)
	}
}
