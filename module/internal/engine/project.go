package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// PrepareProject makes a graph of the one project that request.Base configures.
func PrepareProject(ctx context.Context, request Request, observer stack.Observer) (*Run, error) {
	c := &common{Request: request, Observer: observer}
	n := &node{Definition: &deployment.Definition{ID: bundle.Project}, Observer: observer, run: c}
	n.isSelected = true
	n.isInvolved = true
	var err error
	n.config, err = request.Base.Located()
	if err != nil {
		return nil, err
	}
	n.config, err = n.config.WithProgram(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.config.Dir, err)
	}
	n.module, err = n.config.LoadModule(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the project: %w", err)
	}
	if err := n.config.CheckOptionsAreUsed(n.module); err != nil {
		return nil, err
	}
	for _, name := range request.StubbedOutputs {
		if !slices.Contains(n.module.Outputs, name) {
			return nil, fmt.Errorf(
				"output_stubs names %q, which is no output%s",
				name,
				suggest.Hint(name, n.module.Outputs),
			)
		}
	}
	rules, err := request.FindRules(n.config.Dir)
	if err != nil {
		return nil, err
	}
	n.config.Forbid = slices.Concat(n.config.Forbid, rules)
	n.folder = projectFolder{n, tree.Resolved(n.config.Dir)}
	c.graph, _ = graph.New([]graph.Node{{ID: n.ID}}) // one node has no cycle
	c.nodes = []*node{n}
	c.byID = map[string]*node{n.ID: n}
	n.saved, _, err = request.Approved.Files(n.ID) // a plan file keeps nothing open
	return &Run{common: c}, err
}

func (n *node) projectReport() Report {
	if n.workspace == "" {
		return Report{}
	}
	return Report{Stacks: []Result{n.result}, Workspace: n.workspace, DeclaredOutputs: n.module.Outputs}
}

// concludeProject purges the workspace after a destroy, if that is wanted.
func concludeProject(ctx context.Context, n *node, s session, failure error) error {
	n.result.Changed = n.result.Changed || s.Migrated()
	if failure != nil || !n.run.destroying() || !n.run.PurgeWorkspace {
		return failure
	}
	isPurged, err := s.PurgeWorkspace(ctx)
	n.result.Changed = n.result.Changed || isPurged
	return err
}

// projectFolder is used as it stands: with its own data folder, lock file and modules, and no file of ours.
type projectFolder struct {
	n *node
	// resolved is its path with no link in it.
	resolved string
}

func (f projectFolder) dir() string                   { return f.resolved }
func (f projectFolder) home() string                  { return f.resolved }
func (f projectFolder) hasLockFileOfOurs(string) bool { return false }
func (f projectFolder) label(path string) string      { return tree.From(f.resolved, path) }

func (f projectFolder) position() string {
	if top := tree.Repository(f.resolved); top != "" {
		return tree.Relative(top, f.resolved)
	}
	return filepath.Base(f.resolved)
}

func (f projectFolder) survey(ctx context.Context, config stack.Config) (surveyed, error) {
	config.Dir = f.resolved
	module, err := config.LoadModule(ctx)
	if err != nil {
		return surveyed{}, fmt.Errorf("reading the project: %w", err)
	}
	return surveyOf(config, inputs.Node{
		Module: module, DataDir: tree.Resolved(config.DataDir),
		Workspace: cmp.Or(config.Workspace, config.Env["TF_WORKSPACE"], "default"),
		Root:      rootOf(f.resolved, f.resolved, config.Env["HOME"]),
	}, nil), nil
}

func (f projectFolder) hold(ctx context.Context, at tracking.Target, why purpose, work func(*visit) error) error {
	v := &visit{config: at.Config, beforeApply: func(context.Context) error { return nil }}
	saved := f.n.saved
	// Two workspaces would pack their archives into one file. Only then is a survey worth its time.
	mayPack := why == toPlan && (saved != nil || f.n.module.MayAffectOthers(at.Config.DataDir))
	var err error
	if mayPack {
		v.surveyed, err = f.survey(ctx, at.Config)
		if err != nil {
			return err
		}
	}
	needs := workdir.Needs{Alone: v.set.WritesAtPlan() || saved != nil && !saved.HasModulesIn(ctx, f.resolved)}
	waiting := func() { f.n.Progress("Waiting for another run in " + f.resolved) }
	v.turn, err = workdir.Enter(ctx, f.resolved, needs, waiting)
	if err != nil {
		return err
	}
	if saved != nil {
		err = saved.PutBackModules(ctx, f.resolved)
	}
	if err == nil {
		err = work(v)
	}
	return errors.Join(err, v.turn.Leave())
}

// checkSpelling plans again after the check, if that may have left other files than the plan's.
func checkSpelling(ctx context.Context, n *node, s session, run planner) error {
	hasPlanned, err := s.CheckSpelling(ctx, n.result.Plan)
	if err == nil && hasPlanned && s.set.WritesAtPlan() {
		n.result.Outcome, err = run(ctx)
	}
	return err
}
