package tracking

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// The ledgers of other names in state_dir tell of this file under a former name, and of other files' states.

// otherLedgers gives their entries, with FormerName set, and their histories by name. A name may be there twice, since there is a spare.
func (h *History) otherLedgers(
	ctx context.Context,
) (found []map[string]ledger.Entry, applies map[string][]ledger.Apply) {
	applies = map[string][]ledger.Apply{}
	for _, dir := range []string{h.deployment.StateDir, h.spare.dir} {
		files, _ := os.ReadDir(dir) // there may be none yet
		for _, file := range files {
			name, isLedger := strings.CutSuffix(file.Name(), ledgerEnding)
			if !isLedger || name == h.deployment.Name {
				continue
			}
			other := ledger.Read(ctx, &ledger.Copy{Store: ledger.InFile(filepath.Join(dir, file.Name()))})
			applies[name] = append(applies[name], other.Applies()...)
			entries := other.Entries()
			for id, entry := range entries {
				entry.FormerName = cmp.Or(entry.FormerName, name)
				entries[id] = entry
			}
			found = append(found, entries)
		}
	}
	return found, applies
}

// addOtherNames takes over what this checkout has applied from this file under another name. A name that comes from
// a variable is meant to give several deployments.
func (h *History) addOtherNames(ctx context.Context) {
	h.takenBy = map[string]string{}
	others, applies := h.otherLedgers(ctx)
	mayBeRenamed := len(others) > 0 && statesName(h.deployment.File, h.deployment.Name)
	latest := map[string]ledger.Entry{}
	for _, entries := range others {
		for id, entry := range entries {
			path := h.pathOf(entry.File)
			_, name := deployment.SplitID(id)
			switch {
			case entry.Address == "" || entry.FormerName == h.deployment.Name:
			case mayBeRenamed && h.wasOurs(id, entry):
				if h.isBetterWord(entry, latest[id]) {
					latest[id] = entry
				}
			case entry.Resources > 0 && entry.File.Path != "" && !h.isOurFile(path) && mentions(path, name):
				h.takenBy[entry.Address] = path
			}
		}
	}
	for id, entry := range latest {
		if own := h.ledger.Entry(id); own.Address == "" || own.FormerName != "" && entry.Time.After(own.Time) {
			h.ledger.Set(id, entry)
			h.ledger.Add(slices.DeleteFunc(slices.Clone(applies[entry.FormerName]), func(apply ledger.Apply) bool {
				return apply.Stack != id
			}))
		}
	}
}

// isBetterWord prefers an entry of this very file, and then the later one.
func (h *History) isBetterWord(entry, other ledger.Entry) bool {
	isOurs := h.isOurFile(h.pathOf(entry.File))
	if other.Address != "" && isOurs != h.isOurFile(h.pathOf(other.File)) {
		return isOurs
	}
	return other.Address == "" || entry.Time.After(other.Time)
}

// isOfUnusedFolder is true for a configuration that is still there, and that no stack has: the file is put to a new use.
func (h *History) isOfUnusedFolder(source string) bool {
	files, _ := fs.Glob(os.DirFS(tree.From(h.deployment.Base, source)), "*.tf") // the pattern is valid
	return len(files) > 0 && !slices.ContainsFunc(h.stacks, func(s *Stack) bool { return s.Source == source })
}

// wasOurs is true for an entry of this file, and for one of the same source whose file is nowhere to be found.
func (h *History) wasOurs(id string, entry ledger.Entry) bool {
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
		return isData && mayHaveName(filepath.Join(dir, file.Name()), entry.FormerName)
	})
}
