package terragrunt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatTerragruntIsGivenToRender(t *testing.T) {
	for text, want := range map[string]string{
		`inputs = { a = upper("x") }`:                                  `{ a = upper("x") }`,
		`inputs = { a = "x-${get_env("A")}" }`:                         `"x-${format("@@env %s@@", base64encode(jsonencode(["A"])))}"`,
		`inputs = { a = run_cmd("id") }`:                               `{ a = "@@gap 0@@" }`,
		"locals { e = get_env(\"A\") }\ninputs = { a = local.e == 1 }": `{ a = "@@gap 0@@" }`,
		`inputs = { a = dependency.d.outputs.id, b = 1 }`:              `{ a = {"@@wire 0@@" = []}, b = 1 }`,
		`inputs = { a = "${local.x}-${dependency.d.outputs.id}" }`:     `{"@@wire 0@@" = [local.x]}`,
		`dependency "d" { mock_outputs = { id = "mock" } }`:            "{\nskip_outputs = true\n}",
	} {
		path := filepath.Join(t.TempDir(), unitFile)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c := &conversion{dir: filepath.Dir(path), files: map[string]*file{}}
		if err := c.readFile(path); err != nil {
			t.Fatal(err)
		}
		if got := c.rewritten()[path]; !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestSources(t *testing.T) {
	for source, want := range map[string]string{
		"git::https://example.com/r.git//m/vpc?ref=v1": "map[git:map[path:m/vpc ref:v1 url:https://example.com/r.git]]",
		"git@example.com:a/r.git//.?ref=a%2Fb":         "map[git:map[ref:a/b url:git@example.com:a/r.git]]",
		"github.com/a/r//m":                            "map[git:map[path:m url:https://github.com/a/r]]",
		"tfr:///a/vpc/aws?version=5.1.0":               "map[module:map[source:a/vpc/aws version:5.1.0]]",
		"s3::https://example.com/m.zip":                "map[module:map[source:s3::https://example.com/m.zip]]",
	} {
		if got := fmt.Sprint(remoteSource(source)); got != want || isLocal(source) {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestWhichFoldersBecomeEnvironments(t *testing.T) {
	for folders, want := range map[string]string{
		"vpc app":                               "vpc app",
		"live/dev/vpc live/prod/vpc":            "dev/vpc prod/vpc",
		"dev/vpc prod/vpc dns":                  "dev/vpc prod/vpc dns",
		"a/eu/db/main a/us/db/main b/eu/db/own": "a-eu/db-main a-us/db-main b-eu/db-own",
		"dev/vpc prod/vpc vpc":                  "dev-vpc prod-vpc vpc",
		"01.net .dns":                           "_01-net dns",
	} {
		c := &conversion{dir: "/tree"}
		for folder := range strings.FieldsSeq(folders) {
			c.units = append(c.units, &unit{dir: "/tree/" + folder})
		}
		c.chooseEnvironments()
		var ids []string
		for _, u := range c.units {
			ids = append(ids, u.id())
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("%s: got %s, want %s", folders, got, want)
		}
	}
}
