package workdir

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// Up to 1.1 every stack ran in a copy, at the path that a copy has now. These turn such a folder into today's.

func upgraded(root string, found record) (record, error) {
	switch {
	case found.Version == recordVersion || !tree.Exists(mirrorIn(root)):
		return found, nil
	case found.Version == 0:
		return fromFirstRelease(root)
	}
	for _, name := range found.Generated {
		if err := tree.Remove(filepath.Join(mirrorIn(root), found.Place, name)); err != nil {
			return found, err
		}
	}
	found.Generated = nil
	found.HasRun = true
	return found, removeLinksToNeighbours(mirrorIn(root))
}

// removeLinksToNeighbours removes what a killed or kept run of 1.1 left. Its links have "/./" before their last name.
func removeLinksToNeighbours(mirror string) error {
	return tree.Walk(context.Background(), mirror, func(name string, found fs.DirEntry) error {
		path := filepath.Join(mirror, name)
		if found.Type() == fs.ModeSymlink && strings.HasSuffix(tree.LinkTarget(path), "/./"+found.Name()) {
			return os.Remove(path)
		}
		return nil
	})
}

// fromFirstRelease gathers 1.0's folders, one for each checkout and git ref, in the one that it used last.
func fromFirstRelease(root string) (record, error) {
	mirror := mirrorIn(root)
	list := filepath.Join(root, "placed")
	placed, _ := os.ReadFile(list) // it is there only after a kept or killed run
	for line := range strings.Lines(string(placed)) {
		if err := tree.Remove(filepath.Join(mirror, strings.TrimSuffix(line, "\n"))); err != nil {
			return record{}, err
		}
	}
	places, err := placesWithData(mirror)
	if err != nil || len(places) == 0 {
		return record{}, err
	}
	for _, earlier := range places[1:] {
		if err := gather(root, earlier, places[0]); err != nil {
			return record{}, err
		}
	}
	return record{Place: places[0], HasRun: true}, tree.Remove(list)
}

// placesWithData lists the latest first.
func placesWithData(mirror string) ([]string, error) {
	var places []string
	lastUsed := map[string]time.Time{}
	err := tree.Walk(context.Background(), mirror, func(name string, found fs.DirEntry) error {
		info, err := found.Info()
		if err != nil || found.Name() != DataDir {
			return err
		}
		place := filepath.Join("/", filepath.Dir(name))
		places = append(places, place)
		lastUsed[place] = info.ModTime()
		return fs.SkipDir
	})
	slices.SortFunc(places, func(a, b string) int { return lastUsed[b].Compare(lastUsed[a]) })
	return places, err
}

// gather copies what the latest folder lacks, and moves the earlier one out of the mirror.
func gather(root, earlier, latest string) error {
	from := filepath.Join(mirrorIn(root), earlier)
	if err := os.RemoveAll(filepath.Join(from, DataDir)); err != nil {
		return err
	}
	if tree.Contains(earlier, latest) || tree.Contains(latest, earlier) {
		return nil
	}
	if err := tree.Copy(from, filepath.Join(mirrorIn(root), latest)); err != nil {
		return err
	}
	return tree.Move(from, filepath.Join(root, "kept", earlier))
}
