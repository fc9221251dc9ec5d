package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// site is where a stack of a deployment runs: its own folder or, where that cannot be, a copy.
type site struct {
	n       *node
	sources *workdir.Sources
	// root is its corner of work_dir. copy lies there, and is nil until Terraform has to run.
	root   string
	copy   *workdir.Copy
	inCopy bool

	generated generated
	// mayWrite is what the last survey said.
	mayWrite bool
	// released holds the files of a round that an earlier tfgate saved, if the run applies one.
	released *bundle.Released
	// handOver is set if the copy is to be left so that plain Terraform works in it.
	handOver *handOver
}

func newSite(n *node, sources *workdir.Sources) *site {
	s := &site{n: n, sources: sources, root: n.run.rootOf(n.ID)}
	s.inCopy = wantsCopy(n.Definition) || !sources.IsOneFolder() || sources.IsReadOnly() || n.run.OnlyReads
	// A fetched module stays as it came, and no secret is written into the user's tree.
	isModule := func(source deployment.Source) bool { return source.Module != nil }
	s.inCopy = s.inCopy || slices.ContainsFunc(n.Sources, isModule) ||
		len(n.Generate) > 0 && n.Secrets.Holds(n.Generate)
	return s
}

func (s *site) home() string             { return s.sources.Home() }
func (s *site) copyDir() string          { return workdir.CopyDir(s.root, s.sources) }
func (s *site) label(path string) string { return s.sources.Label(path) }

// dataDir lies in the copy, wherever the stack runs. So a change of place keeps its backend and its providers.
func (s *site) dataDir() string { return filepath.Join(s.copyDir(), workdir.DataDir) }

// keptLockFile is the one that runs have made, for a stack whose sources have none.
func (s *site) keptLockFile() string { return filepath.Join(s.copyDir(), workdir.LockFile) }

func (s *site) dir() string {
	if s.inCopy {
		return s.copyDir()
	}
	return s.home()
}

func (s *site) position() string {
	if s.inCopy {
		return "a copy of " + s.n.tracked.Source
	}
	return s.n.tracked.Source
}

func (s *site) hasLockFileOfOurs(path string) bool {
	return filepath.Base(path) == workdir.LockFile && path == s.keptLockFile() && !s.sources.Has(workdir.LockFile)
}

// openCopy gives the stack its data folder, with all that earlier runs have left there.
func (s *site) openCopy() (err error) {
	if s.copy != nil {
		return nil
	}
	for _, former := range s.n.FormerIDs() {
		if s.n.run.byID[former] != nil {
			continue
		}
		if err := workdir.Inherit(s.n.run.rootOf(former), s.root); err != nil {
			return err
		}
	}
	s.copy, err = workdir.Open(s.root, s.sources, s.n.Warn)
	// One that an earlier run made is not the user's word.
	if err == nil && s.n.Settings.LockFile == stack.ReadOnly && !s.sources.Has(workdir.LockFile) {
		return tree.Remove(s.keptLockFile())
	}
	return err
}

// fillCopy gives it the stack's files, and those of these reads that lie around them.
func (s *site) fillCopy(ctx context.Context, reads []inputs.Read) error {
	if err := s.openCopy(); err != nil {
		return err
	}
	s.copy.Reach(reads)
	return s.copy.Fill(ctx)
}

// readableDir has the stack's own files. For one folder that takes no copy.
func (s *site) readableDir(ctx context.Context) (string, error) {
	if s.sources.IsOneFolder() && !s.n.Scripts && s.n.WorkerHooks == nil || !s.inCopy {
		return s.home(), nil
	}
	return s.copyDir(), s.fillCopy(ctx, nil)
}

func (s *site) survey(ctx context.Context, config stack.Config) (surveyed, error) {
	if !s.inCopy {
		found, err := s.surveyIn(ctx, s.home(), config)
		if err != nil {
			return found, err
		}
		s.inCopy, err = mustLeaveHome(ctx, s, found.set)
		if err != nil || !s.inCopy {
			return found, err
		}
	}
	return s.surveyCopy(ctx, config)
}

// surveyCopy brings in what the survey finds around the stack, and looks again, since that may name more.
func (s *site) surveyCopy(ctx context.Context, config stack.Config) (surveyed, error) {
	if err := s.fillCopy(ctx, s.settingsFiles(config)); err != nil {
		return surveyed{}, err
	}
	for {
		found, err := s.surveyIn(ctx, s.copyDir(), config)
		if err != nil {
			return found, err
		}
		reads := found.set.Outside()
		if s.sources.IsClone() && found.set.RunsPrograms {
			reads = append(reads, inputs.Outside([]inputs.Read{{Path: found.node.Root}})...)
		}
		if !s.copy.Reach(reads) {
			return found, nil
		}
		if err := s.copy.Fill(ctx); err != nil {
			return found, err
		}
	}
}

// settingsFiles lists what the backend, the env and the flags may name around the stack.
func (s *site) settingsFiles(config stack.Config) (reads []inputs.Read) {
	texts := slices.Concat(s.n.tracked.RelativeTexts(), config.FlagValues(), s.generated.texts())
	for _, text := range texts {
		if path := filepath.Clean(text); !filepath.IsLocal(path) && tree.IsFile(filepath.Join(s.home(), path)) {
			reads = append(reads, inputs.Read{Path: path})
		}
	}
	return reads
}

func (s *site) surveyIn(ctx context.Context, dir string, config stack.Config) (surveyed, error) {
	config.Dir = dir
	module, err := config.LoadModule(ctx)
	if err != nil {
		return surveyed{}, err
	}
	found := surveyStack(s.n, config, module, s.home())
	s.mayWrite = found.set.MayWrite()
	return found, nil
}

// written lists what runs have written into the copy that the stack runs in.
func (s *site) written() []string {
	if s.copy == nil || !s.inCopy {
		return nil
	}
	return s.copy.Written()
}

func (s *site) close() error {
	switch {
	case s.handOver != nil:
		return s.leaveUsable(context.Background())
	case s.copy != nil:
		return s.copy.Empty()
	}
	return nil
}

// handOver is what plain Terraform needs in the copy.
type handOver struct {
	config stack.Config
	files  map[string][]byte
}

// keepIfWanted keeps a copy if the user asks for that, or must push a stranded state from it.
func (n *node) keepIfWanted(s session) {
	isStranded := tree.IsFile(filepath.Join(n.site.copyDir(), workdir.ErroredState))
	if n.run.KeepWorkdirs && n.isSelected || isStranded {
		n.site.planHandOver(s)
	}
}

func (s *site) planHandOver(open session) {
	variables := open.Variables()
	// With stubs there, a plain `terraform apply` would put them into state.
	if s.n.result.aside == Deferred {
		for _, input := range s.n.Inputs {
			delete(variables, variableOf(input))
		}
	}
	files := maps.Clone(open.turn.Files())
	addJSON(files, tfconfig.VariablesFile, variables)
	s.handOver = &handOver{open.config, files}
	s.n.result.Workdir = s.copyDir()
}

// leaveUsable fills the copy, which has the stack's data folder, with all that we otherwise pass by flags.
func (s *site) leaveUsable(ctx context.Context) error {
	config := s.handOver.config
	if _, err := s.surveyCopy(ctx, config); err != nil {
		return err
	}
	selection := filepath.Join(s.dataDir(), "environment")
	if err := os.WriteFile(selection, []byte(config.Workspace), 0o600); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	turn, err := workdir.Enter(
		ctx,
		s.copyDir(),
		workdir.Needs{Files: s.handOver.files, ForUser: s.n.Generate, Alone: true},
		func() {},
	)
	if err != nil {
		return fmt.Errorf("leaving it for plain Terraform: %w", err)
	}
	return turn.Abandon()
}
