// Package engine runs a graph of stacks. One project is a graph of one node.
//
// One loop (walk.go) gives each stack its turn, and a goal says what a turn is for: to converge, to save a round, or to
// apply one. One approval of every stack's plan would be unsound: a dependent that was planned against old outputs
// applies happily, and keeps the old values. So a stack whose inputs are about to change is deferred. It gets only a
// preview, made with stubs and never saved, and is planned for real in the next round. An unattended run needs no
// rounds, since it plans each stack only after applying those that it needs.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfgate/tfgate/module/internal/awsrole"
	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tracking"
)

// Renderer renders the template of this name for a stack.
type Renderer func(d *deployment.Definition, name, text string) (string, error)

// Substitute takes the place of a stack's plan and apply. Run is given a shell in which plain `terraform` works.
type Substitute struct {
	Name string
	Run  func(ctx context.Context, shell process.Program, progress func(string)) error
}

// Hook is a script that runs before or after a step. shell.Path is the Terraform program.
type Hook func(ctx context.Context, shell process.Program, inputs map[string]any, progress func(string)) error

// Skipping says when a stack that nothing can have touched is not planned.
type Skipping struct {
	OnlyChanged bool
	// MaxAge is how old the last real run may be.
	MaxAge time.Duration
	// ForDrift is set for a run that looks for changes made outside, which only a plan can see.
	ForDrift bool
}

// DefaultMaxAge is that of a run that names none.
const DefaultMaxAge = 24 * time.Hour

// Request says what a run is for.
type Request struct {
	// Base holds what all stacks share: the environment, the binary, the direction, and whether this is a dry run.
	// For a project it is the whole configuration.
	Base                 stack.Config
	Environments, Stacks []string
	KeepWorkdirs         bool
	MaxParallel          int
	Skipping
	// OnlyReads says that no stack will be planned, and that no folder of the user's may be touched.
	OnlyReads bool
	// ByHand says that the one selected stack gets a command of Terraform's own. It may have left the file.
	ByHand bool
	// Approved is the bundle to apply, if there is one.
	Approved bundle.Approved
	// MustBeCurrent refuses it unless today's files would give the same.
	MustBeCurrent bool
	// CoverPreviews lets a round that is saved cover the previews of its deferred stacks.
	CoverPreviews bool
	// PurgeWorkspace deletes a project's workspace after a destroy.
	PurgeWorkspace bool
	// StubbedOutputs names those of a project for which the caller has stubs of its own.
	StubbedOutputs []string
	// Consulted names the environments whose approvers are asked about a global stack, though the run leaves them out.
	Consulted []string
	// MayBeAttended says that the run only shows a plan, for a person who may go on to confirm it.
	MayBeAttended bool
	// Products holds the paths of the run's own bundle and report, which are no stack's inputs.
	Products []string
	// Sequence is the id of the sequence of rounds, if the caller runs one from start to end.
	Sequence string
	// Pending is set where the whole run is a preview, since something else is yet to run before it.
	Pending *stack.Pending
	// Occasion is for the ledger. Its checkout is found from the deployment file, unless it is set.
	Occasion tracking.Occasion

	Render Renderer
	// Finished, if it is set, hears of each stack whose turn is over.
	Finished func(id string, status Status, count, of int)
	// These bring in what other tools keep in a stack's folder.
	FindRules      func(dir string) ([]plan.Rule, error)
	FindHooks      func(d *deployment.Definition, dir string, warn func(string)) (map[string]Hook, error)
	FindSubstitute func(d *deployment.Definition, dir string, destroy bool, warn func(string)) *Substitute
}

func (r Request) destroying() bool { return r.Base.Destroy }
func (r Request) dryRun() bool     { return r.Base.DryRun }
func (r Request) maySkip() bool    { return r.OnlyChanged && !r.ForDrift && !r.destroying() }

// common is what the stacks of one run share.
type common struct {
	Request
	stack.Observer
	// These two are nil for a project.
	deployment *deployment.Deployment
	history    *tracking.History

	graph graph.Graph
	// nodes come in the graph's order.
	nodes []*node
	byID  map[string]*node

	// workDir has no link in it, and ours holds tfgate's folders in it and state_dir.
	workDir string
	ours    []string
	// homes holds the folders that stacks run in, in place, and products what their plans and commands write.
	homes, products []string
	isSaving        bool

	ruleHolders []ruleHolder
	// retired holds the ids that retire names, and that have left the file with nothing left to destroy.
	retired []string

	// passed holds the sensitive values that have gone from one stack to another.
	passed  secret.Set
	digests inputs.Cache
	roles   awsrole.Profiles
	modules moduleCache
	// outlines holds a survey, yet to be made, of each stack that was read before the selection.
	outlines   []func() *inputs.Set
	neighbours neighbours
	// turns is held alone by a stack that reaches into the folders of others.
	turns sync.RWMutex
	// hasApplied is set once any stack may have written files.
	hasApplied atomic.Bool
}

// Run is a graph whose stacks are ready to be planned. It serves one goal. Close it after use.
type Run struct {
	*common
	// Commits holds the commit of each git source.
	Commits map[string]string
	// held is the locks and files that Close gives up.
	held []io.Closer
}

// Close removes our secrets from the copies, unless those are to be kept, and lets other runs have the stacks.
func (r *Run) Close() {
	for _, n := range r.nodes {
		if err := n.close(); err != nil {
			n.Warnf("closing its copy: %v", err)
		}
	}
	for _, held := range r.held {
		_ = held.Close()
	}
	r.nodes = nil
	r.held = nil
}

// Converge runs to the end, unattended. In a dry run it shows one round.
func (r *Run) Converge(ctx context.Context) (Report, error) {
	return r.pursue(ctx, converging{r.common})
}

// Save plans a round, and saves the plans of the ready stacks. After a failure, the bundle holds nothing.
func (r *Run) Save(ctx context.Context, to *bundle.Writer) (Report, error) {
	r.isSaving = true
	report, err := r.pursue(ctx, &saving{common: r.common, to: to, commits: r.Commits})
	report.Digest = to.Digest()
	return report, err
}

// Apply verifies every stack of the approved bundle, and only then applies any. A dry run stops after verifying.
func (r *Run) Apply(ctx context.Context) (Report, error) {
	report, err := r.pursue(ctx, &applying{common: r.common})
	report.Digest = r.Approved.Digest
	return report, err
}

func (c *common) selected() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !n.isSelected })
}

func (c *common) anyIs(status Status) bool {
	return slices.ContainsFunc(c.nodes, func(n *node) bool { return n.result.Status() == status })
}

func (c *common) report() Report {
	if c.deployment == nil {
		return c.nodes[0].projectReport()
	}
	var report Report
	for _, n := range c.selected() {
		n.result.Address = n.tracked.Address.Name
		n.result.Written = n.site.written()
		report.Stacks = append(report.Stacks, n.result)
	}
	for _, id := range c.retired {
		report.Stacks = append(report.Stacks, Result{ID: id, Retired: true})
	}
	report.Stacks = append(report.Stacks, c.orphans()...)
	return report
}

func (r Request) hasChosen(environment string) bool {
	return len(r.Environments) == 0 || slices.Contains(r.Environments, environment)
}

// orphans leaves out those of the environments that the run does not select.
func (c *common) orphans() (results []Result) {
	for _, orphan := range c.history.Orphans() {
		if environment, _ := deployment.SplitID(orphan.ID); !c.hasChosen(environment) &&
			slices.Contains(c.deployment.Environments, environment) {
			continue
		}
		result := Result{ID: orphan.ID, Address: orphan.Address}
		advice := "list it in retire to destroy those, name it in another stack's moved_from, or list it in forget"
		if c.deployment.Retires(orphan.ID) {
			advice = "it is retired by a run that selects it"
		}
		result.SetAside(Orphaned, fmt.Sprintf("is not in the file, and has %d resources; %s", orphan.Resources, advice))
		c.Warnf("%s %s", orphan.ID, result.Note)
		results = append(results, result)
	}
	return results
}

// failure sums up the stacks that failed, and says what was applied all the same.
func (c *common) failure(ctx context.Context) error {
	var failures []error
	var applied []string
	for _, n := range c.nodes {
		switch status := n.result.Status(); {
		case status == Failed && n.ID == bundle.Project:
			return n.result.Err
		case status == Failed:
			failures = append(failures, fmt.Errorf("%s: %w", n.ID, n.result.Err))
		case status == Applied:
			applied = append(applied, n.ID)
		}
	}
	if len(failures) == 0 {
		return context.Cause(ctx)
	}
	if len(applied) > 0 {
		failures = append(failures, fmt.Errorf("these stacks were applied: %s", strings.Join(applied, ", ")))
	}
	return errors.Join(failures...)
}
