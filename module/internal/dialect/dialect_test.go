package dialect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
)

// imported is a file whose stacks, as JSON, or whose error has a text in it.
type imported struct {
	text, want string
	// beside holds further files, by name.
	beside map[string]string
	stacks []string
	ToolOptions
}

func (c imported) setting(t *testing.T) Setting {
	dir := t.TempDir()
	for name, text := range c.beside {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Setting{
		ToolOptions: c.ToolOptions, Base: dir, Current: dir, Environments: []string{"dev"}, Stacks: c.stacks,
		Env: process.Env{"USER": "ada", "EMPTY": "", "JSON": `{"a": {"b": [1, "x"]}}`, "API_TOKEN": "t0ken{{x-123456"},
	}
}

func loaded(name, text string, setting Setting) string {
	top, err := document.Parse(name, []byte(text))
	if err != nil {
		return err.Error()
	}
	translate := func(file *document.Node) (*document.Node, error) { return Translate(file, setting) }
	d, err := deployment.Load(top, deployment.Options{Base: setting.Base, Translate: translate})
	if err != nil {
		return err.Error()
	}
	all := []any{d.Stacks, d.Gitops, d.Warnings}
	for _, s := range d.Stacks {
		all = append(all, s.ID+" in "+s.Settings.Workspace+": "+strings.Join(s.Env, " ")+";", s.Settings)
	}
	encoded, _ := json.Marshal(all)
	return strings.NewReplacer(setting.Base, "BASE", `\"`, "'").Replace(string(encoded))
}

// check also saves each file as people do, and runs what `convert` prints of it.
func check(t *testing.T, cases []imported) {
	for _, c := range cases {
		setting := c.setting(t)
		got := loaded("f.yml", c.text, setting)
		if !strings.Contains(got, c.want) {
			t.Errorf("%s\ngot  %s\nwant %s", c.text, got, c.want)
		}
		saved := "\uFEFF" + strings.ReplaceAll(c.text, "\n", "  \r\n") + "\r\n\r\n"
		if again := loaded("f.yml", saved, setting); again != got {
			t.Errorf("%q\ngot  %s\nwant %s", saved, again, got)
		}
		if !strings.HasPrefix(got, "[") {
			continue
		}
		if again := loaded("f.yml", printed(t, c.text, setting, nil), Setting{Base: setting.Base}); again != got {
			t.Errorf("%s\nconverted %s\nwant      %s", c.text, again, got)
		}
	}
}

func printed(t *testing.T, text string, setting Setting, env process.Env) string {
	top, _ := document.Parse("f.yml", []byte(text))
	translated, err := Translate(top, setting)
	if err != nil {
		t.Fatal(err)
	}
	converted, err := Print(translated, env)
	if err != nil {
		t.Fatal(err)
	}
	return converted
}

func TestConvertPrintsNeitherACredentialNorJinja(t *testing.T) {
	setting := imported{}.setting(t)
	text := printed(
		t,
		runwayWith(`{path: a.tf, parameters: {a: "x-${env API_TOKEN}", b: "{{ b }}"}}`),
		setting,
		setting.Env,
	)
	for _, want := range []string{`"x-{{ lookup('env', 'API_TOKEN', default=undef()) }}"`, `"\x7b\x7b b }}"`} {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
}

func TestTerragruntIsNamed(t *testing.T) {
	if got := loaded("terragrunt.hcl", `terraform { source = "../m" }`, Setting{}); !strings.Contains(
		got,
		"tfgate convert FOLDER",
	) {
		t.Error(got)
	}
}

func terracdWith(body string) string { return "sources: [{dir: s}]\n" + body }

func TestTerracd(t *testing.T) {
	check(t, []imported{
		{
			text: "sources: [{repo: {url: 'me@example.com:r.git', auth: {ssh: {ssh_key_path: /k, user: you}}}}]",
			want: `"url":"you@example.com:r.git","path":".","ssh_key":"/k"`,
		},
		{
			text: "sources: [{repo: {url: 'https://example.com/r', auth: {https: {password_auth: p}}}}]",
			want: `"password_auth":"BASE/p"`,
		},
		{
			text: terracdWith("metrics: {job_name: j, collector: {prometheus_pushgateway: {url: 'gw:9091'}}}"),
			want: `"URL":"http://gw:9091"`,
		},
		{
			text: terracdWith("metrics: {job_name: j, collector: {prometheus_remote_write: {url: u}}}"),
			want: "use prometheus_pushgateway",
		},
		{
			text: terracdWith("cache: {providers: {versions_file: v.tf, s3: {bucket: b}}, git_sources: {s3: {}}}"),
			want: `"versions_file":"v.tf"`,
		},
		{
			text: terracdWith("state_store: {s3: {endpoint: 's3:9000', bucket: b, auth: {key_auth: k}}}"),
			want: `"URL":"https://s3:9000"`,
		},
		{text: terracdWith("state_store: {s3: {endpoint: e, bucket: b}}"), want: `f.yml:2: s3 needs "auth"`},
		{
			text: terracdWith("termination_hooks: {skip: {http_call: {method: GET, endpoint: 'http://h'}}}"),
			want: `"AnyStatus":true`,
		},
		{text: terracdWith("data_path: /data"), want: `"path":"/data/state/terraform.tfstate"`},
		{text: terracdWith(""), ToolOptions: ToolOptions{RunwayTags: []string{"a"}}, want: "no file of Runway's"},
	})
}

func TestRealm(t *testing.T) {
	const realm = "globals: {realm: r, a: off}\nenvironments: {lab: {b: []}, dev: {}}\n" +
		"action_order: {apply: [global/dns, environments, environments/db], destroy: [environments]}"
	into := ToolOptions{RealmDestination: "out"}
	check(t, []imported{
		{text: realm, want: `"template_variables":{"a":false,"b":[],"environment":"lab","realm":"r"}`},
		{text: realm, want: `"needs":["dns"],"follows":["lab/deployment"],"destroy_follows":["lab/deployment"]`},
		{text: realm, want: `"needs":["lab/deployment"],"follows":["dev/deployment","lab/deployment"]`},
		{text: realm, ToolOptions: into, want: `"stands_in":"BASE/out/r/global/dns"`},
		{text: realm, ToolOptions: into, want: `"stands_in":"BASE/out/r/lab/db"`},
	})
}
