package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/gitsource"
	"github.com/tfgate/tfgate/module/internal/modulesource"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// assemble gives each stack its sources, and its site.
func (r *Run) assemble(ctx context.Context, involved []*node) error {
	clones := &gitsource.Clones{
		Dir: filepath.Join(r.workDir, "git"), Env: r.Base.Env, Pinned: r.Approved.Commits, Commits: r.Commits,
	}
	// Every template is put to the renderer before any failure counts, so that it can fetch them all at once.
	var unrendered error
	for _, n := range involved {
		saved, done, err := r.Approved.Files(n.ID)
		if err != nil {
			return err
		}
		n.saved = saved
		n.built = r.Approved.Stacks[n.ID].Built
		r.held = append(r.held, closer(done))
		sources, err := gatherSources(ctx, n, clones)
		if err != nil {
			return err
		}
		if n.TemplateVariables != nil {
			err = sources.Render(ctx, n.TemplateStyle, n.Warn, func(name, template string) (string, error) {
				text, err := r.Render(n.Definition, name, template)
				unrendered = cmp.Or(unrendered, err)
				return text, nil
			})
		}
		if err == nil {
			err = giveSite(n, sources)
		}
		if err != nil {
			return n.Node.Errorf("%s: %w", n.ID, err)
		}
		if !n.site.inCopy {
			r.homes = append(r.homes, sources.Home())
		}
	}
	slices.Sort(r.homes)
	r.homes = slices.Compact(r.homes)
	return unrendered
}

func gatherSources(ctx context.Context, n *node, clones *gitsource.Clones) (*workdir.Sources, error) {
	base := n.run.deployment.Base
	sources := &workdir.Sources{
		Base: tree.Resolved(base), Ours: n.run.ownPaths(), Overlay: n.Overlay, StandsIn: n.StandsIn,
	}
	for _, source := range n.Sources {
		var err error
		switch {
		case source.HTTPBackend != nil:
			var block []byte
			block, err = tfconfig.BackendBlock("http", source.HTTPBackend.Settings)
			sources.AddText(
				source.HTTPBackend.File,
				fmt.Sprint("backend_http at line ", source.Node.Line),
				block,
				0o600,
			)
		case source.Git != nil:
			var checkout workdir.Source
			checkout, err = clones.Checkout(ctx, *source.Git)
			sources.Add(checkout)
			n.sourceCommits = append(n.sourceCommits, clones.Commits[gitsource.Key(*source.Git)])
		case source.Module != nil:
			var fetched workdir.Source
			fetched, err = fetchModule(ctx, n, *source.Module, clones)
			sources.Add(fetched)
			n.sourceCommits = append(n.sourceCommits, clones.Commits[modulesource.Key(*source.Module)])
		case !tree.IsDir(source.Dir) && n.Retired:
			err = fmt.Errorf("there is no folder %s; to retire it as it was last applied, take it out of stacks",
				tree.Relative(base, source.Dir))
		case !tree.IsDir(source.Dir):
			err = fmt.Errorf("there is no folder %s", tree.Relative(base, source.Dir))
		default:
			sources.Add(workdir.Source{Dir: source.Dir, Label: tree.Relative(base, source.Dir)})
		}
		if err != nil {
			return nil, source.Node.Errorf("%s: %w", n.ID, err)
		}
	}
	for name := range n.Generate {
		if n.Overlay && sources.Has(name) {
			sources.Drop(name)
		}
	}
	if !strings.HasPrefix(sources.Home(), clones.Dir) {
		return sources, nil
	}
	return sources, clones.Inherit(ctx, workdir.LastHome(n.run.rootOf(n.ID)), sources.Home())
}

// ErrCannotFetch is the answer of a check that has no Terraform, for a stack whose source is a module.
var ErrCannotFetch = errors.New("only Terraform can fetch a module")

// fetchModule keeps it beside the clones, and its pin among their commits.
func fetchModule(
	ctx context.Context,
	n *node,
	source deployment.Module,
	clones *gitsource.Clones,
) (workdir.Source, error) {
	base := n.run.Base
	env := base.Env.With(n.Env...)
	path, err := terraform.Find(base.Binary, env)
	if err != nil && base.Releases == nil {
		return workdir.Source{}, ErrCannotFetch
	}
	if err == nil && n.Role != nil {
		env, err = n.run.roles.Assume(env, n.Role)
	}
	if err != nil {
		return workdir.Source{}, err
	}
	ctx, cancel := process.WithTimeout(ctx, "init", n.Settings.Timeouts.Init.Duration)
	defer cancel()
	packages := modulesource.Packages{Dir: clones.Dir, Approved: clones.Pinned, Pins: clones.Commits}
	return packages.Fetch(ctx, terraform.CLI{Program: process.Program{Path: path, Env: env}}, source)
}

// giveSite gives a stack its site. A round that an earlier tfgate saved was planned in a copy, so it is applied in one,
// with the files as it has them.
func giveSite(n *node, sources *workdir.Sources) error {
	n.site = newSite(n, sources)
	n.folder = n.site
	n.tracked.Opener = opener{n}
	if n.saved == nil || !n.saved.IsReleased() {
		return nil
	}
	released, err := n.saved.Released(sources.Has)
	if err != nil {
		return err
	}
	if err := released.Check(); err != nil {
		return err
	}
	n.site.inCopy = true
	n.site.released = &released
	err = released.EachSource(func(name string, content []byte, mode fs.FileMode) {
		sources.Replace(name, name, content, mode)
	})
	if err != nil {
		return err
	}
	if err := n.site.openCopy(); err != nil {
		return err
	}
	// init must find the providers and the modules that the plan was made with.
	return released.PutBackWritten(n.site.copyDir())
}
