package stack

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// workspace is the one that a run uses. It is named in TF_WORKSPACE for each command, so the project's selection never changes.
type workspace struct {
	name string
	// onServer is set for the `remote` backend and the `cloud` block, which may fix the workspace by its name there.
	onServer bool
	fixed    string
}

func (w workspace) isDefault() bool { return w.name == terraform.DefaultWorkspace }

// variable is the value for TF_WORKSPACE.
func (w workspace) variable() string {
	if w.fixed != "" {
		return ""
	}
	return w.name
}

// forInit is one that exists, since init fails in any other.
func (w workspace) forInit() string {
	if w.onServer {
		return w.variable()
	}
	return terraform.DefaultWorkspace
}

func (c Config) selectionFile() string { return filepath.Join(c.DataDir, "environment") }

// SelectedWorkspace is the one that a data folder has selected.
func SelectedWorkspace(dataDir string) string {
	content, _ := os.ReadFile(Config{DataDir: dataDir}.selectionFile()) // absent until one is selected
	return cmp.Or(strings.TrimSpace(string(content)), terraform.DefaultWorkspace)
}

// namedWorkspace is the one that the task or its environment names, if either does.
func (c Config) namedWorkspace() string { return cmp.Or(c.Workspace, c.Env["TF_WORKSPACE"]) }

func chooseWorkspace(config Config, module *tfconfig.Module, added map[string]any) (workspace, error) {
	if config.StateFile != "" && module.Backend != "" && module.Backend != terraform.LocalBackend {
		return workspace{}, fmt.Errorf(
			"state_file works only with the local backend, and %s uses %q",
			config.Dir,
			module.Backend,
		)
	}
	w := workspace{onServer: module.Backend == "remote" || module.Backend == "cloud"}
	for _, settings := range []map[string]any{module.BackendSettings, added} {
		for _, workspaces := range tfconfig.BlockContents(settings["workspaces"]) {
			w.fixed, _ = workspaces["name"].(string)
		}
	}
	if inherited := config.Env["TF_WORKSPACE"]; inherited != "" {
		if named := cmp.Or(w.fixed, config.Workspace, inherited); inherited != named && inherited != config.Workspace {
			return w, InheritedWorkspaceError(inherited, named)
		}
	}
	if w.fixed != "" {
		w.name = terraform.DefaultWorkspace
		if config.Workspace != "" && config.Workspace != w.fixed && config.Workspace != w.name {
			return w, fmt.Errorf(
				"workspace %q is asked for, but workspaces.name fixes it as %q; use a prefix or tags for several",
				config.Workspace,
				w.fixed,
			)
		}
		return w, nil
	}
	w.name = cmp.Or(config.namedWorkspace(), SelectedWorkspace(config.DataDir))
	if w.name != url.PathEscape(w.name) || strings.HasPrefix(w.name, "-") || strings.Trim(w.name, ".") == "" {
		return w, fmt.Errorf("%q is no valid workspace name; use letters, digits, '-' and '_'", w.name)
	}
	return w, nil
}

// requireNamed keeps a plan from going wherever a person last worked by hand.
func (w workspace) requireNamed(config Config) error {
	if w.isDefault() || config.namedWorkspace() != "" {
		return nil
	}
	return fmt.Errorf(
		"workspace %q is selected in %s, and the task names none; set workspace: %s, or workspace: default",
		w.name,
		config.Dir,
		w.name,
	)
}

// InheritedWorkspaceError refuses a variable that plain Terraform would obey, and the run would not.
func InheritedWorkspaceError(inherited, named string) error {
	return fmt.Errorf(
		"TF_WORKSPACE is %q in the environment, and the workspace here is %q; unset the variable, or set workspace: %[1]s",
		inherited,
		named,
	)
}
