package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// A saved plan is bound to its folder and to the files that its apply can read. The stack binds it to the rest.

const planAgain = "plan and approve again"

// bind follows a plan that is to be saved.
func bind(ctx context.Context, n *node, s session, terms bundle.Terms) (binding bundle.Binding, err error) {
	// init may have fetched a module since the last survey.
	found, err := n.folder.survey(ctx, s.config)
	if err != nil {
		return binding, err
	}
	s.surveyed = found
	set := found.withPlan(n.result.Plan)
	n.result.MayWrite = set.MayWrite()
	n.result.ReadsOutside = len(set.DataSources)+len(set.States) > 0
	files := n.files()
	binding = bundle.Binding{Folder: set.Dir, Position: n.folder.position(), Terms: terms}
	binding.Written, err = writtenByPlan(ctx, n, set)
	if err != nil {
		return binding, err
	}
	products := n.products(set)
	for _, name := range binding.Written {
		products = append(products, tree.From(set.Dir, name))
	}
	binding.Cover, err = coverOf(ctx, n, set, products)
	if err != nil {
		return binding, err
	}
	binding.Cover.NoteArchives(set, binding.Written)
	binding.Configuration, err = rootDigest(ctx, files)
	if err != nil {
		return binding, err
	}
	binding.LockFile, _ = os.ReadFile(filepath.Join(set.Dir, workdir.LockFile)) // absent if it needs no provider
	if n.site == nil {
		binding.Fingerprint, err = filesDigest(ctx, n, found.set)
	}
	return binding, err
}

// writtenByPlan lists the archives that the plan made, and what a data source's program wrote where the apply can read.
func writtenByPlan(ctx context.Context, n *node, set inputs.Set) ([]string, error) {
	planned := n.result.Plan
	names := slices.Clone(n.built)
	for _, path := range planned.Archives() {
		names = append(names, set.Normal(path))
	}
	for _, write := range set.Writes {
		if write.AtPlan && !strings.Contains(write.Path, tfconfig.Unknown) {
			names = append(names, write.Path)
		}
	}
	if set.ProgramsAtPlan {
		cover, err := n.files().Cover(ctx, set, nil)
		if err != nil {
			return nil, err
		}
		for _, name := range cover.Paths() {
			if info, err := os.Stat(tree.From(set.Dir, name)); err == nil && info.ModTime().After(planned.Started) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	isMissing := func(name string) bool { return !tree.IsFile(tree.From(set.Dir, name)) }
	return slices.DeleteFunc(slices.Compact(names), isMissing), nil
}

func rootDigest(ctx context.Context, files inputs.Files) (string, error) {
	sums, err := files.Configuration(ctx, []string{"."})
	return digest.OfValues(sums), err
}

// filesDigest covers every file that a stack is planned from.
func filesDigest(ctx context.Context, n *node, set inputs.Set) (string, error) {
	products := n.products(set)
	configuration, err := n.files().Ignoring(products).Configuration(ctx, set.Modules)
	if err != nil {
		return "", err
	}
	cover, err := coverOf(ctx, n, set, products)
	return digest.OfValues(configuration, cover.Named, cover.Around), err
}

// fingerprintOf covers all that a stack is planned from, but for its state.
func fingerprintOf(ctx context.Context, n *node) (string, error) {
	if n.result.Status() == Skipped && n.result.Note != AppliedEarlier {
		return "", nil // its evidence has said as much
	}
	// The inputs of a deferred stack are not known.
	var known map[string]any
	if n.result.Status() != Deferred {
		known = n.inputs
	}
	config := n.config
	config.Variables = withInputs(config.Variables, known)
	surveyed, err := n.folder.survey(ctx, config)
	if err != nil {
		return "", err
	}
	files, err := filesDigest(ctx, n, surveyed.set)
	if n.tracked == nil {
		return files, err
	}
	return digest.OfValues(files, surveyed.node.Values, envDigest(n.Definition), settingsDigest(n)), err
}

// envDigest covers the stack's env, but for credentials, which rotate.
func envDigest(d *deployment.Definition) string {
	var public []string
	for _, entry := range d.Env {
		if name, value, _ := strings.Cut(entry, "="); !secret.IsCredentialVariable(name) {
			public = append(public, name+"="+secret.WithoutCredentials(value))
		}
	}
	if d.Role != nil {
		public = append(public, fmt.Sprint("role=", d.Role["role_arn"]))
	}
	slices.Sort(public)
	return digest.OfValues(public)
}

// checkCurrent keeps a dry run from reporting on a plan that today's files would not give.
func checkCurrent(ctx context.Context, n *node, entry bundle.Entry) error {
	outdated := fmt.Errorf("%s is out of date: the configuration, or something that it reads, has changed since; "+
		"plan again with state: planned, or give its digest to check it as it is", n.run.Approved.Path())
	wanted := entry.Fingerprint
	switch {
	case n.tracked == nil && n.saved == nil:
		saved, err := n.run.Approved.Plan(n.ID)
		if err == nil && differsFromPlan(n, saved) {
			return outdated
		}
		n.Warnf("tfgate did not save %s, so this dry run cannot tell whether a module or a script has changed since",
			saved.File)
		return err
	case n.tracked == nil:
		wanted = n.saved.Fingerprint
	case Status(entry.Status) == Skipped && wanted == "":
		return nil
	}
	found, err := fingerprintOf(ctx, n)
	if err == nil && found != wanted {
		return outdated
	}
	return err
}

// differsFromPlan compares the root module's files with those in a plan, if that shows them.
func differsFromPlan(n *node, saved bundle.Plan) bool {
	planned := planfile.RootFiles(saved.Content)
	for name, sum := range planned {
		if found, _ := tree.FileDigest(filepath.Join(n.folder.dir(), name)); found != sum {
			return true
		}
	}
	return planned != nil && len(planned) != n.module.Files
}

// likeness is what a folder has in common with the one that a plan was made in.
type likeness struct{ path, position, state, configuration bool }

// isSameProject tells another project from another checkout, which may have another name or a later commit.
func (l likeness) isSameProject() bool {
	agreeing := 0
	for _, agrees := range []bool{l.position, l.state, l.configuration} {
		if agrees {
			agreeing++
		}
	}
	return l.path || agreeing >= 2
}

// checkBinding follows Stack.Load.
func checkBinding(ctx context.Context, n *node, s session, saved bundle.Plan) error {
	address, err := s.Address()
	if err != nil {
		return err
	}
	// The stack has compared the backends, and Terraform compares the lineages. That leaves a first state in the folder.
	isStateBound := n.result.Plan.Stored.Lineage != "" || !filepath.IsAbs(address.Name)
	switch {
	case n.saved == nil && !isStateBound && differsFromPlan(n, saved):
		return fmt.Errorf("%s starts from no state, and was made from other files than those in %s; "+
			"apply it in the folder that it was made in, or %s", saved.File, n.folder.dir(), planAgain)
	case n.saved == nil || n.saved.IsReleased():
		return nil
	}
	binding := n.saved.Binding
	configuration, err := rootDigest(ctx, n.files())
	if err != nil {
		return err
	}
	like := likeness{
		path:     binding.Folder == n.folder.dir(),
		position: binding.Position == n.folder.position(),
		state: isStateBound ||
			binding.Terms.Address == address.Name,
		configuration: binding.Configuration == configuration,
	}
	if n.tracked != nil && !like.position {
		return fmt.Errorf(
			"%s was made in %s, not in %s; %s",
			saved.File,
			binding.Position,
			n.folder.position(),
			planAgain,
		)
	}
	if n.tracked == nil && !like.isSameProject() {
		return fmt.Errorf("%s was made in %s, and %s is another project; apply it there, or %s",
			saved.File, binding.Folder, n.folder.dir(), planAgain)
	}
	return checkCover(ctx, n, binding.Cover)
}

func checkCover(ctx context.Context, n *node, cover inputs.Cover) error {
	// What any plan of the round wrote is put back before that stack's apply.
	var written []string
	for _, other := range n.run.nodes {
		if other.saved == nil {
			continue
		}
		for _, name := range other.saved.Written {
			written = append(written, tree.From(other.folder.home(), name))
		}
	}
	edits, err := n.files().Ignoring(written).Edits(ctx, cover, n.saved.Folder == n.folder.dir())
	if err != nil || len(edits) == 0 {
		return err
	}
	const mostNamed = 10
	var lines []string
	for _, edit := range edits[:min(len(edits), mostNamed)] {
		lines = append(lines, edit.Describe(n.folder.label))
	}
	if len(edits) > mostNamed {
		lines = append(lines, fmt.Sprintf("so have %d more", len(edits)-mostNamed))
	}
	return fmt.Errorf("%s, and the apply can read that; put it back, or %s", strings.Join(lines, "; "), planAgain)
}

// putBack comes right before the apply of a saved plan. A round may take long, so it looks at the scripts once more.
func putBack(ctx context.Context, n *node) error {
	switch {
	case n.saved == nil:
		return nil
	case n.saved.IsReleased():
		return n.site.released.PutBackWritten(n.folder.dir())
	}
	if err := n.saved.PutBackModules(ctx, n.folder.dir()); err != nil {
		return err
	}
	if err := n.saved.PutBackWritten(n.folder.dir()); err != nil {
		return err
	}
	return checkCover(ctx, n, n.saved.Cover.OfScripts())
}

// files digests what the stack sees in its folder.
func (n *node) files() inputs.Files {
	dir := n.folder.dir()
	ours := n.run.ownPaths()
	return inputs.Files{Dir: dir, Cache: &n.run.digests, Ignores: func(path string) bool {
		// A copy and a clone lie in a folder of ours.
		isOurs := func(own string) bool { return tree.Contains(own, path) && !tree.Contains(own, dir) }
		isGenerated := filepath.Dir(path) == dir && workdir.IsClaimed(path)
		return workdir.IsOurs(path) || isGenerated || n.folder.hasLockFileOfOurs(path) ||
			slices.ContainsFunc(ours, isOurs)
	}}
}

// products lists what this stack and the others are known to write, and its own state.
func (n *node) products(set inputs.Set) []string {
	paths := map[string]bool{}
	for _, path := range set.Products() {
		paths[path] = true
	}
	if n.tracked != nil && filepath.IsAbs(n.tracked.Address.Name) {
		paths[n.tracked.Address.Name] = true
		paths[n.tracked.Address.Name+".backup"] = true
	}
	for _, path := range n.run.products {
		paths[path] = true
	}
	for _, name := range n.built {
		paths[tree.From(set.Dir, name)] = true
	}
	return slices.Sorted(maps.Keys(paths))
}
