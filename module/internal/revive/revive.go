// Package revive defines a stack that has left the deployment file, by the commit that last applied it.
package revive

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/gitsource"
	"github.com/tfgate/tfgate/module/internal/jinja"
	"github.com/tfgate/tfgate/module/internal/modulesource"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// ErrNotFound is in the answer where no commit at hand has the stack.
var ErrNotFound = errors.New("no commit at hand defines it")

// The search goes back through this many changes of the file.
const deepestSearch = "200"

// Reviver reads earlier commits. It changes nothing in the checkout.
type Reviver struct {
	Today    *deployment.Deployment
	Checkout checkout.Checkout
	// Clones is the folder in which the run keeps those of its git sources.
	Clones string
	// Render renders the Jinja in the file's text at a commit.
	Render func(commit, text string) (string, error)
}

// Revive gives the stacks that an id or a name meant. Their folders become git sources at that commit.
// entry is the zero one if the ledger knows nothing of them.
func (r Reviver) Revive(ctx context.Context, word string, entry ledger.Entry) ([]*deployment.Definition, error) {
	file := r.Checkout.Within(r.Today.File)
	for commit := range r.candidates(ctx, file, entry) {
		found, err := r.at(ctx, commit, word, entry)
		if err != nil || len(found) > 0 {
			return found, err
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case entry.Address == "":
		return nil, fmt.Errorf("retire names %s, which neither the file nor the ledger has, and %w; "+
			"correct the name, fetch the whole history or, if it is retired already, remove it", word, ErrNotFound)
	case entry.Commit != "" && !entry.Uncommitted:
		return nil, fmt.Errorf("%s cannot be retired: it was last applied at commit %.12s, and %w; "+
			"fetch the whole history, or put the stack back in the file until it is retired", word, entry.Commit, ErrNotFound)
	}
	return nil, fmt.Errorf(
		"%s cannot be retired: %w; put the stack back in the file until it is retired",
		word,
		ErrNotFound,
	)
}

// candidates gives the commit of the last apply, and those just before each change of the file, newest first.
// Edits that were applied before their commit are in the latter.
func (r Reviver) candidates(ctx context.Context, file string, entry ledger.Entry) iter.Seq[string] {
	return func(yield func(string) bool) {
		if entry.Commit != "" && !entry.Uncommitted && !yield(entry.Commit) {
			return
		}
		head := r.Checkout.Commit(ctx)
		if head == "" {
			return
		}
		log, _ := r.Checkout.Ask(
			ctx,
			"log",
			"--format=%P",
			"--max-count="+deepestSearch,
			"--end-of-options",
			head,
			"--",
			file,
		)
		for _, commit := range slices.Concat([]string{head}, strings.Fields(log), strings.Fields(entry.Commit)) {
			if !yield(commit) {
				return
			}
		}
	}
}

// at gives nothing if the commit is not at hand, or its file does not have the stack.
func (r Reviver) at(ctx context.Context, commit, word string, entry ledger.Entry) ([]*deployment.Definition, error) {
	old, isAtHand := r.open(ctx, commit, commit == entry.Commit)
	if !isAtHand {
		return nil, nil
	}
	defer old.close()
	file := r.Checkout.Within(r.Today.File)
	text, err := old.read(ctx, file)
	if err != nil && entry.File.Path != "" {
		text, err = old.read(ctx, entry.File.Path)
	}
	_, name := deployment.SplitID(word)
	if err != nil || !deployment.MayDefine(text, name) {
		return nil, nil //nolint:nilerr // that commit does not have it
	}
	if jinja.Needed(text) {
		text, err = r.Render(commit, text)
		if err != nil {
			return nil, err
		}
	}
	earlier, err := r.Today.Earlier([]byte(text), commit)
	if err != nil {
		return nil, err
	}
	var found []*deployment.Definition
	for _, s := range earlier.Stacks {
		isMeant := s.ID == word || entry.Address == "" && deployment.Means(word, s.ID)
		if isMeant && r.moveInto(ctx, old, s, entry) {
			s.Revival.IsRecent = r.isRecent(ctx, file, s.Name)
			found = append(found, s)
		}
	}
	return found, nil
}

func (r Reviver) isRecent(ctx context.Context, file, name string) bool {
	head := r.Checkout.Commit(ctx)
	return slices.ContainsFunc([]string{head, head + "^"}, func(commit string) bool {
		text, _ := r.Checkout.Ask(ctx, "cat-file", "blob", commit+":"+file) // a commit that is not at hand has nothing
		return deployment.MayDefine(text, name)
	})
}

// moveInto points a stack at the commit's files, and reports whether its folders are there.
func (r Reviver) moveInto(ctx context.Context, old *snapshot, s *deployment.Definition, entry ledger.Entry) bool {
	s.Revival = &deployment.Revival{Commit: old.commit, Sources: slices.Clone(s.Sources)}
	pinned := entry.SourceCommits
	for i, source := range s.Sources {
		switch path := r.Checkout.Within(source.Dir); {
		case source.Git != nil && len(pinned) > 0:
			s.Sources[i].Git = new(*source.Git)
			s.Sources[i].Git.Ref = pinned[0]
			pinned = pinned[1:]
		case source.Module != nil && len(pinned) > 0:
			s.Sources[i].Module = new(modulesource.Pinned(*source.Module, pinned[0]))
			pinned = pinned[1:]
		case source.Dir == "":
		case old.has(ctx, path):
			s.Sources[i] = deployment.Source{Git: new(old.source(path)), Node: source.Node}
		case !tree.IsDir(source.Dir):
			return false
		}
	}
	// One that git does not have, as with secrets, is taken from where it lies.
	for i, file := range s.Settings.VariableFiles {
		isCloned := slices.ContainsFunc(s.Sources, func(source deployment.Source) bool {
			return source.Git != nil && gitsource.Key(*source.Git) == gitsource.Key(old.source("."))
		})
		if path := r.Checkout.Within(file); isCloned && old.has(ctx, path) {
			s.Settings.VariableFiles[i] = filepath.Join(r.Clones, gitsource.Key(old.source(".")), path)
		}
	}
	return true
}
