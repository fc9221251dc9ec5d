package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/gitsource"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/modulesource"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Prepare gathers and checks every stack that the run needs, before Terraform starts in any.
// The caller reads the history next.
func Prepare(ctx context.Context, d *deployment.Deployment, request Request, observer stack.Observer) (*Run, error) {
	r := newRun(d, request, observer)
	if err := r.prepare(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Select gives the stacks that a request takes, with the edges that their configurations add. It starts no process.
func Select(
	ctx context.Context, d *deployment.Deployment, request Request, observer stack.Observer,
) ([]graph.Node, error) {
	request.Base.Releases = nil
	r := newRun(d, request, observer)
	if err := r.choose(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(r.graph.Nodes(), func(n graph.Node) bool { return !r.byID[n.ID].isSelected }), nil
}

func newRun(d *deployment.Deployment, request Request, observer stack.Observer) *Run {
	request.Base.Binary = cmp.Or(request.Base.Binary, d.Binary)
	// A relative one starts where the user is, not in each stack's folder.
	cache, _ := filepath.Abs(cmp.Or(request.Base.Env["TF_PLUGIN_CACHE_DIR"], d.ProviderCache()))
	request.Base.Env = request.Base.Env.With("TF_PLUGIN_CACHE_DIR=" + cache)
	c := &common{Request: request, Observer: observer, deployment: d, graph: d.Graph, byID: map[string]*node{}}
	c.history = tracking.New(d, request.Base, occasionOf(d, request), observer)
	for _, definition := range d.Stacks {
		n := &node{Definition: definition, run: c, tracked: c.history.Stack(definition.ID)}
		n.result = Result{ID: n.ID, Retired: n.Retired && !request.OnlyReads}
		n.Observer = stack.Observer{
			Secrets:  c.Secrets,
			Progress: func(line string) { c.Progress("[" + n.ID + "] " + line) },
			Warn:     func(message string) { c.Warn(n.ID + ": " + n.reword(message)) },
		}
		n.tracked.Observer = n.Observer
		c.nodes = append(c.nodes, n)
		c.byID[n.ID] = n
	}
	return &Run{common: c, Commits: map[string]string{}, held: []io.Closer{c.history, &c.roles}}
}

func occasionOf(d *deployment.Deployment, request Request) tracking.Occasion {
	occasion := request.Occasion
	occasion.OnlyReads = request.OnlyReads
	occasion.Digest = cmp.Or(occasion.Digest, request.Approved.Digest)
	if occasion.Checkout.Stash == nil || !tree.Contains(occasion.Checkout.Top, tree.Resolved(d.File)) {
		occasion.Checkout = checkout.Find(filepath.Dir(d.File), request.Base.Env)
	}
	return occasion
}

func (r *Run) prepare(ctx context.Context) error {
	r.deployment.LearnSecrets(r.Secrets)
	r.Secrets.AddEnvironment(r.Base.Env)
	for _, warning := range r.deployment.Warnings {
		r.Warn(warning)
	}
	if err := r.choose(ctx); err != nil {
		return err
	}
	involved := involve(r.common)
	if err := r.lock(ctx, involved); err != nil {
		return err
	}
	if err := r.assemble(ctx, involved); err != nil {
		return err
	}
	for _, n := range involved {
		if err := configure(ctx, n); err != nil {
			return n.Node.Errorf("%s: %w", n.ID, err)
		}
	}
	noteRuleHolders(r.common)
	if err := checkInputs(involved); err != nil {
		return err
	}
	if err := checkVariables(r.common, involved); err != nil {
		return err
	}
	if err := r.history.CheckApart(); err != nil {
		return err
	}
	if _, err := ownersOfFiles(r.common); err != nil {
		return err
	}
	return checkAccounts(ctx, r.common)
}

// choose selects the stacks, in a graph that has the links of all those which are at hand.
func (r *Run) choose(ctx context.Context) error {
	if err := r.deployment.CheckEnvironments(r.Environments); err != nil {
		return err
	}
	if err := outlineAll(ctx, r.common); err != nil {
		return err
	}
	if err := link(ctx, r.common); err != nil {
		return err
	}
	// Only the ledger knows whether there is a stack behind such a name.
	named := slices.DeleteFunc(slices.Clone(r.Stacks), func(word string) bool { return r.mayHaveLeft(word) })
	if len(named) == 0 && len(r.Stacks) > 0 {
		return nil
	}
	if len(named) > 0 && !r.destroying() && !r.OnlyReads && !r.ByHand {
		named = append(named, r.deployment.AlwaysIncluded(r.Environments)...)
	}
	ids, err := r.graph.Select(graph.Selection{Environments: r.Environments, Stacks: named, Destroy: r.destroying()})
	for _, id := range ids {
		if n := r.byID[id]; !n.Retired || r.OnlyReads || r.mayRetire(id) {
			n.isSelected = true
			n.tracked.Selected = true
		}
	}
	return err
}

// ReadHistory reads the ledger, and adds the stacks that have left the file and are yet to be retired.
// It comes between Prepare and any goal.
func (r *Run) ReadHistory(ctx context.Context) error {
	if r.history == nil {
		return nil
	}
	if err := r.history.Read(ctx); err != nil || r.OnlyReads {
		return err
	}
	revived, err := r.reviveRetired(ctx)
	if err != nil || len(revived) == 0 {
		return err
	}
	return r.startAgainWith(ctx, revived)
}

// involve lists, by id, the selected stacks and those whose state the run reads.
func involve(c *common) (involved []*node) {
	wanted := map[string]bool{}
	for _, n := range c.selected() {
		wanted[n.ID] = true
		for _, taken := range n.Takes() {
			wanted[taken.Stack] = true
		}
	}
	for id := range survivingDependents(c) {
		wanted[id] = true
	}
	namesAbsent := slices.ContainsFunc(c.Stacks, c.mayHaveLeft)
	for _, n := range c.nodes {
		n.isInvolved = wanted[n.ID]
		// The backends of the others lead to the ledger.
		if n.isInvolved || namesAbsent && (n.Environment == "" || c.hasChosen(n.Environment)) {
			involved = append(involved, n)
		}
	}
	slices.SortFunc(involved, func(a, b *node) int { return cmp.Compare(a.ID, b.ID) })
	return involved
}

func folderNameOf(id string) string { return strings.ReplaceAll(id, "/", ".") }

// rootOf is a stack's corner of work_dir.
func (c *common) rootOf(id string) string {
	return filepath.Join(c.workDir, "work", c.deployment.Name, folderNameOf(id))
}

// lock takes the stacks, and then the clones, in one order, so two runs cannot each wait for the other.
func (r *Run) lock(ctx context.Context, involved []*node) error {
	const remedy = "set work_dir to a folder that can be written"
	if err := r.makeWorkDir(ctx); err != nil {
		return fmt.Errorf("making the work folder: %w; %s", err, remedy)
	}
	// Such a run has a work folder of its own.
	if r.OnlyReads {
		return nil
	}
	locks, err := filelock.OpenNames(filepath.Join(r.workDir, "work", ".locks"))
	if err != nil {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	r.held = append(r.held, locks)
	var roots, clones []string
	for _, n := range involved {
		roots = append(roots, strings.TrimPrefix(r.rootOf(n.ID), r.workDir))
		for _, source := range n.Sources {
			if source.Git != nil {
				clones = append(clones, "/git/"+gitsource.Key(*source.Git))
			}
			if source.Module != nil {
				clones = append(clones, "/git/"+modulesource.Key(*source.Module))
			}
		}
	}
	slices.Sort(clones)
	for _, name := range slices.Concat(roots, slices.Compact(clones)) {
		waiting := func() { r.Progress("Waiting for another run in " + r.workDir + name) }
		if err := locks.Own(ctx, name, waiting); err != nil {
			return err
		}
	}
	return nil
}

// makeWorkDir keeps git out of our folders in work_dir, which itself may be the user's.
func (r *Run) makeWorkDir(ctx context.Context) error {
	r.workDir = tree.Resolved(r.deployment.WorkDir)
	dirs := []string{
		filepath.Join(r.workDir, "work"), filepath.Join(r.workDir, "git"), filepath.Join(r.workDir, "providers"),
	}
	r.ours = append(slices.Clone(dirs), tree.Resolved(r.deployment.StateDir))
	if _, err := os.Stat(r.workDir); err != nil || filepath.Base(r.workDir) == ".tfgate" {
		dirs = slices.Insert(dirs, 0, r.workDir)
	}
	for _, dir := range dirs {
		if err := tree.KeepOutOfGit(dir, 0o755, "*\n"); err != nil {
			return err
		}
	}
	if r.deployment.NamesStateDir && !r.dryRun() && !r.OnlyReads {
		checkout.KeepStatesOut(ctx, r.Base.Env, r.deployment.StateDir, "/**/*.tfstate*")
	}
	return nil
}

// ownPaths lists the folders and files that tfgate keeps, and that may lie in the user's tree.
func (c *common) ownPaths() []string { return slices.Concat(c.ours, c.Products) }

// commandLine is the start of a command of ours on this very deployment, to paste.
func (c *common) commandLine(command string) string {
	words := slices.Concat([]string{"tfgate", command}, c.deployment.Invocation)
	if binary := c.Base.Binary; binary != c.deployment.Binary {
		words = append(words, "--binary", binary)
	}
	for i, word := range words {
		words[i] = process.Quote(word)
	}
	return strings.Join(words, " ")
}
