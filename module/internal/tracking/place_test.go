package tracking

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

func TestWhoHasTheLastWordOnAnAddress(t *testing.T) {
	const s3 = "{type: s3, config: {bucket: b}}"
	for _, c := range []struct{ backend, block, file, flags, want string }{
		{backend: "{}", want: "DIR/.tfgate/state/d/dev/a/terraform.tfstate"},
		{backend: "{}", block: `backend "local" { path = "own.tfstate" }`, want: "DIR/own.tfstate"},
		{backend: s3, want: "s3://b/d/dev/a/terraform.tfstate"},
		{backend: "{type: s3, prefix: ., config: {bucket: b}}", want: "s3://b/dev/a/terraform.tfstate"},
		{backend: s3, block: `backend "s3" { key = "block" }`, want: "s3://b/block"},
		{backend: s3, block: `backend "s3" { key = "block" }`, file: `key = "file"`, want: "s3://b/file"},
		{backend: s3, block: `backend "s3" { key = "block" }`, flags: "-backend-config=key=flag", want: "s3://b/flag"},
		{backend: s3, block: `backend "s3" {}`, flags: "-backend-config=key=flag", want: "s3://b/d/dev/a/terraform.tfstate"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"d.yml":           "{name: d, environments: {dev: {}}, stacks: {a: {path: ., backend: " + c.backend + "}}}",
			"main.tf":         "terraform {\n" + c.block + "\n}",
			"backend-dev.hcl": c.file,
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		place, err := placeIn(dir, process.Env{"TF_CLI_ARGS_init": c.flags})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Replace(place.Address.Name, dir, "DIR", 1); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func placeIn(dir string, env process.Env) (*Place, error) {
	top, err := document.ReadFile(filepath.Join(dir, "d.yml"))
	if err != nil {
		return nil, err
	}
	d, err := deployment.Load(top, deployment.Options{})
	if err != nil {
		return nil, err
	}
	module, err := tfconfig.Load(dir, nil)
	if err != nil {
		return nil, err
	}
	return choosePlace(d.Stacks[0], d.Stacks[0].Backend, module, env)
}
