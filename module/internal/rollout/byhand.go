package rollout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Exec runs a command of Terraform's own in the selected stack, and returns its exit code.
// An input that cannot be read only warns, since that may be what a person came to mend.
func (r *Rollout) Exec(ctx context.Context, args []string) (code int, err error) {
	err = r.schedule(ctx, inputsFirst, func(u *unit) error {
		if !u.selected {
			if _, err := r.pull(ctx, u); err != nil {
				u.Warnf("its outputs cannot be read: %v", err)
			}
			return nil
		}
		if args[0] == "destroy" && u.Keep {
			return errors.New("the file says to keep it")
		}
		inputs, err := r.inputs(u)
		if err != nil {
			u.Warnf("Terraform gets none of its inputs: %v", err)
		}
		return r.open(ctx, u, usage{inputs: inputs}, func(s *stack.Stack) error {
			if err := r.beforeApply(ctx, u); err != nil {
				return err
			}
			before := u.folder.Written()
			code, err = s.Exec(ctx, args)
			for _, path := range u.folder.Written() {
				if !slices.Contains(before, path) {
					u.Progress("Written: " + path)
				}
			}
			// An import may have given the stack its first resources, which the guards must know of.
			if err == nil && r.history.entries[u.ID].Resources == 0 {
				state, unread := u.readState(ctx, s.Connection)
				u.seen = unread == nil && state.Resources > 0
			}
			return err
		})
	})
	for _, u := range r.units {
		if u.selected && u.result.Status() == Skipped {
			return 0, fmt.Errorf("%s %s", u.ID, u.result.Note)
		}
		if u.seen {
			r.record(ctx, nil)
		}
	}
	return code, err
}

// LockProviders writes each selected stack's lock file into its source folder, and lists those that have changed.
func (r *Rollout) LockProviders(ctx context.Context, how stack.Locking) (written []string, err error) {
	type lockFile struct {
		content []byte
		owner   string
	}
	var paths []string
	files, done := map[string]lockFile{}, map[string]bool{}
	for _, u := range r.units {
		if !u.selected || u.result.Status() == Skipped {
			continue
		}
		path, kind := u.lockFilePath(), digest.OfValues(r.sourceOf(u), u.Providers, u.TemplateVariables)
		if path == "" {
			u.Warn("its lock file belongs in its git repository, and is not written")
		}
		if path == "" || done[kind] {
			continue
		}
		var content []byte
		err := r.inFolder(ctx, u, func() (err error) {
			content, err = stack.LockProviders(ctx, u.config, u.Observer, how)
			return err
		})
		switch first, isTaken := files[path]; {
		case err != nil:
			return nil, fmt.Errorf("%s: %s", u.ID, u.folder.InSourceTerms(err.Error()))
		case isTaken && !bytes.Equal(first.content, content):
			return nil, fmt.Errorf("%s and %s need different providers, and share %s; give them the same, or a folder each", first.owner, u.ID, path)
		case !isTaken:
			files[path], paths = lockFile{content, u.ID}, append(paths, path)
		}
		done[kind] = true
	}
	for _, path := range paths {
		before, _ := os.ReadFile(path) // there may be none yet
		if content := files[path].content; content != nil && !bytes.Equal(before, content) {
			if err := renameio.WriteFile(workdir.Resolved(path), content, 0o644); err != nil {
				return written, err
			}
			written = append(written, path)
		}
	}
	return written, nil
}

// lockFilePath is in the local source that has one, or else in the first. It is empty if that would be in a clone.
func (u *unit) lockFilePath() (path string) {
	for _, source := range slices.Backward(u.Sources) {
		if source.Dir == "" {
			continue
		}
		if path = filepath.Join(source.Dir, stack.LockFile); isFile(path) {
			return path
		}
	}
	if u.folder.Placed(stack.LockFile) {
		return ""
	}
	return path
}

// commandLine is the start of a command of ours on this very deployment, to paste.
func (r *Rollout) commandLine(command string) string {
	words := slices.Concat([]string{"tfgate", command}, r.deployment.Invocation)
	if binary := r.request.Base.Binary; binary != r.deployment.Binary {
		words = append(words, "--binary", binary)
	}
	for i, word := range words {
		words[i] = process.Quote(word)
	}
	return strings.Join(words, " ")
}
