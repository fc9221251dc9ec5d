package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/process"
)

// fake is a Terraform that runs a shell script.
func fake(t *testing.T, script string) CLI {
	t.Helper()
	path := filepath.Join(t.TempDir(), "terraform")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return CLI{
		Program:  process.Program{Path: path, Dir: t.TempDir(), Env: process.Inherited()},
		Progress: func(string) {},
	}
}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		command, stderr string
		want            Kind
	}{
		{"init", "Error: Backend configuration changed", BackendChanged},
		{"plan", "Error: Backend initialization required", InitNeeded},
		{"plan", "╷\n│ \x1b[31mError: \x1b[0mModule not\n│ installed\n╵", InitNeeded},
		{"init", "must use terraform init -upgrade to allow", LockFileOutdated},
		{"apply", "Error: Saved plan is stale", StalePlan},
		{"plan", "Error: Error acquiring the state lock", Locked},
		{"state", "Failed to write state: cannot overwrite existing state with serial 2", StaleState},
		{"init", "Error: S3 bucket \"b\" does not exist. NoSuchBucket", BucketMissing},
		{"init", "retrieving Storage Account: 404 ResourceNotFound: The Resource\n'Microsoft.Storage/storageAccounts/x' under resource group 'g' was not found.", BucketMissing},
		{"init", "unexpected status 404 with error: ResourceGroupNotFound", BucketMissing},
		{"init", "dial tcp: lookup x.blob.core.windows.net: no such host", Other},
		{"init", "Error: Invalid\n\n   1: version = \"state migration\"\n", Other},
		{"init", "Usage: tofu init\n  -force-copy  for a state migration", Other},
	} {
		if got := kindOf(c.command, c.stderr); got != c.want {
			t.Errorf("%s %q is of kind %d, not %d", c.command, c.stderr, got, c.want)
		}
	}
}

func TestAPlansVerdict(t *testing.T) {
	for script, want := range map[string]string{
		"exit 0":                              "false <nil>",
		"exit 2":                              "true <nil>",
		"echo 'Error: Bad' >&2; exit 0":       "false terraform plan failed: Error: Bad",
		"echo 'Error: Bad' >&2; exit 2":       "true terraform plan failed: Error: Bad",
		"echo '[INFO] Error: logged' >&2":     "false <nil>",
		"printf '\\ngoroutine 1' >&2; exit 2": "false terraform plan failed: goroutine 1",
	} {
		planning, err := fake(t, script).Plan(t.Context())
		if got := fmt.Sprint(planning.SaysChanges, " ", err); got != want {
			t.Errorf("%s gave %s", script, got)
		}
	}
}

func TestWarningsEndWhereTerraformGoesOn(t *testing.T) {
	cli := fake(t, `cat <<'E'
  + input = <<-EOT

        Warning: only a value
    EOT

Warning: Check failed

  with terraform_data.a,
  on main.tf line 5, in check "c":
   5:     condition = false

It expires
soon.

Warning: Deprecated flag: -state

Ours.

───────

Saved the plan to: p
E`)
	var warnings []string
	cli.Warn = func(message string) { warnings = append(warnings, message) }
	_, err := cli.Plan(t.Context())
	if want := "Check failed\n  with terraform_data.a\n  on main.tf line 5\nIt expires soon."; err != nil ||
		!slices.Equal(warnings, []string{want}) {
		t.Errorf("%q, %v", warnings, err)
	}
}

func TestABackendsWarningDoesNotTakeInThePlanAfterIt(t *testing.T) {
	for _, next := range []string{
		`module.m.terraform_data.a["x y"]: Refreshing state... [id=1]`, "data.aws_region.it: Reading...", "No changes. Your infrastructure matches",
		"Terraform used the selected providers to generate", "OpenTofu will perform the following actions:", "Changes to Outputs:",
	} {
		found := readDiagnostics("\nWarning: Deprecated Parameter\n\nUse another.\n" + next + "\n\n  + input = 1\n")
		if len(found) != 1 || found[0].Detail != "Use another." {
			t.Errorf("before %q: %+v", next, found)
		}
	}
}

func TestAnEmergencyDumpIsKeptOutOfTheText(t *testing.T) {
	for release, printed := range map[Release]string{
		{Version: "1.5.7"}: `{"@message":"Emergency state dump","type":"log","state":{"serial":7}}`,
		{}:                 "Oh\n{\n  \"version\": 4,\n  \"serial\": 7\n}\nno",
	} {
		applied, _ := fake(t, "cat <<'E'\n"+printed+"\nE\nexit 1").Apply(t.Context(), release)
		if ParseState(applied.Dump).Serial != 7 || strings.Contains(applied.Stdout, "serial") {
			t.Errorf("%v: dump %q, text %q", release, applied.Dump, applied.Stdout)
		}
	}
}

type values = map[string]any

func TestOnlyWhatAddressesAStateCounts(t *testing.T) {
	env := process.Env{"PG_CONN_STR": "postgres://ann:pw@db/app", "TF_HTTP_ADDRESS": "https://u:pw@s/a?token=t"}
	for _, c := range []struct {
		kind       string
		one, other values
		same       bool
	}{
		{"s3", values{"bucket": "b", "key": "k"}, values{"bucket": "b", "key": "k", "encrypt": true, "region": "r", "secret_key": "s"}, true},
		{"s3", values{"bucket": "b", "key": "k"}, values{"bucket": "b", "key": "k", "endpoints": values{"s3": "http://minio"}}, false},
		{"gcs", values{"bucket": "b", "prefix": "p"}, values{"bucket": "b", "prefix": "p/", "credentials": "c"}, true},
		{"azurerm", values{"container_name": "c", "key": "k"}, values{"container_name": "c", "key": "k", "resource_group_name": "g"}, true},
		{"azurerm", values{"storage_account_name": "a", "key": "k"}, values{"storage_account_name": "b", "key": "k"}, false},
		{"consul", values{"path": "p"}, values{"path": "p", "gzip": true, "http_auth": "u:p"}, true},
		{"pg", nil, values{"conn_str": "host=DB port=5432 dbname='app' user=bob password=x sslmode=disable"}, true},
		{"pg", nil, values{"schema_name": "prod"}, false},
		{"pg", nil, values{"conn_str": "postgres://db/other"}, false},
		{"http", nil, values{"address": "https://s/a", "lock_address": "l"}, true},
		{"kubernetes", values{"secret_suffix": "s"}, values{"secret_suffix": "s", "namespace": "default", "client_key": "k"}, true},
		{"remote", values{"workspaces": values{"name": "app-dev"}}, values{"workspaces": values{"prefix": "app-"}}, true},
		{"unknown", values{"a": 1, "password": "x"}, values{"a": 1, "password": "y"}, true},
	} {
		one := AddressOf(c.kind, c.one, "dev", env)
		other := AddressOf(c.kind, c.other, "dev", env)
		if (one == other) != c.same || strings.Contains(one.Name, "pw") {
			t.Errorf("%s: %v and %v", c.kind, one, other)
		}
	}
	if AddressOf("s3", values{"bucket": "b", "key": "k"}, "dev", nil) != AddressOf(
		"s3",
		values{"bucket": "b", "key": "env:/dev/k"},
		"default",
		nil,
	) {
		t.Error("a workspace's key is not recognised")
	}
}

func TestAStateOutline(t *testing.T) {
	const resources = `"resources":[{"mode":"data","instances":[{}]},{"mode":"managed","type":"t","name":"n","instances":[{"index_key":"a"},{"index_key":1}]}]`
	state := ParseState([]byte(`{"lineage":"l","serial":3,` + resources + `}`))
	if state.Resources != 2 || !slices.Equal(state.Addresses(), []string{`t.n["a"]`, "t.n[1]"}) {
		t.Errorf("%d resources: %q", state.Resources, state.Addresses())
	}
	for content, want := range map[string][2]bool{
		``: {true, false},
		`{"lineage":"l","serial":4,"outputs":{},"resources":[]}`: {true, false},
		`{"lineage":"l","serial":2,"encrypted_data":"x"}`:        {false, false},
		`{"lineage":"pushed","serial":1,` + resources + `}`:      {false, true},
		`{"lineage":"cut`: {false, false},
	} {
		if other := ParseState([]byte(content)); [2]bool{other.Empty(), other.Digest() == state.Digest()} != want {
			t.Errorf("%s: empty %v, the same %v", content, other.Empty(), other.Digest() == state.Digest())
		}
	}
}
