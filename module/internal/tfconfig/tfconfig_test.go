package tfconfig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

type files = map[string]string

func folder(t *testing.T, contents files) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t *testing.T, contents files, tofu bool) *Module {
	t.Helper()
	module, err := Load(folder(t, contents), func() (bool, error) { return tofu, nil })
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func TestEachProgramReadsItsOwnFiles(t *testing.T) {
	output := func(name string) string { return fmt.Sprintf("output %q { value = 1 }", name) }
	contents := files{
		"a.tf":      output("tf"),
		"a.tofu":    output("twin"),
		"b.tofu":    output("alone"),
		".c.tf":     output("hidden"),
		"d.tf.json": `{"output":{"json":{}}}`,
	}
	for tofu, want := range map[bool]string{false: "[tf json] [b.tofu]", true: "[twin alone json] []"} {
		if module := load(t, contents, tofu); fmt.Sprint(module.Outputs, module.Ignored) != want {
			t.Error(tofu, module.Outputs, module.Ignored)
		}
	}
}

func TestEarlyAndSecretVariablesAreFoundThroughChildren(t *testing.T) {
	module := load(t, files{
		"main.tf": `variable "fixed" { const = true }
			locals { key = var.in_backend }
			terraform {
			  backend "local" { path = local.key }
			}
			provider "null" { for_each = var.in_provider }
			module "c" {
			  source = "./c"
			  from   = var.passed
			  key    = var.settings.password
			  late   = var.late
			}`,
		"c/main.tf": "variable \"key\" { sensitive = true }\nmodule \"m\" { source = var.from }",
	}, true)
	if got := fmt.Sprint(
		module.EarlyVariables(""),
		module.SecretPaths(""),
	); got != "[fixed in_backend in_provider passed] [[settings password]]" {
		t.Error(got)
	}
}

func TestNumbersKeepTheirDigitsWhereAStringIsDeclared(t *testing.T) {
	for _, c := range [][3]string{
		{"string", `1.30`, `"1.30"`},
		{"number", `1.30`, `1.30`},
		{"map(list(string))", `{"a":[1.30,12345e7]}`, `{"a":["1.30","12345e7"]}`},
		{"object({v=optional(string),n=number})", `{"n":1.0,"v":1.0}`, `{"n":1.0,"v":"1.0"}`},
		{"tuple([number,string])", `[1.0,1.0,1.0]`, `[1.0,"1.0",1.0]`},
	} {
		var given any
		_ = jsonvalue.Decode([]byte(c[1]), &given)
		accepted, err := load(t, files{"v.tf": `variable "v" { type = ` + c[0] + " }"}, false).Variables["v"].Accept(
			given,
		)
		if got, _ := json.Marshal(accepted); string(got) != c[2] || err != nil {
			t.Errorf("%s: %s, %v", c[0], got, err)
		}
	}
}

func TestVariablesFiles(t *testing.T) {
	for name, c := range map[string][2]string{
		"w.tfvars.json": {`{"workspaces":[{"n":"a"}]}`, "map[workspaces:[map[n:a]]]"},
		"block.tfvars":  {`s { a = "hunter2" }`, `block.tfvars:1: Unexpected "s" block`},
		"call.tfvars":   {`s = hunter2`, "call.tfvars:1: Variables not allowed"},
		"deep.tfvars":   {"s = " + strings.Repeat("[", 200_000), "limit of 100 levels"},
		"long.tfvars":   {"s = " + strings.Repeat("!", 200_000) + "true", "limit of 5000 operators"},
	} {
		values, err := ReadVariables(filepath.Join(folder(t, files{name: c[0]}), name))
		if got := fmt.Sprint(values, err); !strings.Contains(got, c[1]) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %.200s", name, got)
		}
	}
}

func FuzzSettingsStayText(f *testing.F) {
	for _, seed := range []string{"${a}", "%{b}", "$${c}", "\"\\\n", "é😀"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Terraform itself normalises text, and HCL cannot spell a "$" before an escaped "${".
		if !utf8.ValidString(text) || cty.NormalizeString(text) != text || strings.Contains(text, "$${") ||
			strings.Contains(text, "%%{") {
			return
		}
		settings := map[string]any{"key": text}
		file := hclwrite.NewEmptyFile()
		if err := WriteSettings(file.Body(), settings, IsBackendBlock); err != nil {
			t.Fatal(err)
		}
		if read, err := ReadSettings(
			filepath.Join(folder(t, files{"b.hcl": string(file.Bytes())}), "b.hcl"),
		); !reflect.DeepEqual(read, settings) {
			t.Fatalf("%q came back as %q, %v", text, read, err)
		}
	})
}
