package tracking

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A deployment is its name in one file. These tell apart two files with one name.

// self is the file that runs, and its checkout, as the ledger is told of them. Git is asked when that is first needed.
type self struct {
	fileOnce, commitOnce sync.Once
	file                 ledger.File
	commit               string
	hasEdits             bool
}

func (h *History) file(ctx context.Context) ledger.File {
	h.self.fileOnce.Do(func() {
		h.self.file.Path = h.Checkout.Within(h.deployment.File)
		h.self.file.Repositories = checkout.NamesOf(h.Checkout.Remotes(context.WithoutCancel(ctx)))
	})
	return h.self.file
}

// commit must first be called before any apply, which may write into the checkout.
func (h *History) commit(ctx context.Context) (id string, hasEdits bool) {
	h.self.commitOnce.Do(func() {
		ctx := context.WithoutCancel(ctx)
		h.self.commit = h.Checkout.Commit(ctx)
		h.self.hasEdits = h.self.commit != "" && h.Checkout.HasEdits(ctx)
	})
	return h.self.commit, h.self.hasEdits
}

// twin is another file that has applied a stack under this deployment's name. The zero value is none.
type twin struct {
	name string
	// isAnother is false for one that may be this very file, in another copy of a tree that git knows nothing of.
	isAnother bool
}

func (h *History) twinOf(ctx context.Context, id string) twin {
	entry := h.entries[id]
	if entry.File.Path == "" || !entry.MayHaveResources() {
		return twin{}
	}
	if theirs := entry.File.Repositories; len(theirs) > 0 {
		ours := h.file(ctx).Repositories
		if len(ours) > 0 &&
			!slices.ContainsFunc(ours, func(name string) bool { return slices.Contains(theirs, name) }) {
			return twin{entry.File.Path + " in the repository " + theirs[0], true}
		}
	}
	path := h.pathOf(entry.File)
	_, name := deployment.SplitID(id)
	// A file that no longer has the stack has handed it over.
	if path == "" || h.isOurFile(path) || !mentions(path, name) || !mayHaveName(path, h.deployment.Name) {
		return twin{}
	}
	if !filepath.IsAbs(entry.File.Path) || filepath.Base(path) != filepath.Base(h.deployment.File) {
		return twin{path, true}
	}
	theirs := filepath.Join(filepath.Dir(path), entry.Source)
	ours := filepath.Join(h.deployment.Base, entry.Source)
	switch s := h.byID[id]; {
	case s != nil && s.Source != entry.Source, tree.IsDir(ours) && tree.Resolved(theirs) == tree.Resolved(ours):
		return twin{path, true}
	case tree.SameContent(path, h.deployment.File) && haveSameConfiguration(theirs, ours):
		return twin{}
	}
	return twin{name: path}
}

func haveSameConfiguration(one, other string) bool {
	names, _ := fs.Glob(os.DirFS(one), "*.tf*") // the pattern is valid
	return !slices.ContainsFunc(names, func(name string) bool {
		return !tree.SameContent(filepath.Join(one, name), filepath.Join(other, name))
	})
}

// pathOf is empty for a file in a checkout, if this run has none.
func (h *History) pathOf(file ledger.File) string {
	if !filepath.IsAbs(file.Path) && h.Checkout.Top == "" {
		return ""
	}
	return tree.From(h.Checkout.Top, file.Path)
}

func (h *History) isOurFile(path string) bool {
	return tree.Resolved(path) == tree.Resolved(h.deployment.File)
}

// The text of a file is searched, since only Ansible can render it.

func matches(path, pattern string) bool {
	content, _ := os.ReadFile(path) // a file that is gone says nothing
	return regexp.MustCompile(pattern).Match(content)
}

func mentions(path, stack string) bool {
	content, _ := os.ReadFile(path) // a file that is gone says nothing
	return deployment.MayDefine(string(content), stack)
}

const nameKey = `(?m)(^|[{,]\s*)["']?name["']?\s*[:=]\s*["']?`

func statesName(path, name string) bool {
	return matches(path, nameKey+regexp.QuoteMeta(name)+`["']?\s*($|[,}#])`)
}

func mayHaveName(path, name string) bool {
	return statesName(path, name) || matches(path, nameKey+`[\w-]*\{\{`)
}
