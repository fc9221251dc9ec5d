package tfconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func surveyOf(t *testing.T, text string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range map[string]string{
		"s/main.tf": text, "s/now.tpl": "${timestamp()}", "s/self.tpl": `${templatefile("self.tpl", {})}`, "d/a.txt": "", "d/b.txt": "",
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	module, err := Load(filepath.Join(root, "s"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%+v", module.Survey(root, "blue", module.Defaults()))
}

func TestWhatASurveyFinds(t *testing.T) {
	local := func(expression string) string { return "locals { x = " + expression + " }\n" }
	resource := func(body string) string { return "resource \"a_b\" \"c\" {\n" + body + "\n}\n" }
	for text, want := range map[string]string{
		local(`core::filemd5("../d/${terraform.workspace}")`):                       "Reads:[{Path:../d/blue Glob:}] UnknownPaths:[]",
		local(`true ? "" : try(file("../d/a.txt"), "")`):                            "Reads:[{Path:../d/a.txt Glob:}]",
		local(`[for f in a_b.c.names : file("../d/${f}")]`):                         "UnknownPaths:[../d]",
		local(`[for l in [["a"], a_b.c.names] : [for f in l : file("../d/${f}")]]`): "Reads:[{Path:../d/a Glob:}] UnknownPaths:[../d]",
		local(`[for var in [{ p = "../d/b.txt" }] : file(var.p)]`):                  "Reads:[{Path:../d/b.txt Glob:}]",
		local(`"%{ for f in ["a"] }${file("../${f}")}%{ endfor }"`):                 "Reads:[{Path:../a Glob:}]",
		local(`file(local.x)`):                               "UnknownPaths:[.]",
		local(`fileset("../d", a_b.c.glob)`):                 "UnknownPaths:[../d]",
		local(`templatefile("now.tpl", {})`):                 "it calls timestamp()",
		local(`templatefile("self.tpl", {})`):                "cannot be followed",
		local(`templatefile(a_b.c.name, {})`):                "a template whose path",
		local(`abspath(".")`):                                "UsesPlace:true",
		local(`path.cwd`):                                    "UsesPlace:true",
		resource("for_each = fileset(\"../d\", \"*.none\")"): "Reads:[{Path:../d Glob:*.none}]",
		resource("for_each = fileset(\"../d\", \"a*\")\nx = file(\"../d/${each.key}\")"):          "{Path:../d/a.txt Glob:}] UnknownPaths:[]",
		resource("count = 2\nb {\nx = file(\"../${count.index}\")\n}"):                            "Reads:[{Path:../0 Glob:} {Path:../1 Glob:}]",
		resource("dynamic \"b\" {\nfor_each = [1]\ncontent { x = file(\"../d/${b.value}\") }\n}"): "UnknownPaths:[../d]",
		resource(`chart = "../d"`):                                      "Reads:[{Path:../d Glob:}]",
		resource(`source = "../d/${a_b.d.name}"`):                       "UnknownPaths:[../d]",
		resource(`path = "/"`):                                          "Reads:[] UnknownPaths:[] DataSources:[] Doubts:[]",
		`resource "time_rotating" "r" {}`:                               "follows the clock",
		`resource "local_file" "f" {}`:                                  "lives on one disk",
		`data "external" "e" {}`:                                        "it runs a script",
		`data "aws_iam_policy_document" "p" {}`:                         "DataSources:[]",
		`ephemeral "vault_secret" "s" {}`:                               "DataSources:[vault_secret.s]",
		"check \"c\" {\ndata \"http\" \"h\" {}\n}":                      "DataSources:[http.h]",
		"module \"m\" {\nsource = \"a/b/c\"\nversion = \"~> 1.2.0\"\n}": "module m is not pinned",
		"module \"m\" {\nsource = \"a/b/c\"\nversion = \"1.2.0\"\n}":    "module m is not installed",
		"terraform {\nrequired_providers {\na = { source = \"X/a\", version = \"= 1.0.0\" }\nb = \">= 1\"\n}\n}": "ExactProviders:[x/a]",
	} {
		if got := surveyOf(t, text); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}
