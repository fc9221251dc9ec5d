package bundle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A folder's latest round lies at its top. One for another selection of stacks steps aside for it, into a folder named
// after that selection, where its digest still finds it.
const asideFolder = ".waiting"

// Hold keeps other runs from saving or applying in a round's folder, if that is there.
func (p Place) Hold(ctx context.Context, waiting func()) (release func(), err error) {
	if p.Form == PlanFile {
		return func() {}, nil
	}
	return filelock.OwnPaths(ctx, waiting, p.Path)
}

func (p Place) aside(scope string) Place {
	return Place{filepath.Join(p.Path, asideFolder, digest.Short(digest.OfValues(scope))), Folder}
}

// Top is the folder that the round was saved in.
func (a Approved) Top() string {
	if aside := filepath.Dir(a.place.Path); filepath.Base(aside) == asideFolder {
		return filepath.Dir(aside)
	}
	return a.place.Path
}

func (p Place) findAside(wanted string) (Approved, bool) {
	entries, _ := os.ReadDir(filepath.Join(p.Path, asideFolder)) // most folders have none
	for _, entry := range entries {
		found, err := open(Place{filepath.Join(p.Path, asideFolder, entry.Name()), Folder}, wanted)
		if err == nil {
			return found, true
		}
	}
	return Approved{}, false
}

// names lists the round's files, from its folder. The manifest is the last, since that is what counts.
func (m Manifest) names() (names []string) {
	for id, entry := range m.Stacks {
		digests := map[string]string{planSuffix: entry.Plan, textSuffix: entry.Text, filesSuffix: entry.Files}
		for suffix, saved := range digests {
			if saved != "" && filepath.IsLocal(id) {
				names = append(names, id+suffix)
			}
		}
	}
	return append(names, manifestFile)
}

// Spend removes a round, and nothing else in its folder. Its plans hold secrets, and serve once.
// A project's plan file is the user's to remove.
func (a Approved) Spend() error {
	if a.place.Form == PlanFile {
		return nil
	}
	for _, name := range a.names() {
		if err := tree.Remove(filepath.Join(a.place.Path, name)); err != nil {
			return err
		}
	}
	if a.Top() == a.place.Path {
		return nil
	}
	tree.PruneEmpty(a.place.Path)
	aside := filepath.Dir(a.place.Path)
	if rest, _ := os.ReadDir(aside); len(rest) > 1 {
		return nil
	}
	return os.RemoveAll(aside) // only its .gitignore is left
}

func (a Approved) stepAside() error {
	to := a.place.aside(a.Scope).Path
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	if err := tree.KeepOutOfGit(filepath.Dir(to), 0o700, "*\n"); err != nil {
		return err
	}
	for _, name := range a.names() {
		from := filepath.Join(a.place.Path, name)
		if !tree.Exists(from) {
			continue // its apply says so
		}
		if err := tree.Move(from, filepath.Join(to, name)); err != nil {
			return fmt.Errorf("keeping the round that is there: %w", err)
		}
	}
	return nil
}
