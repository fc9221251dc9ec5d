package tracking

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A deployment is its name in one file. These tell two files with one name, and one file with two names.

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
		if len(ours) > 0 && !slices.ContainsFunc(ours, func(name string) bool { return slices.Contains(theirs, name) }) {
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
	sharesFolder := !strings.Contains(entry.Source, "//") &&
		tree.Resolved(filepath.Join(filepath.Dir(path), entry.Source)) == tree.Resolved(filepath.Join(h.deployment.Base, entry.Source))
	s := h.byID[id]
	return twin{path, sharesFolder || s != nil && s.Source != entry.Source}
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

func mentions(path, stack string) bool { return matches(path, deployment.KeyPattern(stack)) }

const nameKey = `(?m)(^|[{,]\s*)["']?name["']?\s*[:=]\s*["']?`

func statesName(path, name string) bool {
	return matches(path, nameKey+regexp.QuoteMeta(name)+`["']?\s*($|[,}#])`)
}

func mayHaveName(path, name string) bool {
	return statesName(path, name) || matches(path, nameKey+`[\w-]*\{\{`)
}

// addFormerNames takes over what this checkout has applied from this file under another name. A name that comes from
// a variable is meant to give several deployments.
func (h *History) addFormerNames(ctx context.Context) {
	d := h.deployment
	h.formerNames = map[string]string{}
	for _, dir := range []string{d.StateDir, h.spare.dir} {
		files, _ := os.ReadDir(dir) // there may be none yet
		for _, file := range files {
			name, isLedger := strings.CutSuffix(file.Name(), ledgerEnding)
			if !isLedger || name == d.Name || !statesName(d.File, d.Name) {
				continue
			}
			other := ledger.Read(ctx, &ledger.Copy{Store: ledger.InFile(filepath.Join(dir, file.Name()))})
			for id, entry := range other.Entries() {
				if h.takesOver(id, entry) && h.wasOurs(id, entry, name) {
					h.entries[id] = entry
					h.formerNames[id] = name
				}
			}
		}
	}
}

// takesOver prefers the deployment's own entry, and then the latest.
func (h *History) takesOver(id string, entry ledger.Entry) bool {
	known := h.entries[id]
	isLater := h.formerNames[id] != "" && entry.Time.After(known.Time)
	return (entry.IsKnown() || entry.Creating) && (isLater || !known.IsKnown() && h.formerNames[id] == "")
}

// isOfUnusedFolder is true for a configuration that is still there, and that no stack has: the file is put to a new use.
func (h *History) isOfUnusedFolder(source string) bool {
	files, _ := fs.Glob(os.DirFS(tree.From(h.deployment.Base, source)), "*.tf") // the pattern is valid
	return len(files) > 0 && !slices.ContainsFunc(h.stacks, func(s *Stack) bool { return s.Source == source })
}

// wasOurs is true for an entry of this file, and for one of the same source whose file is nowhere to be found.
func (h *History) wasOurs(id string, entry ledger.Entry, name string) bool {
	path := h.pathOf(entry.File)
	if entry.File.Path != "" && h.isOurFile(path) {
		return !h.isOfUnusedFolder(entry.Source)
	}
	if s := h.byID[id]; s == nil || s.Source != entry.Source {
		return false
	}
	if entry.File.Path != "" {
		return path != "" && !tree.Exists(path) && !h.deployment.NamesStateDir
	}
	// tfgate 1.1 did not record the file.
	dir := filepath.Dir(h.deployment.File)
	siblings, _ := os.ReadDir(dir) // the file itself has been read from there
	return !h.deployment.NamesStateDir && !slices.ContainsFunc(siblings, func(file fs.DirEntry) bool {
		isData := slices.Contains([]string{".yml", ".yaml", ".json", ".hcl", ".j2"}, filepath.Ext(file.Name()))
		return isData && mayHaveName(filepath.Join(dir, file.Name()), name)
	})
}
