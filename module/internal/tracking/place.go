package tracking

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

const local = terraform.LocalBackend

// Place is a backend and a workspace in it, where a stack's state is or was.
type Place struct {
	Kind, Workspace string
	// Settings holds all of the backend's, and added those that we add to the module's own block.
	Settings, added map[string]any
	// Address has no name if only Terraform can work it out.
	Address terraform.Address
	// disputes says where a file and the deployment disagree.
	disputes []string
}

func newPlace(kind, workspace string, settings map[string]any, env process.Env) *Place {
	address := terraform.AddressOf(kind, settings, workspace, env)
	return &Place{Kind: kind, Workspace: workspace, Settings: settings, Address: address}
}

func localFile(path string) *Place {
	return newPlace(local, terraform.DefaultWorkspace, map[string]any{"path": path}, nil)
}

// localFolder is where the local backend keeps a workspace in a folder that has no backend block.
func localFolder(dir, workspace string) *Place {
	return newPlace(local, workspace, map[string]any{
		"path": filepath.Join(dir, "terraform.tfstate"), "workspace_dir": filepath.Join(dir, "terraform.tfstate.d"),
	}, nil)
}

func readLocalState(path string) terraform.State {
	content, _ := os.ReadFile(path) // a missing state is an empty one
	return terraform.ParseState(content)
}

// IsOnServer is true where HCP Terraform or its like has the state.
func (p *Place) IsOnServer() bool { return p.Kind == "remote" || p.Kind == "cloud" }

func (p *Place) forReading() stack.StatePlace {
	return stack.StatePlace{Kind: p.Kind, Workspace: p.Workspace, Settings: p.Settings}
}

// choosePlace layers, weakest first: the derived key, the deployment, the module's own block, its backend-* file,
// and TF_CLI_ARGS. What the module says wins, since that is where its existing state is.
func choosePlace(
	d *deployment.Definition, backend deployment.Backend, module *tfconfig.Module, env process.Env,
) (*Place, error) {
	p := &Place{Kind: cmp.Or(module.Backend, backend.Type, local), Workspace: d.Settings.Workspace}
	p.Settings = map[string]any{}
	p.added = backend.Derived(p.Kind)
	if backend.Type == "" || backend.Type == p.Kind {
		maps.Copy(p.added, backend.Config)
	}
	for key, value := range module.BackendSettings {
		delete(p.added, key)
		p.Settings[key] = value
	}
	if d.LooksUp(deployment.BackendFile) {
		for _, name := range workdir.BackendFile(module.Dir, d.Environment, d.Region) {
			if err := p.addFile(filepath.Join(module.Dir, name), backend); err != nil {
				return nil, err
			}
		}
	}
	maps.Copy(p.Settings, p.added)
	if p.Kind == local {
		p.makePathsAbsolute(d, backend)
	}
	flagged, err := settingsInFlags(env, module.Dir)
	// Terraform puts these flags before ours, so they beat the block, and what we add to a block beats them.
	for key, value := range flagged {
		if _, isOurs := p.added[key]; !isOurs || module.Backend == "" {
			p.Settings[key] = value
		}
	}
	if !module.BackendIsComputed {
		p.Address = terraform.AddressOf(p.Kind, p.Settings, p.Workspace, env)
	}
	return p, err
}

func (p *Place) addFile(path string, backend deployment.Backend) error {
	values, err := tfconfig.ReadSettings(path)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		given, isGiven := backend.Config[key]
		if isGiven && p.added[key] != nil && fmt.Sprint(given) != fmt.Sprint(values[key]) {
			p.disputes = append(p.disputes, fmt.Sprintf(
				"the backend's %s has one value in the deployment and another in %s; that file wins", key, filepath.Base(path)))
		}
	}
	maps.Copy(p.added, values)
	return nil
}

// makePathsAbsolute keeps a state out of a copy, and out of a clone.
func (p *Place) makePathsAbsolute(d *deployment.Definition, backend deployment.Backend) {
	for _, key := range []string{"path", "workspace_dir"} {
		path, _ := p.Settings[key].(string)
		if path == "" || filepath.IsAbs(path) {
			continue
		}
		p.added[key] = filepath.Join(cmp.Or(d.StandsIn, d.Sources[0].Dir, backend.LocalDir), path)
		// That is Terraform's default, which the tool that the stack stands in for keeps elsewhere.
		if d.StandsIn != "" && filepath.Clean(path) == "terraform.tfstate" && backend.Config[key] != nil {
			p.added[key] = backend.Config[key]
		}
		p.Settings[key] = p.added[key]
	}
}

func settingsInFlags(env process.Env, dir string) (map[string]any, error) {
	settings := map[string]any{}
	flags, err := terraform.FlagsIn(env, "TF_CLI_ARGS_init")
	for _, flag := range flags {
		if flag.Name != "backend-config" {
			continue
		}
		if key, value, isPair := strings.Cut(flag.Value, "="); isPair {
			settings[key] = value
			continue
		}
		values, _ := tfconfig.ReadSettings(tree.From(dir, flag.Value)) // init reports a file that it cannot read
		maps.Copy(settings, values)
	}
	return settings, err
}
