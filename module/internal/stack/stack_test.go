package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

func expect(t *testing.T, name string, got any, err error, want string) {
	t.Helper()
	if err != nil {
		got = err
	}
	if text := fmt.Sprint(got); text != want && (err == nil || want == "" || !strings.Contains(text, want)) {
		t.Errorf("%s: got %v, want %s", name, got, want)
	}
}

func TestWhereAnApplysFlagsGo(t *testing.T) {
	for args, want := range map[string]string{
		"-target a.b -backup=-":    "[-target=a.b] [-backup=-]",
		"--replace='a.b[\"x y\"]'": `[-replace=a.b["x y"]] []`,
		"-var a=1":                 "[-var=a=1] [-var=a=1]",
		"-refresh=false":           "[-refresh=false] []",
		"-target='open":            "TF_CLI_ARGS_apply",
	} {
		flags, err := readFlags(Config{Color: true, Env: process.Env{"TF_CLI_ARGS_apply": args}})
		expect(t, args, fmt.Sprint(flags.plan(), flags.applySaved(terraform.Release{Version: "1.15.0"})), err, want)
	}
}

func TestWhichWorkspace(t *testing.T) {
	named := &tfconfig.Module{
		Backend:         "cloud",
		BackendSettings: map[string]any{"workspaces": map[string]any{"name": "app"}},
	}
	for _, c := range []struct {
		option, inherited, selected string
		module                      *tfconfig.Module
		want                        string
	}{
		{"", "", "", &tfconfig.Module{}, "default"},
		{"dev", "prod", "other", &tfconfig.Module{}, `TF_WORKSPACE is "prod"`},
		{"dev", "dev", "other", &tfconfig.Module{}, "dev"},
		{"", "prod", "other", &tfconfig.Module{}, "prod"},
		{"", "", "other", &tfconfig.Module{}, "the task names none"},
		{"../up", "", "", &tfconfig.Module{}, "no valid workspace name"},
		{"", "prod", "", named, `the workspace here is "app"`},
		{"", "app", "", named, ""},
		{"dev", "", "", named, `fixes it as "app"`},
	} {
		config := Config{
			Settings: Settings{Workspace: c.option},
			DataDir:  t.TempDir(),
			Env:      process.Env{"TF_WORKSPACE": c.inherited},
		}
		_ = os.WriteFile(config.selectionFile(), []byte(c.selected), 0o600)
		w, err := chooseWorkspace(config, c.module, nil)
		if err == nil {
			err = w.requireNamed(config)
		}
		expect(t, fmt.Sprint(c), w.variable(), err, c.want)
	}
}

func stateWith(lineage string, serial uint64, resources int) terraform.State {
	return terraform.ParseState(
		fmt.Appendf(nil, `{"lineage":%q,"serial":%d,"resources":[{"mode":"managed","instances":[%s]}]}`,
			lineage, serial, strings.TrimSuffix(strings.Repeat("{},", resources), ",")),
	)
}

func TestWhenASavedPlanIsFresh(t *testing.T) {
	for name, c := range map[string]struct {
		planned, now terraform.State
		want         string
	}{
		"no state":              {terraform.State{}, terraform.State{}, "fresh"},
		"a new empty workspace": {terraform.State{}, stateWith("l", 1, 0), "fresh"},
		"applied meanwhile":     {terraform.State{}, stateWith("l", 1, 1), "is stale"},
		"the same":              {stateWith("l", 2, 1), stateWith("l", 2, 1), "fresh"},
		"a later serial":        {stateWith("l", 2, 1), stateWith("l", 3, 1), "is stale"},
		"another lineage":       {stateWith("l", 2, 1), stateWith("m", 2, 1), "another state"},
	} {
		expect(t, name, "fresh", (&Planned{Stored: c.planned}).CheckFresh(c.now), c.want)
	}
}

func connection(t *testing.T) *Connection {
	dir := t.TempDir()
	p := &project{
		config:   Config{Dir: dir, DataDir: filepath.Join(dir, defaultDataDir)},
		Observer: Observer{Secrets: &secret.Set{}},
	}
	p.module = &tfconfig.Module{}
	p.variables = &variables{project: p}
	p.workspace = workspace{name: terraform.DefaultWorkspace}
	if err := os.Mkdir(p.config.DataDir, 0o700); err != nil {
		t.Fatal(err)
	}
	return &Connection{project: p, data: &dataFolder{project: p}}
}

func TestWhenAStateIsStranded(t *testing.T) {
	for name, c := range map[string]struct {
		errored []byte
		stored  terraform.State
		want    string
	}{
		"no file":             {nil, stateWith("l", 1, 1), "goes on"},
		"newer":               {stateWith("l", 2, 2).Content, stateWith("l", 1, 1), "could not save"},
		"pushed":              {stateWith("l", 2, 2).Content, stateWith("l", 2, 2), "goes on"},
		"pushed, destroyed":   {stateWith("l", 2, 2).Content, stateWith("l", 5, 0), "goes on"},
		"the first apply":     {stateWith("l", 1, 1).Content, terraform.State{}, "could not save"},
		"encrypted":           {[]byte(`{"lineage":"l","serial":1,"encrypted_data":"x"}`), terraform.State{}, "state pull | "},
		"another workspace's": {stateWith("m", 9, 1).Content, stateWith("l", 1, 1), "goes on"},
	} {
		stack := connection(t)
		_ = os.WriteFile(stack.config.path(ErroredState), c.errored, 0o600)
		expect(
			t,
			name,
			"goes on",
			stack.checkStranded(t.Context(), &Planned{Plan: &plan.Plan{}, Stored: c.stored}),
			c.want,
		)
	}
}

func TestWhenInitIsNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*project)
		want   bool
	}{
		"nothing changed":   {func(*project) {}, false},
		"no settings now":   {func(p *project) { p.backend.settings = nil }, false},
		"another value":     {func(p *project) { p.backend.settings = map[string]any{"key": "b"} }, true},
		"another binary":    {func(p *project) { p.cli.Path = "tofu" }, true},
		"a flag in the env": {func(p *project) { p.flags.init = []terraform.Flag{{Name: "backend-config", Value: "key=b"}} }, true},
		"an init by hand": {func(p *project) {
			_ = os.WriteFile(filepath.Join(p.config.DataDir, backendRecord), []byte("{}"), 0o600)
		}, true},
		"a dry run that died": {func(p *project) { _ = noteForUndo(p.config.DataDir) }, true},
	} {
		p := connection(t).project
		p.backend.settings = map[string]any{"key": "a"}
		if err := (marker{initInputs: p.initInputs()}).write(p.config.DataDir); err != nil {
			t.Fatal(err)
		}
		c.change(p)
		if p.needsInit() != c.want {
			t.Errorf("%s: %v", name, !c.want)
		}
	}
}

func TestUndoPutsBackWhatWasAndWasNotThere(t *testing.T) {
	dir := t.TempDir()
	record := filepath.Join(dir, backendRecord)
	mark := filepath.Join(dir, markerFile)
	_ = os.WriteFile(record, []byte("old"), 0o600)
	err := noteForUndo(dir)
	_, _ = os.WriteFile(record, []byte("new"), 0o600), os.WriteFile(mark, []byte("new"), 0o600)
	if err != nil || undo(dir) != nil {
		t.Fatal(err)
	}
	if content, _ := os.ReadFile(record); string(content) != "old" || pathExists(mark) ||
		pathExists(filepath.Join(dir, undoFile)) {
		t.Errorf("the record holds %q", content)
	}
}

func TestWhichInheritedFlagsAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"TF_CLI_ARGS=-no-color":                         "kept",
		"TF_CLI_ARGS_plan=-parallelism=2 -lock=false":   "kept",
		"TF_CLI_ARGS_plan=-refresh=true -destroy=false": "kept",
		"TF_CLI_ARGS_destroy=-target=a.b":               "kept",
		"TF_CLI_ARGS_plan=-target a.b":                  "use targets",
		"TF_CLI_ARGS_apply=--replace=a.b":               "use replace",
		"TF_CLI_ARGS=-var-file=x":                       "use variables_files",
		"TF_CLI_ARGS_plan=-destroy":                     "use state: absent",
		"TF_CLI_ARGS_plan=-refresh-only":                "use extra_args",
	} {
		expect(t, setting, "kept", Config{Env: process.Env{}.With(setting)}.CheckInherited(), want)
	}
}
