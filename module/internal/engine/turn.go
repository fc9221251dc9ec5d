package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// stackTurn is a stack's time in its folder. Plans share the folder unless they write there, and so do applies.
type stackTurn struct {
	*site
	visit
	at    tracking.Target
	why   purpose
	needs workdir.Needs
	// insistsAlone is set once sharing has failed.
	insistsAlone bool
}

// errTurnAgain ends a turn that has found, before it began its work, that it needs more than it took.
var errTurnAgain = errors.New("the folder is needed on other terms")

func (s *site) hold(ctx context.Context, at tracking.Target, why purpose, work func(*visit) error) error {
	if err := s.openCopy(); err != nil {
		return err
	}
	insistsAlone := false
	hasDroppedLockFile := false
	for {
		t := &stackTurn{site: s, at: at, why: why, insistsAlone: insistsAlone}
		err := t.take(ctx, work)
		isOutdated := terraform.Is(err, terraform.LockFileOutdated)
		switch {
		case errors.Is(err, errTurnAgain):
		// Another stack's init may have taken a provider out of the lock file that they share.
		case terraform.Is(err, terraform.InitNeeded) && !t.needs.Alone && !s.inCopy:
			insistsAlone = true
		// A lock file that an earlier run of ours left pins nothing that the user asked for.
		case isOutdated && !hasDroppedLockFile && !s.sources.Has(workdir.LockFile):
			hasDroppedLockFile = true
			if err := tree.Remove(s.keptLockFile()); err != nil {
				return err
			}
		case isOutdated || terraform.Is(err, terraform.LockFileIncomplete):
			return fmt.Errorf("%w\nTo bring the lock file up to date: %s -s %s --upgrade",
				err, s.n.run.commandLine("lock"), s.n.ID)
		default:
			return err
		}
	}
}

func (t *stackTurn) take(ctx context.Context, work func(*visit) error) (err error) {
	t.surveyed, err = t.survey(ctx, t.at.Config)
	if err != nil {
		return err
	}
	if err := t.workOutNeeds(ctx); err != nil {
		return err
	}
	isLone := t.why == toPlan && reachesOthers(t.site, t.set)
	others := t.n.run.turns.RLocker()
	if isLone {
		others = &t.n.run.turns
	}
	others.Lock()
	defer others.Unlock()
	if err := t.enter(ctx); err != nil {
		return err
	}
	err = t.getReady(ctx, isLone)
	if err == nil {
		err = work(&t.visit)
	}
	return errors.Join(err, t.leave())
}

func (t *stackTurn) workOutNeeds(ctx context.Context) error {
	files, err := t.generated.with(t.at)
	if err != nil {
		return err
	}
	t.needs = workdir.Needs{Files: files, ForUser: t.n.Generate}
	if !t.inCopy {
		t.needs.LockFile = t.keptLockFile()
		if err := checkNoSecret(t.n, files); err != nil {
			return err
		}
		t.needs.Borrowed, err = bringWrittenHome(ctx, t.site, t.set)
		if err != nil {
			return err
		}
	}
	writesAtPlan := t.set.WritesAtPlan() || t.set.ProgramsAtPlan || t.at.Backend == "remote" || t.n.hasHooksAroundPlan()
	t.needs.Alone = t.inCopy || t.insistsAlone || !t.n.run.modules.areReady(ctx, t.site, t.surveyed) ||
		t.why == toPlan && (writesAtPlan || seesAny(t.set, t.needs.Names()))
	if saved := t.n.saved; saved != nil && saved.LockFile != nil && !t.sources.Has(workdir.LockFile) {
		// init must find the providers that the plan was made with.
		return os.WriteFile(t.keptLockFile(), saved.LockFile, 0o644)
	}
	return nil
}

func (t *stackTurn) enter(ctx context.Context) (err error) {
	waiting := func() { t.n.Progress("Waiting for its turn in " + t.label(".")) }
	t.turn, err = workdir.Enter(ctx, t.dir(), t.needs, waiting)
	return err
}

func (t *stackTurn) leave() error {
	if t.turn == nil {
		return nil
	}
	err := t.turn.Leave()
	if t.inCopy && t.why == toPlan && !t.at.Config.DryRun {
		return errors.Join(err, t.copy.CarryOutside(t.set.Owned()))
	}
	return err
}

// getReady fetches the modules, which may show that the stack needs more, and completes the configuration.
func (t *stackTurn) getReady(ctx context.Context, isLone bool) (err error) {
	t.config = t.at.Config
	t.config.Dir = t.dir()
	if t.at.Backend == "cloud" && t.at.NeedsBlock {
		t.config.BackendConfig = nil // it is in the block
	}
	if !t.n.run.modules.areReady(ctx, t.site, t.surveyed) {
		if !t.needs.Alone {
			return errTurnAgain
		}
		t.surveyed, err = t.n.run.modules.fetch(ctx, t.site, t.config, t.surveyed)
		if err != nil {
			return err
		}
		if t.config.Dir != t.dir() || !isLone && t.why == toPlan && reachesOthers(t.site, t.set) {
			return errTurnAgain
		}
	}
	if t.inCopy && t.why == toPlan && !t.n.run.OnlyReads {
		if err := t.copy.MarkRun(); err != nil {
			return err
		}
	}
	return t.furnish(ctx)
}

func (t *stackTurn) furnish(ctx context.Context) error {
	furnishing := &t.config.Furnishing
	*furnishing = stack.Furnishing{
		Variables: maps.Clone(t.generated.variables), HasBackend: t.at.NeedsBlock,
		HasModules: len(t.set.Fetched) > 0, StrandedDir: t.copyDir(), AroundApply: t.aroundApply,
	}
	if t.set.RunsTerraform && !t.inCopy {
		furnishing.NestedDir = filepath.Join(t.root, "bin")
	}
	t.beforeApply = t.getReadyToApply
	if t.n.ModuleRules {
		t.config.RulesInModules = func(string) ([]plan.Rule, error) {
			return t.n.run.FindRules(filepath.Join(t.dir(), workdir.DataDir, "modules"))
		}
	}
	if !t.inCopy && stack.HasDefaultState(t.home()) {
		furnishing.AroundInit = func(run func(dir string) error) error { return t.initInCopy(ctx, run) }
	}
	if t.why == toPlan {
		mustHide, err := mustHideFromPlan(t)
		if err != nil {
			return err
		}
		if mustHide {
			furnishing.AroundPlan = func(run func() error) error { return t.turn.Unseen(run) }
		}
	}
	return showModules(t.surveyed, t.config.DataDir)
}

// initInCopy serves a folder with a state of Terraform's default name, which init would offer to move, or would empty.
func (t *stackTurn) initInCopy(ctx context.Context, run func(dir string) error) error {
	if err := t.turn.KeepLockFile(); err != nil {
		return err
	}
	if _, err := t.surveyCopy(ctx, t.at.Config); err != nil {
		return err
	}
	inCopy, err := workdir.Enter(
		ctx,
		t.copyDir(),
		workdir.Needs{Files: t.needs.Files, ForUser: t.needs.ForUser, Alone: true},
		func() {},
	)
	if err != nil {
		return err
	}
	err = run(t.copyDir())
	if err := errors.Join(err, inCopy.Leave()); err != nil {
		return err
	}
	lockFile := filepath.Join(t.home(), workdir.LockFile)
	made, err := os.ReadFile(t.keptLockFile())
	if err != nil || tree.SameContent(t.keptLockFile(), lockFile) {
		return nil //nolint:nilerr // it needs no provider
	}
	return renameio.WriteFile(tree.Resolved(lockFile), made, 0o644)
}

// getReadyToApply takes the folder alone, if the apply may write there or run a program.
func (t *stackTurn) getReadyToApply(ctx context.Context) error {
	t.n.run.hasApplied.Store(true)
	putsBack := t.n.saved != nil && len(t.n.saved.Written) > 0
	if t.needs.Alone || !t.set.MayWrite() && !t.set.ShipsFolder && !t.n.scripts.exist() && !putsBack {
		return nil
	}
	err := t.turn.Leave()
	t.turn = nil
	if err != nil {
		return err
	}
	t.needs.Alone = true
	return t.enter(ctx)
}

// aroundApply takes our files away, which the plan holds already, so that no provisioner finds them.
// But one that runs Terraform needs the backend's block.
func (t *stackTurn) aroundApply(run func() error) error {
	return t.n.run.neighbours.inTurn(t.set.ModulesInUse(), func() error {
		if t.needs.Alone && !t.set.RunsTerraform {
			return t.turn.Unseen(run)
		}
		t.turn.BlockErroredState()
		return run()
	})
}
