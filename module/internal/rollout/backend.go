package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

const local = "local"

// backendChoice is a stack's backend.
type backendChoice struct {
	kind string
	// added is what we add to the module's own block, and all is both together.
	added, all map[string]any
}

// chooseBackend layers, weakest first: the derived key, the deployment, the module's own block, its backend-* file.
// What the module says wins, since that is where its existing state is. s is u's stack, in any environment.
func (u *unit) chooseBackend(s *deployment.Stack) (*backendChoice, error) {
	b := &backendChoice{kind: cmp.Or(u.module.Backend, s.Backend.Type, local), all: map[string]any{}}
	b.added = s.Backend.Derived(b.kind)
	if s.Backend.Type == "" || s.Backend.Type == b.kind {
		maps.Copy(b.added, s.Backend.Config)
	}
	for key, value := range u.module.BackendSettings {
		delete(b.added, key)
		b.all[key] = value
	}
	for _, name := range u.folder.BackendFile(s.Environment, s.Region) {
		values, err := tfconfig.ReadValues(filepath.Join(u.folder.Dir, name))
		if err != nil {
			return nil, err
		}
		maps.Copy(b.added, values)
	}
	maps.Copy(b.all, b.added)

	// A relative path would put the state in the work folder, or in a clone.
	for _, key := range []string{"path", "workspace_dir"} {
		if path, _ := b.all[key].(string); b.kind == local && path != "" && !filepath.IsAbs(path) {
			b.added[key] = filepath.Join(cmp.Or(s.Sources[0].Dir, s.Backend.LocalDir), path)
			b.all[key] = b.added[key]
		}
	}
	return b, nil
}

func (r *Rollout) configureBackend(u *unit) (err error) {
	if u.backend, err = u.chooseBackend(u.Stack); err != nil {
		return err
	}
	r.Secrets.AddCredentials(u.backend.all)
	if wanted := cmp.Or(u.Backend.Type, local); wanted != u.backend.kind && wanted != local {
		r.Warn(fmt.Sprintf("%s has a %s backend of its own, so the deployment's %s backend is not used for it", u.ID, u.backend.kind, wanted))
	}
	if err := u.checkNoStateLeftBehind(); err != nil {
		return err
	}
	if u.stateHasFollowed() && !u.config.Init.Migrate {
		u.config.Init.Reconfigure = true
	}
	return u.useBackend(&u.config.Init.BackendConfig)
}

func (u *unit) localState() string {
	if u.config.Workspace == "default" {
		return fmt.Sprint(u.backend.all["path"])
	}
	return filepath.Join(fmt.Sprint(u.backend.all["workspace_dir"]), u.config.Workspace, "terraform.tfstate")
}

// stateHasFollowed reports whether a local state has a new path and leaves nothing behind, as when a checkout is moved.
func (u *unit) stateHasFollowed() bool {
	old := stack.RecordedLocalState(filepath.Join(u.folder.Dir, u.config.DataDir), u.config.Workspace)
	if u.backend.kind != local || old == "" || old == u.localState() {
		return false
	}
	before, _ := os.ReadFile(old)         // a missing state is an empty one
	now, _ := os.ReadFile(u.localState()) // likewise
	return len(before) == 0 || len(now) > 0 && stack.ParseState(now).Continues(stack.ParseState(before))
}

func (u *unit) useBackend(backendConfig *map[string]any) error {
	if u.module.Backend == "" {
		return u.folder.WriteBackend(u.backend.kind, u.backend.all)
	}
	*backendConfig = u.backend.added
	return u.folder.RemoveBackend()
}

// checkNoStateLeftBehind protects a project that was run by hand before: a new state would create everything again.
func (u *unit) checkNoStateLeftBehind() error {
	const file = "terraform.tfstate"
	if u.backend.kind != local && u.module.Backend != "" {
		return nil
	}
	byHand, ours := filepath.Join(u.folder.Home, file), u.localState()
	if workspace := u.config.Workspace; workspace != "default" {
		byHand = filepath.Join(u.folder.Home, file+".d", workspace, file)
	}
	switch {
	case !hasContent(byHand) || u.backend.kind == local && hasContent(ours):
		return nil
	case u.backend.kind == local:
		return fmt.Errorf("there is state in %s, and this stack keeps its state in %s; move the file there", byHand, ours)
	}
	return fmt.Errorf("there is state in %s, and this stack keeps its state in %s; move the state there, and then the file away",
		byHand, u.backend.kind)
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

// checkStatesApart refuses two stacks with one state, where each would destroy the other's resources.
// A stack is also held against itself in the environments that are not selected.
func (r *Rollout) checkStatesApart(involved []*unit) error {
	byName, owners := map[string]*unit{}, map[string]string{}
	for _, u := range involved {
		byName[u.Name] = u
	}
	for _, u := range r.units {
		assembled := u
		if u.folder == nil && u.TemplateVariables == nil && !u.SkipUnconfigured {
			assembled = byName[u.Name]
		}
		if assembled == nil || assembled.folder == nil || u.result.Status == Skipped || len(assembled.module.EarlyVariables()) > 0 {
			continue
		}
		b, err := assembled.chooseBackend(u.Stack)
		if err != nil {
			return err
		}
		settings := maps.Clone(b.all)
		// The local backend uses one of these two.
		if delete(settings, "assume_role"); b.kind == local && u.Config.Workspace == "default" {
			delete(settings, "workspace_dir")
		} else if b.kind == local {
			delete(settings, "path")
		}
		place := digest.OfValues(b.kind, settings, u.Config.Workspace)
		if b.kind != local && b.kind != "s3" && b.kind != "gcs" {
			place = digest.OfValues(place, u.Config.Env) // their addresses may come from the environment
		}
		if owner, taken := owners[place]; taken {
			return u.Node.Errorf("%s and %s would share one state, and destroy each other's resources; "+
				"leave the key out so that it is derived, give each its own, or set workspace_per_environment", owner, u.ID)
		}
		owners[place] = u.ID
	}
	return nil
}
