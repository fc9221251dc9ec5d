package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

const local = terraform.LocalBackend

// place is a backend and a workspace in it, where a stack's state is or was.
type place struct {
	kind, workspace string
	// added is what we add to the module's own block, and all is both together.
	added, all map[string]any
	// address has no name if only Terraform can work it out.
	address terraform.Address
	// disputes says where a file and the deployment disagree.
	disputes []string
}

func newPlace(kind, workspace string, settings map[string]any, env process.Env) *place {
	return &place{kind: kind, workspace: workspace, all: settings, address: terraform.AddressOf(kind, settings, workspace, env)}
}

func localFile(path string) *place {
	return newPlace(local, terraform.DefaultWorkspace, map[string]any{"path": path}, nil)
}

// choosePlace layers, weakest first: the derived key, the deployment, the module's own block, its backend-* file,
// and TF_CLI_ARGS. What the module says wins, since that is where its existing state is. dir holds the module's files.
func choosePlace(d *deployment.Definition, backend deployment.Backend, module *tfconfig.Module, dir string, env process.Env) (*place, error) {
	p := &place{kind: cmp.Or(module.Backend, backend.Type, local), workspace: d.Settings.Workspace, all: map[string]any{}}
	p.added = backend.Derived(p.kind)
	if backend.Type == "" || backend.Type == p.kind {
		maps.Copy(p.added, backend.Config)
	}
	for key, value := range module.BackendSettings {
		delete(p.added, key)
		p.all[key] = value
	}
	for _, name := range workdir.BackendFile(dir, d.Environment, d.Region) {
		if !d.LooksUp(deployment.BackendFile) {
			break
		}
		values, err := tfconfig.ReadSettings(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if given, isGiven := backend.Config[key]; isGiven && p.added[key] != nil && fmt.Sprint(given) != fmt.Sprint(values[key]) {
				p.disputes = append(p.disputes, fmt.Sprintf("the backend's %s has one value in the deployment and another in %s; that file wins", key, name))
			}
		}
		maps.Copy(p.added, values)
	}
	maps.Copy(p.all, p.added)

	// A relative path would put the state in the work folder, or in a clone.
	for _, key := range []string{"path", "workspace_dir"} {
		if path, _ := p.all[key].(string); p.kind == local && path != "" && !filepath.IsAbs(path) {
			p.added[key] = filepath.Join(cmp.Or(d.StandsIn, d.Sources[0].Dir, backend.LocalDir), path)
			// That is Terraform's default, which the tool that the stack stands in for keeps elsewhere.
			if d.StandsIn != "" && filepath.Clean(path) == "terraform.tfstate" && backend.Config[key] != nil {
				p.added[key] = backend.Config[key]
			}
			p.all[key] = p.added[key]
		}
	}
	flagged, err := settingsInFlags(env, dir)
	// Terraform puts these flags before ours, so they beat the block, and what we add to a block beats them.
	for key, value := range flagged {
		if _, isOurs := p.added[key]; !isOurs || module.Backend == "" {
			p.all[key] = value
		}
	}
	if !module.BackendIsComputed {
		p.address = terraform.AddressOf(p.kind, p.all, p.workspace, env)
	}
	return p, err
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
		path := flag.Value
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		values, _ := tfconfig.ReadSettings(path) // init reports a file that it cannot read
		maps.Copy(settings, values)
	}
	return settings, err
}

func (r *Rollout) configureBackend(ctx context.Context, u *unit) (err error) {
	if u.backend, err = r.placeWithState(ctx, u, u.Backend); err != nil {
		return err
	}
	for _, dispute := range u.backend.disputes {
		u.Warn(dispute)
	}
	r.Secrets.AddCredentials(u.backend.all)
	u.result.Address = u.backend.address.Name
	if wanted := cmp.Or(u.Backend.Type, local); wanted != u.backend.kind && wanted != local {
		r.Warnf("%s has a %s backend of its own, so the deployment's %s backend is not used for it", u.ID, u.backend.kind, wanted)
	}
	if role, isSet := u.backend.added["assume_role"].(map[string]any); isSet && u.backend.kind == "s3" {
		// If there is no Terraform to ask, the run says so when it needs one.
		if release, err := r.releaseOf(ctx, u.config); err == nil && !release.AtLeast("1.6.0") {
			flattenRole(u.backend.added, role)
			flattenRole(u.backend.all, role)
		}
	}
	return cmp.Or(u.checkNoStateByHand(), r.keepUsableLocks(ctx, u))
}

// flattenRole spells a role as the s3 backend did before Terraform 1.6.
func flattenRole(settings, role map[string]any) {
	delete(settings, "assume_role")
	for key, value := range role {
		switch key {
		case "role_arn", "external_id", "session_name":
			settings[key] = value
		case "duration":
			duration, _ := time.ParseDuration(fmt.Sprint(value)) // Terraform refuses a zero
			settings["assume_role_duration_seconds"] = int(duration.Seconds())
		default:
			settings["assume_role_"+key] = value
		}
	}
}

// pointAt makes the work folder's configuration use a place, and returns the settings to open it with.
func (u *unit) pointAt(p *place) (stack.Config, error) {
	config := u.config
	if p != u.backend {
		config.Workspace, config.Reconfigure, config.Migrate = p.workspace, true, false
		config.Env = config.Env.Without("TF_CLI_ARGS_init")
		if u.origin != nil {
			config.DataDir = cmp.Or(u.origin.dataDir, config.DataDir)
		}
		return config, u.folder.WriteBackend(p.kind, p.all)
	}
	if u.accountedFor {
		config.Reconfigure, config.Migrate = true, false
	}
	if u.module.Backend == "" {
		return config, u.folder.WriteBackend(p.kind, p.all)
	}
	config.BackendConfig = p.added
	return config, u.folder.RemoveBackend()
}

// checkNoStateByHand protects a project that was run by hand before: a new state would create everything again.
func (u *unit) checkNoStateByHand() error {
	if u.backend.kind != local && u.module.Backend != "" {
		return nil
	}
	inPlace := map[string]any{"path": filepath.Join(u.sources.Home(), "terraform.tfstate"), "workspace_dir": filepath.Join(u.sources.Home(), "terraform.tfstate.d")}
	byHand, ours := terraform.AddressOf(local, inPlace, u.backend.workspace, nil).Name, u.backend.address.Name
	switch {
	case readLocalState(byHand).Content == nil || u.backend.kind == local && readLocalState(ours).Content != nil:
		return nil
	case u.backend.kind == local:
		return fmt.Errorf("there is state in %s, and this stack keeps its state in %s; move the file there", byHand, ours)
	}
	return fmt.Errorf("there is state in %s, and this stack keeps its state in %s; move the state there, and then the file away",
		byHand, u.backend.kind)
}
