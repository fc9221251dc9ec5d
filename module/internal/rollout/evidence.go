package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/evidence"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/version"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// A run without only_changed leaves evidence too, unless that would take more than some milliseconds.
const budgetOfPlainRun = 16 << 20

// Providers take where they work from these.
var placeVariable = regexp.MustCompile(
	`^(TF_CLI_ARGS.*|(TFENV|TOFUENV|TENV|ASDF|MISE)_.*VERSION|KUBE_CTX.*|(AWS|GOOGLE|GCLOUD|CLOUDSDK|ARM|AZURE|VAULT|CONSUL|NOMAD|OS)_(.*_)?` +
		`(REGION|ZONE|PROJECT|PROFILE|SUBSCRIPTION|TENANT|ENVIRONMENT|ENDPOINT|ADDR|NAMESPACE|CLOUD)(_.*)?)$`)

// A version manager finds these by walking up.
var versionFiles = []string{".terraform-version", ".opentofu-version", ".tool-versions"}

// gather digests all that the stack's plan depends on. It needs no work folder.
func (r *Rollout) gather(ctx context.Context, u *unit, scope evidence.Scope) (evidence.Evidence, error) {
	found := evidence.Evidence{Scope: scope, Time: time.Now().UTC().Truncate(time.Second)}
	values, err := u.config.Values(u.module)
	if err != nil {
		return found, err
	}
	if program := u.config.ProgramStamp(); program != scope.Program {
		if found.Release, err = u.config.Release(ctx); err != nil {
			return found, err
		}
		found.Program = program
	}
	maps.DeleteFunc(values, func(name string, _ any) bool { _, isInput := u.inputs[name]; return isInput })
	inherited := maps.Clone(r.request.Base.Env)
	maps.DeleteFunc(inherited, func(name, _ string) bool {
		return !placeVariable.MatchString(name) || secret.IsCredentialVariable(name)
	})
	found.Sums = evidence.Sums{
		"a variable": digest.OfValues(values), "an input": u.consumed, "its env": digest.OfValues(u.envDigest(), inherited),
		"its backend": digest.OfValues(r.portable(u.backend.address.Name), u.backend.workspace), "its gate": digest.OfValues(u.config.Gate),
		"a setting": r.settingsDigest(u), "a version": digest.OfValues(version.Number, found.Release, versionFilesAbove(u.sources.Home())),
	}
	if scope.UsesPlace {
		found.Sums["its folder's path"] = digest.OfValues(r.rootOf(u.ID), u.sources.Home(), u.config.Env["HOME"])
	}
	return found, r.addFiles(ctx, u, found)
}

func (r *Rollout) addFiles(ctx context.Context, u *unit, found evidence.Evidence) error {
	files := evidence.Files{Sources: u.sources, Cache: &r.digests, Sums: found.Sums, Budget: budgetOfPlainRun}
	if r.request.OnlyChanged {
		files.Budget = math.MaxInt64
	}
	err := files.AddOwn(ctx)
	for _, read := range found.Reads {
		err = cmp.Or(err, files.AddRead(ctx, read))
	}
	for _, pattern := range slices.Concat(u.Watch, u.Settings.Policies) {
		if within, isWithin := strings.CutPrefix(pattern, r.deployment.Base+"/"); isWithin {
			pattern = filepath.Join(u.sources.Base, within)
		}
		err = cmp.Or(err, files.AddGlob(ctx, pattern))
	}
	return err
}

func (r *Rollout) settingsDigest(u *unit) string {
	settings := []any{u.Settings.Refresh, u.Settings.ExtraArgs, u.Settings.LockFile, u.Settings.Targets, u.Settings.Replace, u.Settings.Upgrade}
	settings = append(settings, u.SkipWithDataSources, r.sourceOf(u), u.Locals, u.AlwaysApply, u.WorkerHooks, u.Overlay)
	for _, name := range slices.Sorted(maps.Keys(u.Providers)) {
		provider := u.Providers[name]
		settings = append(settings, name, provider.Source, provider.Version, secret.Public(provider.Config), secret.Public(provider.Expressions), provider.Aliases)
	}
	for _, path := range slices.Concat(u.Watch, u.Settings.Policies) {
		relative, _ := filepath.Rel(r.deployment.Base, path) // both are absolute
		settings = append(settings, relative)
	}
	return digest.OfValues(settings...)
}

func versionFilesAbove(dir string) (contents []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, name := range versionFiles {
			if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				contents = append(contents, string(content))
			}
		}
	}
	return contents
}

// witness makes a plan, and keeps the evidence for it if that was the same before and after.
func (r *Rollout) witness(ctx context.Context, u *unit, s *stack.Stack, makePlan func() error) error {
	u.evidence = nil
	if len(u.hooks) > 0 || u.AlwaysApply {
		return r.planBetweenHooks(ctx, u, s, makePlan)
	}
	leavesRecord := !r.dryRun() || r.request.RoundDir != ""
	if r.destroying() || r.deployment.Ledger.Off || !leavesRecord && !r.maySkip() {
		return makePlan()
	}
	before, _ := r.survey(ctx, u, s) // an init during the plan may mend what is wrong
	if err := makePlan(); err != nil {
		return err
	}
	after, doubt := r.survey(ctx, u, s)
	outdated, err := u.folder.Outdated(ctx)
	switch {
	case doubt != nil && r.maySkip() && u.result.Reason == "planned: "+noRecord:
		u.result.Reason = "planned: " + firstLine(doubt.Error())
	case doubt == nil && err == nil && !outdated && maps.Equal(before.Sums, after.Sums):
		u.evidence = &before
	}
	return nil
}

// survey fails with the reason why the stack must always be planned, if there is one.
func (r *Rollout) survey(ctx context.Context, u *unit, s *stack.Stack) (evidence.Evidence, error) {
	found := s.Survey(u.module)
	if doubt := cmp.Or(s.SteeringFlag(), r.doubtIn(u, found), u.unpinnedProvider(found)); doubt != "" {
		return evidence.Evidence{}, errors.New(doubt)
	}
	scope := evidence.Scope{UsesPlace: found.UsesPlace}
	u.readsOwnFolder = len(found.UnknownPaths) > 0
	for _, read := range found.Reads {
		// The work folder mirrors the source's absolute path.
		if within, err := filepath.Rel(u.folder.Dir, read.Path); err == nil && strings.HasPrefix(read.Path, workdir.Resolved(r.rootOf(u.ID))+"/") {
			read.Path = within
		}
		isOwn := filepath.IsLocal(read.Path)
		u.readsOwnFolder = u.readsOwnFolder || isOwn
		switch {
		case r.Secrets.Holds([]any{read.Path, read.Glob}):
			return evidence.Evidence{}, errors.New("it reads a path that has a secret in it")
		case strings.HasPrefix(read.Path, ".terraform/modules/"):
		case !isOwn || read.Glob != "" || slices.ContainsFunc(strings.Split(read.Path, "/"), workdir.IsTools):
			scope.Reads = append(scope.Reads, read)
		}
	}
	if u.hasWrittenInputs() {
		return evidence.Evidence{}, errors.New("it may read what a run wrote into its work folder")
	}
	return r.gather(ctx, u, scope)
}

var readByTerraform = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$`)

// hasWrittenInputs is true if the work folder holds something that counts, and that the sources do not have.
func (u *unit) hasWrittenInputs() bool {
	return slices.ContainsFunc(u.folder.Written(), func(path string) bool { return u.readsOwnFolder || readByTerraform.MatchString(path) })
}

func (r *Rollout) doubtIn(u *unit, found tfconfig.Survey) string {
	if len(found.Doubts) > 0 {
		return found.Doubts[0]
	}
	if u.readsRemoteStates {
		found.DataSources = append(found.DataSources, "terraform_remote_state")
	}
	for _, provider := range u.Providers {
		if strings.Contains(fmt.Sprint(provider.Expressions, provider.Aliases), "(") {
			return "a provider's setting calls a function"
		}
	}
	if len(found.DataSources) > 0 && !u.SkipWithDataSources {
		return "it reads a data source, " + found.DataSources[0]
	}
	for _, start := range found.UnknownPaths {
		if !r.isWatched(u, start) {
			return fmt.Sprintf("it reads a path in %s that cannot be worked out, and watch does not cover it", u.sources.Label(start))
		}
	}
	return ""
}

// isWatched takes the user's word where a path may lead anywhere, and otherwise wants a pattern on its way.
func (r *Rollout) isWatched(u *unit, start string) bool {
	if !filepath.IsAbs(start) {
		start = filepath.Join(u.sources.Home(), start)
	}
	isWithin := func(dir, path string) bool { return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/") }
	return slices.ContainsFunc(u.Watch, func(pattern string) bool {
		fixed, _ := doublestar.SplitPattern(pattern + "/")
		fixed = workdir.Resolved(fixed)
		return isWithin(start, fixed) || isWithin(fixed, start) || isWithin(start, u.sources.Home())
	})
}

// unpinnedProvider finds one whose version a new agent could choose anew.
func (u *unit) unpinnedProvider(found tfconfig.Survey) string {
	used, _ := os.ReadFile(filepath.Join(u.folder.Dir, stack.LockFile)) // absent if it needs no provider
	own := u.folder.Original(stack.LockFile)
	exact := found.ExactProviders
	for name, provider := range u.Providers {
		if tfconfig.IsExactVersion(provider.Version) {
			exact = append(exact, tfconfig.ShortProvider(cmp.Or(provider.Source, name)))
		}
	}
	if _, err := os.Stat(filepath.Join(u.folder.Dir, ".terraform", "plugins")); err == nil {
		return "its Terraform has no lock file to pin providers with"
	}
	for _, address := range tfconfig.LockedProviders(used) {
		if name := tfconfig.ShortProvider(address); !slices.Contains(tfconfig.LockedProviders(own), address) && !slices.Contains(exact, name) {
			return fmt.Sprintf("provider %s is not pinned; tfgate lock does that", name)
		}
	}
	return ""
}

// sealEvidence follows a stack's successful real run, while it is still open.
func (u *unit) sealEvidence(ctx context.Context, s *stack.Stack) {
	if u.evidence == nil || u.origin != nil || u.hasWrittenInputs() {
		return
	}
	state := u.stored
	if s.NeedsApply(u.result.Plan) || state.Sealed || u.backend.kind == local {
		var err error
		if state, err = s.State(ctx); err != nil {
			return // it is planned once more
		}
	}
	// Without a state there is nothing to key the record with.
	if state.Mark() != "" {
		u.record = new(u.evidence.Seal(state))
	}
}

// A run without only_changed does not write the ledger merely to say that a record is a little younger.
const youngRecord = time.Hour

func (r *Rollout) recordToKeep(u *unit, last *evidence.Record) *evidence.Record {
	isSame := last != nil && u.record != nil && u.record.Fingerprint == last.Fingerprint
	if isSame && !r.request.OnlyChanged && time.Since(last.Time) < youngRecord {
		return last
	}
	return u.record
}
