package engine

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// links is the edges that no file declares: a stack reads a sibling's state, or a file that a sibling writes.
type links struct {
	// set is what they were found in. It is nil for a stack that has not been surveyed.
	set    *inputs.Set
	states []stateLink
	// writers holds the ids of the stacks whose files it reads.
	writers []string
}

type stateLink struct {
	from string
	// outputs is nil if any may be read.
	outputs []string
	// isExact is false where the address could be worked out only in part.
	isExact bool
}

func (l stateLink) takesAny(outputs []string) bool {
	isTaken := func(name string) bool { return l.outputs == nil || slices.Contains(l.outputs, name) }
	return slices.ContainsFunc(outputs, isTaken)
}

func (l stateLink) isChanging(from Result) bool {
	if !isPending(from) {
		return false
	}
	return from.Plan == nil || from.Plan.Opaque || from.Plan.OnEmptyState() || l.takesAny(from.Plan.ChangedOutputs)
}

// surveyStack finds what a stack reads, in its home or in a copy of that.
func surveyStack(n *node, config stack.Config, module *tfconfig.Module, home string) surveyed {
	base := tree.Resolved(n.run.deployment.Base)
	node := inputs.Node{
		Module: module, DataDir: filepath.Join(module.Dir, workdir.DataDir), Workspace: n.Settings.Workspace,
		Root: rootOf(home, base, config.Env["HOME"]), Hooks: commandsOf(n.Definition),
	}
	for _, pattern := range n.Watch {
		glob := tree.Relative(n.run.deployment.Base, pattern)
		node.Watch = append(node.Watch, inputs.Read{Path: tree.Relative(home, base), Glob: glob})
	}
	var unknown []string
	for _, input := range n.Inputs {
		unknown = append(unknown, variableOf(input))
	}
	return surveyOf(config, node, unknown)
}

// surveySelected fetches the modules of the stacks that are to be planned, since those may read a sibling too.
func surveySelected(ctx context.Context, c *common) error {
	hasNews := false
	err := c.schedule(ctx, unordered, func(n *node) error {
		mayBeSkipped := c.maySkip() && n.tracked.Entry().Evidence != nil
		isKnown := n.links.set != nil || n.isOutlined && !n.module.CallsModules()
		if !n.isSelected || mayBeSkipped && n.isOutlined || isKnown && !n.module.CallsRemoteModules() {
			return nil
		}
		// Its turn meets any failure again, and reports it.
		_ = n.site.hold(ctx, tracking.Target{Config: n.config}, toReachState, func(v *visit) error {
			n.links.set = &v.set
			return nil
		})
		return nil
	})
	for _, n := range c.selected() {
		hasNews = hasNews || n.links.set != nil && (len(n.links.set.States) > 0 || len(n.links.set.Writes) > 0)
	}
	if err != nil || !hasNews {
		return err
	}
	return link(ctx, c)
}

// link adds the edges that the surveys so far give, and refuses two stacks that keep one file.
func link(ctx context.Context, c *common) error {
	owners, err := ownersOfFiles(c)
	if err != nil {
		return err
	}
	var edges []graph.Edge
	for _, n := range c.nodes {
		if n.links.set == nil && n.isOutlined && len(owners) > 0 {
			n.links.set = surveyOutline(n)
		}
		if n.links.set == nil {
			continue
		}
		n.links.states = statesReadBy(n)
		n.links.writers = writersFor(n, owners)
		for _, link := range n.links.states {
			edges = append(edges, graph.Edge{Dependent: n.ID, Needed: link.from})
		}
		for _, id := range n.links.writers {
			edges = append(edges, graph.Edge{Dependent: n.ID, Needed: id})
		}
	}
	for _, edge := range extend(c, edges) {
		dropLink(c.byID[edge.Dependent], edge.Needed)
	}
	return context.Cause(ctx)
}

// extend adds edges to the run's graph, and returns those that would close a cycle.
func extend(c *common, edges []graph.Edge) (refused []graph.Edge) {
	c.graph, refused = c.graph.With(edges)
	c.sortNodes()
	return refused
}

func (c *common) sortNodes() {
	for i, ordered := range c.graph.Nodes() {
		c.nodes[i] = c.byID[ordered.ID]
	}
}

func dropLink(n *node, needed string) {
	isNeeded := func(link stateLink) bool { return link.from == needed }
	i := slices.IndexFunc(n.links.states, isNeeded)
	if i >= 0 && n.links.states[i].isExact && n.isSelected {
		n.Warnf("it reads the state of %s, which comes after it, so it gets the values from before this run", needed)
	}
	n.links.states = slices.DeleteFunc(n.links.states, isNeeded)
	n.links.writers = slices.DeleteFunc(n.links.writers, func(id string) bool { return id == needed })
}

// ownersOfFiles also notes what the stacks write, which is no input of any.
func ownersOfFiles(c *common) (map[string]*node, error) {
	owners := map[string]*node{}
	c.products = nil
	for _, n := range c.nodes {
		if n.links.set == nil || n.isUnconfigured || n.Retired || wantsCopy(n.Definition) {
			continue
		}
		set := n.links.set
		for _, path := range set.Products() {
			if !slices.Contains(set.Owned(), path) && !slices.Contains(c.products, path) {
				c.products = append(c.products, path)
			}
		}
		for _, path := range set.Owned() {
			first := owners[path]
			if first != nil && first != n && (first.isSelected || n.isSelected) && !c.destroying() {
				return nil, n.Node.Errorf(
					"%s and %s would both write %s, and undo each other; give each a file of its own, "+
						"or set copy: true on the stack",
					first.ID,
					n.ID,
					tree.Relative(tree.Resolved(c.deployment.Base), path),
				)
			}
			owners[path] = n
		}
	}
	return owners, nil
}

func writersFor(n *node, owners map[string]*node) (ids []string) {
	own := n.links.set.Owned()
	for _, path := range slices.Sorted(maps.Keys(owners)) {
		if id := owners[path].ID; !slices.Contains(own, path) && !slices.Contains(ids, id) && n.links.set.Takes(path) {
			ids = append(ids, id)
		}
	}
	return ids
}

// statesReadBy finds the siblings whose states a stack reads. Where an address has unknown parts, it takes each that
// fits, is in the same environment or in none, and has an output that is read.
func statesReadBy(n *node) (found []stateLink) {
	for _, state := range n.links.set.States {
		name := addressOf(state, cmp.Or(n.Sources[0].Dir, n.links.set.Dir), n.run.Base.Env.With(n.Env...))
		isExact := !strings.Contains(name, tfconfig.Unknown)
		fits := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(name), tfconfig.Unknown, ".*") + "$")
		for _, other := range n.run.nodes {
			address := other.tracked.Address.Name
			if filepath.IsAbs(address) {
				address = tree.Resolved(address)
			}
			link := stateLink{other.ID, state.Outputs, isExact}
			if other != n && address != "" && fits.MatchString(address) && (isExact || mayMean(n, other, link)) {
				found = append(found, link)
			}
		}
	}
	return found
}

func mayMean(n, other *node, link stateLink) bool {
	isNear := other.Environment == n.Environment || other.Environment == ""
	return isNear && (other.module == nil || link.takesAny(other.module.Outputs))
}

func addressOf(state tfconfig.RemoteState, dir string, env process.Env) string {
	if state.Config == nil || strings.Contains(state.Backend, tfconfig.Unknown) {
		return tfconfig.Unknown
	}
	if state.Backend != terraform.LocalBackend {
		return terraform.AddressOf(state.Backend, state.Config, state.Workspace, env).Name
	}
	config := map[string]any{}
	for key, fallback := range map[string]string{"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"} {
		path, _ := state.Config[key].(string)
		config[key] = path
		if !strings.HasPrefix(path, tfconfig.Unknown) {
			config[key] = tree.Resolved(tree.From(tree.Resolved(dir), cmp.Or(path, fallback)))
		}
	}
	return terraform.AddressOf(state.Backend, config, state.Workspace, nil).Name
}

// statesTaken gives the digest of each output that the stack reads from the state of a selected sibling.
func statesTaken(n *node) map[string]map[string]string {
	taken := map[string]map[string]string{}
	for _, link := range n.links.states {
		from := n.run.byID[link.from]
		if !from.isSelected || from.isUnconfigured {
			continue
		}
		names := link.outputs
		if names == nil {
			names = from.module.Outputs
		}
		if taken[link.from] == nil {
			taken[link.from] = map[string]string{}
		}
		maps.Copy(taken[link.from], outputDigests(from, names))
	}
	return taken
}

func outputDigests(from *node, names []string) map[string]string {
	digests := map[string]string{}
	for _, name := range names {
		digests[name] = digest.OfValues(from.result.Outputs[name].Value)
	}
	return digests
}
