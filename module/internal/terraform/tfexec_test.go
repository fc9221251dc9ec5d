package terraform

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// Each test pins one reason why most commands do not go through terraform-exec: see docs/architecture.md.
// When one fails, that reason is gone.

// viaExec runs a script through terraform-exec, and returns the file that it can log to as $LOG.
func viaExec(t *testing.T, script string) (tool *tfexec.Terraform, logged func() string) {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	t.Setenv("LOG", log)
	const version = `echo "$@" >>"$LOG"; [ "$1" = version ] && echo '{"terraform_version":"1.15.5"}' && exit` + "\n"
	cli := fake(t, version+script)
	tool, err := tfexec.NewTerraform(cli.Dir, cli.Path)
	if err != nil {
		t.Fatal(err)
	}
	return tool, func() string {
		content, _ := os.ReadFile(log)
		return string(content)
	}
}

func TestExecDropsTheWorkspaceAndTheLog(t *testing.T) {
	t.Setenv("TF_WORKSPACE", "prod")
	t.Setenv("TF_LOG", "debug")
	tool, logged := viaExec(t, `echo "[$TF_WORKSPACE$TF_LOG]" >>"$LOG"`)
	if _, err := tool.StatePull(t.Context()); err != nil || !strings.Contains(logged(), "[]") {
		t.Error(logged(), err)
	}
}

func TestExecRefusesAStacksVariablesAndFlags(t *testing.T) {
	tool, _ := viaExec(t, "")
	for _, name := range []string{"TF_VAR_a", "TF_CLI_ARGS_init", "TF_WORKSPACE"} {
		if tool.SetEnv(map[string]string{name: "x"}) == nil {
			t.Error(name, "is accepted")
		}
	}
}

func TestExecStartsAnExtraProcessForInitAndShow(t *testing.T) {
	for name, run := range map[string]func(*tfexec.Terraform){
		"init": func(tool *tfexec.Terraform) { _ = tool.Init(t.Context()) },
		"show": func(tool *tfexec.Terraform) { _, _ = tool.ShowPlanFile(t.Context(), "p") },
	} {
		tool, logged := viaExec(t, "")
		run(tool)
		if !strings.HasPrefix(logged(), "version") {
			t.Error(name, logged())
		}
	}
}

func TestExecOverridesInheritedFlagsAndTakesAPanicForChanges(t *testing.T) {
	tool, logged := viaExec(t, "echo 'panic: boom' >&2; exit 2")
	if changes, err := tool.Plan(t.Context()); !changes || err != nil ||
		!strings.Contains(logged(), "-parallelism=10") {
		t.Error(changes, err, logged())
	}
}

func TestExecHasNoVariablesForOutput(t *testing.T) {
	if reflect.TypeFor[*tfexec.VarFileOption]().Implements(reflect.TypeFor[tfexec.OutputOption]()) {
		t.Error("it has")
	}
}

func TestExecsVersionCannotTellOpenTofu(t *testing.T) {
	tool, _ := viaExec(t, "")
	version, _, err := tool.Version(t.Context(), true)
	if err != nil || version.Original() != "1.15.5" || reflect.TypeOf(tool.Version).NumOut() != 3 {
		t.Error("it now says more than a number and the providers", err)
	}
}

func TestExecSendsOnlySIGINT(t *testing.T) {
	tool, logged := viaExec(
		t,
		`trap 'echo INT >>"$LOG"; exit' INT; trap 'echo TERM >>"$LOG"; exit' TERM; echo up; while :; do sleep 0.01; done`,
	)
	ctx, cancel := context.WithCancel(t.Context())
	tool.SetStdout(onWrite(cancel))
	if err := tool.Apply(ctx); !errors.Is(err, context.Canceled) || !strings.HasSuffix(logged(), "INT\n") {
		t.Error(logged(), err)
	}
}

type onWrite func()

func (f onWrite) Write(data []byte) (int, error) {
	if string(data) == "up\n" {
		f()
	}
	return len(data), nil
}
