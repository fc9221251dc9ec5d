package tracking

import (
	"cmp"
	"maps"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

const local = terraform.LocalBackend

// Place is where a stack's state is or was, with the way there from its folder.
type Place struct {
	state.Place
	// isOwn says that the stack's own settings lead there. added holds those that we add to the module's block.
	isOwn bool
	added map[string]any
	// file is the name of the backend-* file that has a say in it, and inFile what that says.
	file   string
	inFile map[string]any

	hasDefaultLock bool
}

// elsewhere is a place that the stack's own settings do not lead to. A file is reached in one way, whatever has told
// of it, so a plan that is saved against it fits the run that applies it.
func elsewhere(at state.Place) *Place {
	if at.IsLocal() {
		at = state.InFile(at.Address.Name)
	}
	return &Place{Place: at}
}

// choosePlace layers, weakest first: the derived key, the deployment, the module's own block, its backend-* file,
// and TF_CLI_ARGS. checkAgreement refuses the result if they do not mean one address.
func choosePlace(
	d *deployment.Definition, backend deployment.Backend, module *tfconfig.Module, env process.Env,
) (*Place, error) {
	p := &Place{isOwn: true}
	p.Kind = cmp.Or(module.Backend, backend.Type, local)
	p.Workspace = d.Settings.Workspace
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
		if err := p.addFiles(module.Dir, workdir.BackendFile(module.Dir, d.Environment, d.Region)); err != nil {
			return nil, err
		}
	}
	maps.Copy(p.Settings, p.added)
	if p.IsLocal() {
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

func (p *Place) addFiles(dir string, names []string) (err error) {
	for _, name := range names {
		p.file = name
		p.inFile, err = tfconfig.ReadSettings(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		maps.Copy(p.added, p.inFile)
	}
	return nil
}

// makePathsAbsolute keeps a state out of a copy, and out of a clone.
func (p *Place) makePathsAbsolute(d *deployment.Definition, backend deployment.Backend) {
	for _, key := range []string{"path", "workspace_dir"} {
		path, _ := p.Settings[key].(string)
		if path == "" || filepath.IsAbs(path) {
			continue
		}
		p.added[key] = filepath.Join(startOfPaths(d, backend), path)
		// That is Terraform's default, which the tool that the stack stands in for keeps elsewhere.
		if d.StandsIn != "" && filepath.Clean(path) == "terraform.tfstate" && backend.Config[key] != nil {
			p.added[key] = backend.Config[key]
		}
		p.Settings[key] = p.added[key]
	}
}

func startOfPaths(d *deployment.Definition, backend deployment.Backend) string {
	return cmp.Or(d.StandsIn, d.DeclaredSources()[0].Dir, backend.LocalDir)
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
