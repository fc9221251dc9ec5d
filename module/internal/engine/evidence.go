package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/version"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// A run without only_changed leaves evidence too, unless that would take more than some milliseconds.
const budgetOfPlainRun = 16 << 20

// Providers take where they work from these.
var placeVariable = regexp.MustCompile(`^(TF_CLI_ARGS.*|(TFENV|TOFUENV|TENV|ASDF|MISE)_.*VERSION|KUBE_CTX.*|` +
	`(AWS|GOOGLE|GCLOUD|CLOUDSDK|ARM|AZURE|VAULT|CONSUL|NOMAD|OS)_(.*_)?` +
	`(REGION|ZONE|PROJECT|PROFILE|SUBSCRIPTION|TENANT|ENVIRONMENT|ENDPOINT|ADDR|NAMESPACE|CLOUD)(_.*)?)$`)

// gather digests all that the stack's plan depends on. It needs no survey, and no turn in the folder.
func gather(ctx context.Context, n *node, scope inputs.Scope) (inputs.Evidence, error) {
	found := inputs.Evidence{Scope: scope, Time: time.Now().UTC().Truncate(time.Second)}
	values, err := n.config.Values(n.module)
	if err != nil {
		return found, err
	}
	maps.DeleteFunc(values, func(name string, _ any) bool { _, isInput := n.inputs[name]; return isInput })
	if program := n.config.ProgramStamp(); program != scope.Program {
		found.Program = program
		found.Release, err = n.config.Release(ctx)
		if err != nil {
			return found, err
		}
	}
	found.Sums, err = sumFiles(ctx, n, scope)
	if err != nil {
		return found, err
	}
	inherited := maps.Clone(n.run.Base.Env)
	maps.DeleteFunc(inherited, func(name, _ string) bool {
		return !placeVariable.MatchString(name) || secret.IsCredentialVariable(name)
	})
	maps.Copy(found.Sums, inputs.Sums{
		"a variable":  digest.OfValues(values),
		"an input":    n.consumed,
		"its env":     digest.OfValues(envDigest(n.Definition), inherited),
		"its backend": digest.OfValues(n.run.history.Portable(n.tracked.Address.Name), n.Settings.Workspace),
		"its gate":    digest.OfValues(n.config.Gate),
		"a setting":   settingsDigest(n),
		"a version":   digest.OfValues(version.Number, found.Release, versionFilesAbove(n.site.home())),
	})
	for _, id := range scope.States {
		from := n.run.byID[id]
		if from == nil || !from.isSelected || !slices.Contains(n.run.graph.Node(n.ID).Needs, id) {
			return found, fmt.Errorf("it reads the state of %s, which this run does not", id)
		}
		found.Sums["the state of "+id] = digest.OfValues(outputDigests(from, from.module.Outputs))
	}
	if scope.UsesPlace {
		found.Sums["its folder's path"] = digest.OfValues(n.site.root, n.site.home(), n.config.Env["HOME"])
	}
	return found, nil
}

func sumFiles(ctx context.Context, n *node, scope inputs.Scope) (inputs.Sums, error) {
	files := n.files().Ignoring(scope.Products)
	if !n.run.OnlyChanged {
		files.Budget = budgetOfPlainRun
	}
	reads := append(slices.Clone(scope.Reads), inputs.Read{Path: "."})
	for _, folder := range n.Settings.Policies {
		reads = append(reads, inputs.Read{Path: folder})
	}
	sums, err := files.Sum(ctx, reads)
	return sums.Labelled(n.folder.label), err
}

func settingsDigest(n *node) string {
	s := n.Settings
	settings := []any{s.Refresh, s.ExtraArgs, s.LockFile, s.Targets, s.Replace, s.Upgrade, wantsCopy(n.Definition)}
	settings = append(
		settings,
		n.SkipWithDataSources,
		n.tracked.Source,
		n.Locals,
		n.AlwaysApply,
		n.WorkerHooks,
		n.Overlay,
	)
	if additions := additionsDigest(n.Definition); additions != "" {
		settings = append(settings, additions)
	}
	for _, source := range n.Sources {
		if source.Module != nil {
			settings = append(settings, source.Module.Version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.Providers)) {
		p := n.Providers[name]
		settings = append(settings, name, p.Source, p.Version)
		settings = append(settings, secret.Public(p.Config), secret.Public(p.Expressions), p.Aliases)
	}
	for _, path := range slices.Concat(n.Watch, s.Policies) {
		settings = append(settings, tree.Relative(n.run.deployment.Base, path))
	}
	return digest.OfValues(settings...)
}

func versionFilesAbove(dir string) (contents []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, name := range workdir.VersionFiles {
			if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				contents = append(contents, string(content))
			}
		}
	}
	return contents
}

// withEvidence makes a plan, and keeps the evidence for it if that was the same before and after.
func withEvidence(ctx context.Context, n *node, s session, makePlan func() error) error {
	c := n.run
	n.evidence = nil
	leavesRecord := !c.dryRun() || c.isSaving
	if n.tracked == nil || n.scripts.exist() || n.AlwaysApply || n.destroys() || c.deployment.Ledger.Off ||
		!leavesRecord && !c.maySkip() {
		return makePlan()
	}
	before, _ := evidenceFor(ctx, n, s) // an init during the plan may mend what is wrong
	if err := makePlan(); err != nil {
		return err
	}
	after, doubt := evidenceFor(ctx, n, s)
	switch {
	case doubt != nil && c.maySkip() && n.result.Reason == "planned: "+noRecord:
		n.result.Reason = "planned: " + firstLine(doubt.Error())
	case doubt == nil && maps.Equal(before.Sums, after.Sums):
		n.evidence = &before
	}
	return nil
}

// evidenceFor fails with the reason why the stack must always be planned, if there is one.
func evidenceFor(ctx context.Context, n *node, s session) (inputs.Evidence, error) {
	if doubt := cmp.Or(s.SteeringFlag(), doubtIn(n, s.set), unpinnedProvider(n, s.set)); doubt != "" {
		return inputs.Evidence{}, errors.New(doubt)
	}
	scope := inputs.Scope{Reads: s.set.PlanReads(), UsesPlace: s.set.UsesPlace || s.set.UsesHome}
	for _, path := range n.products(s.set) {
		if name := tree.Relative(s.set.Dir, path); slices.ContainsFunc(scope.Reads, holds(name)) {
			scope.Products = append(scope.Products, name)
		}
	}
	for _, link := range n.links.states {
		scope.States = append(scope.States, link.from)
	}
	for _, read := range scope.Reads {
		if n.Secrets.HoldsDeclared([]any{read.Path, read.Glob}) {
			return inputs.Evidence{}, errors.New("it reads a path that has a secret in it")
		}
	}
	return gather(ctx, n, scope)
}

func holds(name string) func(inputs.Read) bool {
	return func(read inputs.Read) bool {
		return read.Glob == "" && (tree.Contains(read.Path, name) || read.Path == "." && filepath.IsLocal(name))
	}
}

func doubtIn(n *node, set inputs.Set) string {
	if len(set.Doubts) > 0 {
		return set.Doubts[0]
	}
	for _, provider := range n.Providers {
		if strings.Contains(fmt.Sprint(provider.Expressions, provider.Aliases), "(") {
			return "a provider's setting calls a function"
		}
	}
	if n.hasHooksAroundPlan() && !n.SkipWithDataSources {
		return hasPlanHooks
	}
	dataSources := set.DataSources
	exactLinks := slices.DeleteFunc(slices.Clone(n.links.states), func(link stateLink) bool { return !link.isExact })
	if len(exactLinks) < len(set.States) || n.site.generated.files[tfconfig.StatesFile] != nil {
		dataSources = append(slices.Clone(dataSources), tfconfig.RemoteStateType)
	}
	if len(dataSources) > 0 && !n.SkipWithDataSources {
		return "it reads a data source, " + dataSources[0]
	}
	for _, start := range set.Unknown {
		if !isWatched(n, start) {
			return fmt.Sprintf("it reads a path in %s that cannot be worked out, and watch does not cover it",
				n.site.label(start))
		}
	}
	return ""
}

// isWatched takes the user's word where a path may lead anywhere, and otherwise wants a pattern on its way.
func isWatched(n *node, start string) bool {
	start = tree.From(n.site.home(), start)
	return slices.ContainsFunc(n.Watch, func(pattern string) bool {
		fixed, _ := doublestar.SplitPattern(pattern + "/")
		fixed = tree.Resolved(fixed)
		return tree.Contains(start, fixed) || tree.Contains(fixed, start) || tree.Contains(start, n.site.home())
	})
}

// unpinnedProvider finds one whose version a new agent could choose anew.
func unpinnedProvider(n *node, set inputs.Set) string {
	if tree.Exists(filepath.Join(n.site.dataDir(), "plugins")) {
		return "its Terraform has no lock file to pin providers with"
	}
	exact := slices.Clone(set.ExactProviders)
	for name, provider := range n.Providers {
		if tfconfig.IsExactVersion(provider.Version) {
			exact = append(exact, tfconfig.ShortProvider(cmp.Or(provider.Source, name)))
		}
	}
	used, _ := os.ReadFile(filepath.Join(set.Dir, workdir.LockFile)) // absent if it needs no provider
	own := tfconfig.LockedVersions(n.site.sources.Original(workdir.LockFile))
	for _, lock := range tfconfig.ReadLocks(used) {
		if name := tfconfig.ShortProvider(lock.Address); own[lock.Address] == "" && !slices.Contains(exact, name) {
			return fmt.Sprintf("provider %s is not pinned; tfgate lock does that", name)
		}
	}
	return ""
}

// sealEvidence follows a stack's successful real run, while it is still open.
func sealEvidence(ctx context.Context, n *node, s session) {
	if n.evidence == nil || n.tracked.PendingMove() != "" {
		return
	}
	state := n.tracked.Stored
	isOutdated := s.NeedsApply(n.result.Plan) && state.Serial == n.result.Plan.Stored.Serial
	if isOutdated || state.Sealed || n.tracked.Backend.IsLocal() {
		var err error
		state, err = n.stateReader(s.Connection)(ctx)
		if err != nil {
			return // it is planned once more
		}
		n.tracked.See(state)
	}
	// Without a state there is nothing to key the record with.
	if state.Mark() != "" {
		n.record = new(n.evidence.Seal(state))
	}
}

// A run without only_changed does not write the ledger merely to say that a record is a little younger.
const youngRecord = time.Hour

func recordToKeep(n *node) *inputs.Record {
	last := n.tracked.Entry().Evidence
	isSame := last != nil && n.record != nil && n.record.Fingerprint == last.Fingerprint
	if isSame && !n.run.OnlyChanged && time.Since(last.Time) < youngRecord {
		return last
	}
	return n.record
}
