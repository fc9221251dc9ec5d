package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Exec runs a command of Terraform's own in the selected stack, and returns its exit code.
// An input that cannot be read only warns, since that may be what a person came to mend.
func (r *Run) Exec(ctx context.Context, args []string) (code int, err error) {
	chosen := r.selected()[0]
	if chosen.isUnconfigured {
		return 0, fmt.Errorf("%s %s", chosen.ID, chosen.result.Note)
	}
	err = r.schedule(ctx, inputsFirst, func(n *node) (err error) {
		if n == chosen {
			code, err = execIn(ctx, n, args)
		} else if _, err := n.pull(ctx); err != nil {
			n.Warnf("its outputs cannot be read: %v", err)
		}
		return err
	})
	if chosen.isSeen {
		record(ctx, r.common, noMark)
	}
	return code, err
}

func execIn(ctx context.Context, n *node, args []string) (code int, err error) {
	if args[0] == "destroy" && n.Keep {
		return 0, errors.New("the file says to keep it")
	}
	if err := resolveInputs(n); err != nil {
		n.Warnf("Terraform gets none of its inputs: %v", err)
	}
	if n.Revival != nil && n.Revival.Commit == "" && stack.Evaluates(args[0]) {
		return 0, fmt.Errorf(
			"no commit at hand defines it, and `%s` needs its configuration; put it back in the file",
			args[0],
		)
	}
	err = n.open(ctx, usage{inputs: n.inputs}, func(s session) (err error) {
		if err := s.beforeApply(ctx); err != nil {
			return err
		}
		before, err := s.State(ctx)
		isKnown := err == nil
		if isKnown {
			if err := checkCommand(ctx, n, before, args); err != nil {
				return err
			}
		}
		written := n.site.written()
		code, err = s.Exec(ctx, args)
		for _, path := range n.site.written() {
			if !slices.Contains(written, path) {
				n.Progress("Written: " + path)
			}
		}
		// What a person has imported, removed or pushed is the stack's state from now on.
		if after, unread := s.State(ctx); unread == nil && isKnown && after.Mark() != before.Mark() {
			n.tracked.See(after)
			n.result.Resources = after.Resources
			n.result.Outputs, unread = n.ParseOutputs(after.OutputsJSON())
			n.isSeen = unread == nil
		}
		return err
	})
	return code, err
}

// checkCommand holds an apply to the guards of any other. The commands that mend a state stop only at a closed one.
func checkCommand(ctx context.Context, n *node, state terraform.State, args []string) error {
	switch {
	case args[0] == "apply" || args[0] == "destroy":
		return n.tracked.Check(ctx, state, locate.Plan{Changes: true, Creates: args[0] == "apply"})
	case state.MovedTo != "" && args[0] != "force-unlock":
		return n.tracked.Check(ctx, state, locate.Plan{})
	}
	return nil
}

// Lend leaves a copy of each selected stack in which plain `terraform` works, and tells lent where that is.
// A stack that cannot be initialised only warns, since that may be what a person came to mend.
func (r *Run) Lend(ctx context.Context, lent func(id, dir string)) (Report, error) {
	err := r.schedule(ctx, r.direction, func(n *node) error {
		err := n.readOutputs(ctx)
		if err == nil && n.isSelected {
			_ = resolveInputs(n) // Terraform asks the person for what is missing
			err = n.use(ctx, usage{inputs: n.inputs}, func(s session) error {
				n.site.planHandOver(s)
				return nil
			})
		}
		if err != nil {
			r.Warnf("%s is not initialised: %v", n.ID, err)
		}
		if !n.isSelected {
			return nil
		}
		defer lent(n.ID, n.site.copyDir())
		return n.site.lend(ctx)
	})
	for _, n := range r.nodes {
		if n.site != nil && !r.KeepWorkdirs {
			n.site.handOver = nil
			n.result.Workdir = ""
		}
	}
	return r.report(), err
}

func (s *site) lend(ctx context.Context) error {
	if s.handOver == nil {
		files, err := s.generated.with(s.n.tracked.Current())
		if err != nil {
			return err
		}
		s.handOver = &handOver{s.n.config, files}
	}
	return s.leaveUsable(ctx)
}

// LockProviders writes each selected stack's lock file into its source folder, and lists those that have changed.
func (r *Run) LockProviders(ctx context.Context, how stack.Locking) (written []string, err error) {
	type lockFile struct {
		content []byte
		owner   string
	}
	var paths []string
	files := map[string]lockFile{}
	isDone := map[string]bool{}
	for _, n := range r.selected() {
		path := lockFilePath(n)
		kind := digest.OfValues(n.tracked.Source, n.Providers, n.TemplateVariables)
		if path == "" && !n.isUnconfigured {
			n.Warn("its lock file belongs in its git repository, and is not written")
		}
		if path == "" || n.isUnconfigured || isDone[kind] {
			continue
		}
		isDone[kind] = true
		content, err := chooseProviders(ctx, n, how)
		switch first, isTaken := files[path]; {
		case err != nil:
			return nil, fmt.Errorf("%s: %s", n.ID, n.reword(err.Error()))
		case isTaken && !bytes.Equal(first.content, content):
			return nil, fmt.Errorf(
				"%s and %s need different providers, and share %s; give them the same, or a folder each",
				first.owner,
				n.ID,
				path,
			)
		case !isTaken:
			files[path] = lockFile{content, n.ID}
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		before, _ := os.ReadFile(path) // there may be none yet
		content := files[path].content
		if content == nil || bytes.Equal(before, content) {
			continue
		}
		if err := renameio.WriteFile(tree.Resolved(path), content, 0o644); err != nil {
			return written, err
		}
		written = append(written, path)
	}
	return written, nil
}

// chooseProviders works in a copy, so that nothing is written unless every stack succeeds.
func chooseProviders(ctx context.Context, n *node, how stack.Locking) (content []byte, err error) {
	if !n.site.inCopy {
		// A killed run may have left a claim to the very file that is to be the user's.
		turn, err := workdir.Enter(ctx, n.site.home(), workdir.Needs{Alone: true}, func() {})
		if err != nil {
			return nil, err
		}
		if err := turn.Leave(); err != nil {
			return nil, err
		}
	}
	n.site.inCopy = true
	err = n.site.hold(ctx, tracking.Target{Config: n.config}, toReachState, func(v *visit) (err error) {
		content, err = stack.LockProviders(ctx, v.config, n.Observer, how)
		return err
	})
	return content, err
}

// lockFilePath is in the local source that has one, or else in the first. It is empty if that would be in a clone.
func lockFilePath(n *node) (path string) {
	for _, source := range slices.Backward(n.Sources) {
		if source.Dir == "" {
			continue
		}
		path = filepath.Join(source.Dir, workdir.LockFile)
		if tree.IsFile(path) {
			return path
		}
	}
	if n.site.sources.Has(workdir.LockFile) {
		return ""
	}
	return path
}
