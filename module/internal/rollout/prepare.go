package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/gitsource"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// TemplatesError asks Ansible to render templates, and to call again with Request.Rendered.
type TemplatesError struct{ Stacks map[string]Templates }

// Templates is one stack's templates, by file, and their variables.
type Templates struct {
	Texts     map[string]string `json:"texts"`
	Variables map[string]any    `json:"variables"`
}

func (*TemplatesError) Error() string {
	return "the deployment has Jinja templates, which only Ansible renders, and not under async"
}

// Prepare assembles and checks every work folder that the run needs, before Terraform starts in any.
func Prepare(ctx context.Context, d *deployment.Deployment, request Request, observer stack.Observer) (*Rollout, error) {
	r := &Rollout{deployment: d, request: request, Observer: observer, byID: map[string]*unit{}, Commits: map[string]string{}}
	if err := r.prepare(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rollout) prepare(ctx context.Context) error {
	r.deployment.LearnSecrets(r.Secrets)
	selected, err := r.deployment.Select(r.request.Environments, r.request.Stacks, r.request.Destroy)
	if err != nil {
		return err
	}
	for _, s := range r.deployment.Stacks {
		u := &unit{Stack: s, result: Result{ID: s.ID}}
		r.units, r.byID[s.ID] = append(r.units, u), u
	}
	for _, s := range selected {
		r.byID[s.ID].selected = true
	}
	involved := r.involved()
	if err := r.lock(ctx, involved); err != nil {
		return err
	}
	if err := r.assemble(ctx, involved); err != nil {
		return err
	}
	for _, u := range involved {
		if err := r.configure(u); err != nil {
			return u.Node.Errorf("%s: %w", u.ID, err)
		}
	}
	return cmp.Or(r.checkInputs(involved), r.checkVariables(involved), r.checkStatesApart(involved))
}

// involved lists, by id, the selected stacks and those whose state the run reads.
func (r *Rollout) involved() []*unit {
	wanted := map[string]bool{}
	for _, u := range r.units {
		if u.selected {
			wanted[u.ID] = true
			for _, input := range u.Inputs {
				wanted[input.Stack] = true
			}
		}
	}
	for id := range r.survivingDependents() {
		wanted[id] = true
	}
	var involved []*unit
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		involved = append(involved, r.byID[id])
	}
	return involved
}

func (r *Rollout) rootOf(u *unit) string {
	return filepath.Join(r.deployment.WorkDir, "work", r.deployment.Name, strings.ReplaceAll(u.ID, "/", "."))
}

// lock takes the work folders in one order, so two runs cannot each wait for the other.
func (r *Rollout) lock(ctx context.Context, involved []*unit) error {
	if err := os.MkdirAll(r.deployment.ProviderCache(), 0o755); err != nil {
		return fmt.Errorf("making the work folder: %w; set work_dir to a folder that can be written", err)
	}
	if err := keepOutOfGit(r.deployment.WorkDir); err != nil {
		return err
	}
	for _, u := range involved {
		lock, err := r.own(ctx, r.rootOf(u))
		if err != nil {
			return err
		}
		r.locks = append(r.locks, lock)
	}
	return nil
}

func keepOutOfGit(dir string) error {
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
}

func (r *Rollout) own(ctx context.Context, dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := filelock.New(filepath.Join(dir, "lock"))
	return lock, filelock.Own(ctx, lock, func() { r.Progress("Waiting for another run in " + dir) })
}

func (r *Rollout) assemble(ctx context.Context, involved []*unit) error {
	clones := &gitsource.Clones{Dir: filepath.Join(r.deployment.WorkDir, "git"), Commits: r.Commits}
	lock, err := r.own(ctx, clones.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	unrendered := map[string]Templates{}
	for _, u := range involved {
		files, err := r.request.Approved.files(u.ID)
		if files == nil && err == nil {
			if files, err = r.gather(ctx, u, clones); err == nil {
				err = r.render(u, files, unrendered)
			}
		}
		if err != nil {
			return err
		}
		if u.folder, err = workdir.Assemble(r.rootOf(u), files); err != nil {
			return fmt.Errorf("assembling %s: %w", u.ID, err)
		}
	}
	if len(unrendered) > 0 {
		return &TemplatesError{unrendered}
	}
	return nil
}

func (r *Rollout) gather(ctx context.Context, u *unit, clones *gitsource.Clones) (*workdir.Files, error) {
	files := workdir.NewFiles(r.deployment.WorkDir)
	for _, source := range u.Sources {
		if err := addSource(ctx, files, source, clones); err != nil {
			return nil, source.Node.Errorf("%s: %w", u.ID, err)
		}
	}
	return files, nil
}

func addSource(ctx context.Context, files *workdir.Files, source deployment.Source, clones *gitsource.Clones) (err error) {
	if backend := source.HTTPBackend; backend != nil {
		return files.AddBackend(backend.File, fmt.Sprint("backend_http at line ", source.Node.Line), "http", backend.Settings)
	}
	dir := source.Dir
	if source.Git != nil {
		if dir, err = clones.Checkout(ctx, *source.Git); err != nil {
			return err
		}
	}
	return files.AddDir(dir)
}

func (r *Rollout) render(u *unit, files *workdir.Files, unrendered map[string]Templates) error {
	if u.TemplateVariables == nil {
		return nil
	}
	texts, err := files.Templates()
	switch {
	case err != nil || len(texts) == 0:
		return err
	case r.request.Rendered[u.ID] == nil:
		unrendered[u.ID] = Templates{texts, u.TemplateVariables}
		return nil
	}
	return files.Render(r.request.Rendered[u.ID])
}
