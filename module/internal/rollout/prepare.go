package rollout

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/gitsource"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Prepare assembles and checks every work folder that the run needs, before Terraform starts in any.
func Prepare(ctx context.Context, d *deployment.Deployment, request Request, observer stack.Observer) (*Rollout, error) {
	request.Base.Binary = cmp.Or(request.Base.Binary, d.Binary)
	r := &Rollout{deployment: d, request: request, Observer: observer, byID: map[string]*unit{}, Commits: map[string]string{}}
	if err := r.prepare(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rollout) prepare(ctx context.Context) error {
	r.deployment.LearnSecrets(r.Secrets)
	r.Secrets.AddEnvironment(r.request.Base.Env)
	for _, warning := range r.deployment.Warnings {
		r.Warn(warning)
	}
	if name := r.request.Base.Env["TF_WORKSPACE"]; name != "" {
		r.Warnf("the inherited TF_WORKSPACE=%s is not used: each stack has the workspace that the file gives it", name)
	}
	selected, err := r.deployment.Select(r.request.Environments, r.request.Stacks, r.destroying())
	if err != nil {
		return err
	}
	for _, definition := range r.deployment.Stacks {
		u := r.newUnit(definition)
		r.units, r.byID[u.ID] = append(r.units, u), u
	}
	for _, definition := range selected {
		r.byID[definition.ID].selected = true
	}
	involved := r.involved()
	r.selected, r.reader.Observer, r.held = len(selected), r.Observer, []io.Closer{&r.reader, &r.roles}
	if err := r.lock(ctx, involved); err != nil {
		return err
	}
	if err := r.assemble(ctx, involved); err != nil {
		return err
	}
	for _, u := range involved {
		configure := r.configure
		if u.folder == nil {
			configure = r.configureWhereItIs
		}
		if err := configure(ctx, u); err != nil {
			return u.Node.Errorf("%s: %w", u.ID, err)
		}
	}
	return cmp.Or(r.checkInputs(involved), r.checkVariables(involved), r.checkStatesApart(ctx))
}

// ReadHistory reads the ledger. It comes between Prepare and any run.
func (r *Rollout) ReadHistory(ctx context.Context) error {
	return cmp.Or(r.readHistory(ctx, r.involved()), r.checkAgainstUnread())
}

func (r *Rollout) newUnit(definition *deployment.Definition) *unit {
	u := &unit{Definition: definition, result: Result{ID: definition.ID}}
	u.Observer = stack.Observer{
		Secrets:  r.Secrets,
		Progress: func(line string) { r.Progress("[" + u.ID + "] " + line) },
		Warn: func(message string) {
			r.Warn(u.ID + ": " + u.folder.InSourceTerms(message))
		},
	}
	return u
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

func (r *Rollout) rootOf(id string) string {
	return filepath.Join(r.deployment.WorkDir, "work", r.deployment.Name, strings.ReplaceAll(id, "/", "."))
}

// lock takes the work folders, and then the clones, in one order, so two runs cannot each wait for the other.
func (r *Rollout) lock(ctx context.Context, involved []*unit) error {
	if err := r.makeWorkDir(); err != nil {
		return fmt.Errorf("making the work folder: %w; set work_dir to a folder that can be written", err)
	}
	work := filepath.Join(r.deployment.WorkDir, "work")
	locks, err := filelock.OpenNames(filepath.Join(work, ".locks"))
	if err != nil {
		return fmt.Errorf("%w; set work_dir to a folder that can be written", err)
	}
	r.held = append(r.held, locks)
	var roots, clones []string
	for _, u := range involved {
		roots = append(roots, strings.TrimPrefix(r.rootOf(u.ID), r.deployment.WorkDir))
		for _, source := range u.Sources {
			if source.Git != nil {
				clones = append(clones, "/git/"+gitsource.Key(*source.Git))
			}
		}
	}
	slices.Sort(clones)
	for _, name := range slices.Concat(roots, slices.Compact(clones)) {
		if err := locks.Own(ctx, name, func() { r.Progress("Waiting for another run in " + r.deployment.WorkDir + name) }); err != nil {
			return err
		}
	}
	return nil
}

// ownFolders lists the folders of ours in work_dir, which itself may be the user's.
func (r *Rollout) ownFolders() []string {
	dir := workdir.Resolved(r.deployment.WorkDir)
	return []string{filepath.Join(dir, "work"), filepath.Join(dir, "git"), filepath.Join(dir, "providers")}
}

func (r *Rollout) makeWorkDir() error {
	dirs := r.ownFolders()
	if _, err := os.Stat(r.deployment.WorkDir); err != nil || filepath.Base(r.deployment.WorkDir) == ".tfgate" {
		dirs = slices.Insert(dirs, 0, r.deployment.WorkDir)
	}
	for _, dir := range dirs {
		if err := workdir.KeepOutOfGit(dir, 0o755, "*\n"); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rollout) assemble(ctx context.Context, involved []*unit) error {
	clones := &gitsource.Clones{
		Dir: filepath.Join(workdir.Resolved(r.deployment.WorkDir), "git"), Env: r.request.Base.Env,
		Pinned: r.request.Approved.Commits, Commits: r.Commits,
	}
	// Every template is put to the renderer before any failure counts, so that it can fetch them all at once.
	var unrendered error
	for _, u := range involved {
		snapshot, err := r.savedFiles(u)
		if err != nil {
			return err
		}
		sources, err := r.gatherSources(ctx, u, clones, snapshot == nil)
		if err != nil {
			return err
		}
		if snapshot == nil && u.TemplateVariables != nil {
			err = sources.Render(ctx, u.TemplateStyle, u.Warn, func(name, template string) (string, error) {
				text, err := r.request.Render(u.Definition, name, template)
				unrendered = cmp.Or(unrendered, err)
				return text, nil
			})
		}
		switch u.sources = sources; {
		case err != nil || unrendered != nil:
		case snapshot != nil:
			u.folder, err = workdir.OpenSaved(ctx, r.rootOf(u.ID), sources, snapshot, u.Warn)
		case !r.folderCanWait(u):
			u.folder, err = workdir.Open(ctx, r.rootOf(u.ID), sources, u.Warn)
		}
		if err != nil {
			return u.Node.Errorf("%s: %w", u.ID, err)
		}
	}
	return unrendered
}

// folderCanWait is true where the run may never need one, and the stack's source is just what it would hold.
func (r *Rollout) folderCanWait(u *unit) bool {
	isPlain := len(u.Sources) == 1 && u.Sources[0].HTTPBackend == nil && u.TemplateVariables == nil && !u.Scripts && u.WorkerHooks == nil && u.MovedFrom == ""
	return isPlain && (r.request.OnlyReads || r.maySkip())
}

// savedFiles returns the files that the stack was approved with, or nil.
func (r *Rollout) savedFiles(u *unit) (*workdir.Snapshot, error) {
	file, err := r.request.Approved.Files(u.ID)
	if file == nil {
		return nil, err
	}
	r.held = append(r.held, file)
	return workdir.ReadSnapshot(file)
}

func (r *Rollout) gatherSources(ctx context.Context, u *unit, clones *gitsource.Clones, mustExist bool) (*workdir.Sources, error) {
	d := r.deployment
	sources := &workdir.Sources{Base: workdir.Resolved(d.Base), Hidden: r.ownFolders(), StateDir: workdir.Resolved(d.StateDir)}
	sources.Overlay, sources.StandsIn = u.Overlay, u.StandsIn
	if r.request.RoundDir != "" {
		sources.Hidden = append(sources.Hidden, workdir.Resolved(r.request.RoundDir))
	}
	for _, source := range u.Sources {
		var err error
		switch {
		case source.HTTPBackend != nil:
			err = sources.AddBackend(source.HTTPBackend.File, fmt.Sprint("backend_http at line ", source.Node.Line), "http", source.HTTPBackend.Settings)
		case source.Git != nil:
			var checkout workdir.Source
			if checkout, err = clones.Checkout(ctx, *source.Git); err == nil {
				sources.Add(checkout)
			}
		default:
			label, _ := filepath.Rel(d.Base, source.Dir) // both are absolute
			sources.Add(workdir.Source{Dir: source.Dir, Label: label})
			if info, missing := os.Stat(source.Dir); mustExist && (missing != nil || !info.IsDir()) {
				err = fmt.Errorf("there is no folder %s", label)
			}
		}
		if err != nil {
			return nil, source.Node.Errorf("%s: %w", u.ID, err)
		}
	}
	if !strings.HasPrefix(sources.Home(), clones.Dir) {
		return sources, nil
	}
	return sources, clones.Inherit(ctx, workdir.LastHome(r.rootOf(u.ID)), sources.Home())
}
