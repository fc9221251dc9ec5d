package inputs

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Cover is the files that an approval holds an apply to. The configuration itself is in the plan.
type Cover struct {
	// Reads holds what the stack names. There a new file is a change too.
	Reads []Read `json:"reads,omitempty"`
	Named Sums   `json:"named,omitempty"`
	// Around holds the other files that it may read. New ones may join them, as a report or a log does.
	Folders []string `json:"folders,omitempty"`
	Around  Sums     `json:"around,omitempty"`
	Scripts []string `json:"scripts,omitempty"`
	// Products holds what runs write among these, which does not count.
	Products []string `json:"products,omitempty"`
	// Packed holds the folders that the plan has made archives of, and Built those that the apply builds and then packs.
	// Both often hold files that git ignores, which another checkout lacks.
	Packed []string `json:"packed,omitempty"`
	Built  []string `json:"built,omitempty"`
}

// byProduct spots what lies beside a configuration, and changes in the ordinary course of an approval.
var byProduct = regexp.MustCompile(`\.(log|plan|tfplan|retry|swp)$|^(tfplan|\.DS_Store|\.terraform\.lock\.hcl)$|~$|` +
	`(^|[-_.])((tf)?plan|apply|destroy)([-_.].*)?\.(txt|out|json|md|html)$`)

func isNoProgramsInput(name string) bool {
	return byProduct.MatchString(name) || tfconfig.IsConfiguration(name)
}

// Cover digests what the stack's apply can read or run. products holds the absolute paths of what runs write.
func (f Files) Cover(ctx context.Context, set Set, products []string) (Cover, error) {
	cover := Cover{Scripts: set.Scripts, Reads: slices.Clone(set.Reads), Folders: set.Around}
	for _, path := range set.Scripts {
		cover.Reads = append(cover.Reads, Read{Path: path})
	}
	cover.Reads = tfconfig.SortedReads(cover.Reads)
	for _, path := range products {
		cover.Products = append(cover.Products, tree.Relative(f.Dir, path))
	}
	var err error
	cover.Named, cover.Around, err = f.sumCover(ctx, cover)
	return cover, err
}

func (f Files) sumCover(ctx context.Context, cover Cover) (named, around Sums, err error) {
	f = f.Ignoring(cover.Products)
	named, err = f.Sum(ctx, cover.Reads)
	if err != nil {
		return nil, nil, err
	}
	around, err = f.sumBut(ctx, readsOf(cover.Folders), isNoProgramsInput)
	return named, around, err
}

// Overlook lets the files at these absolute paths change, unless the stack in dir names them.
func (c Cover) Overlook(dir string, paths []string) {
	for _, path := range paths {
		delete(c.Around, tree.Relative(dir, path))
	}
}

// NoteArchives is given the files that the plan has written.
func (c *Cover) NoteArchives(set Set, written []string) {
	for _, archive := range set.archives {
		if slices.Contains(written, archive.Output) {
			c.Packed = append(c.Packed, archive.Dir)
		} else if set.RunsPrograms {
			c.Built = append(c.Built, archive.Dir)
		}
	}
}

// mayLack reports whether the apply does without this file, in the checkout at dir.
func (c Cover) mayLack(dir, name string) bool {
	holdsIt := func(folder string) bool { return tree.Contains(tree.From(dir, folder), tree.From(dir, name)) }
	isUnbuilt := func(folder string) bool { return holdsIt(folder) && !tree.Exists(tree.From(dir, folder)) }
	isPacked := slices.ContainsFunc(c.Packed, holdsIt) || slices.ContainsFunc(c.Built, isUnbuilt)
	return isPacked && !slices.Contains(c.Scripts, name)
}

func readsOf(paths []string) (reads []Read) {
	for _, path := range paths {
		reads = append(reads, Read{Path: path})
	}
	return reads
}

// Ignoring leaves out further files.
func (f Files) Ignoring(paths []string) Files {
	ignored := map[string]bool{}
	for _, path := range paths {
		ignored[tree.From(f.Dir, path)] = true
	}
	ignores := f.Ignores
	f.Ignores = func(path string) bool { return ignored[path] || ignores(path) }
	return f
}

// Edit is a difference between the disk and a cover.
type Edit struct {
	Name string
	// What is the rest of a sentence about it.
	What string
}

// Describe names the file as label does.
func (e Edit) Describe(label func(path string) string) string {
	return fmt.Sprintf("%s %s since the plan", labelOf(e.Name, label), e.What)
}

const gone = "is gone"

// Edits lists what differs now. Another checkout lacks the untracked files of the first, so there a file may be
// missing that the stack does not name.
func (f Files) Edits(ctx context.Context, cover Cover, isSameCheckout bool) ([]Edit, error) {
	named, around, err := f.sumCover(ctx, cover)
	if err != nil {
		return nil, err
	}
	edits := slices.DeleteFunc(differences(cover.Named, named), func(edit Edit) bool {
		return edit.What == gone && !isSameCheckout && cover.mayLack(f.Dir, edit.Name)
	})
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if cover.Named[name] == "" {
			edits = append(edits, Edit{name, "is new"})
		}
	}
	for _, edit := range differences(cover.Around, around) {
		if !slices.Contains(edits, edit) && (edit.What != gone || isSameCheckout) {
			edits = append(edits, edit)
		}
	}
	return slices.DeleteFunc(edits, func(edit Edit) bool { return f.Ignores(tree.From(f.Dir, edit.Name)) }), nil
}

func differences(then, now Sums) (edits []Edit) {
	for _, name := range slices.Sorted(maps.Keys(then)) {
		switch now[name] {
		case then[name]:
		case "":
			edits = append(edits, Edit{name, gone})
		default:
			edits = append(edits, Edit{name, "has changed"})
		}
	}
	return edits
}

// OfScripts is the part of a cover that the earlier applies of a round have no reason to change.
func (c Cover) OfScripts() Cover {
	part := Cover{Named: Sums{}, Products: c.Products}
	for _, path := range c.Scripts {
		if c.Named[path] != "" {
			part.Reads = append(part.Reads, Read{Path: path})
			part.Named[path] = c.Named[path]
		}
	}
	return part
}

// Paths lists the files in the cover.
func (c Cover) Paths() []string {
	names := slices.Concat(slices.Collect(maps.Keys(c.Named)), slices.Collect(maps.Keys(c.Around)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return strings.HasPrefix(name, listPrefix) || strings.HasPrefix(name, linkPrefix)
	})
}

// Configuration digests the files that Terraform reads by itself in these modules' folders.
func (f Files) Configuration(ctx context.Context, modules []string) (Sums, error) {
	var reads []Read
	for _, module := range modules {
		entries, _ := os.ReadDir(tree.From(f.Dir, module)) // Terraform reports a module that is missing
		for _, entry := range entries {
			if !entry.IsDir() && tfconfig.IsConfiguration(entry.Name()) {
				reads = append(reads, Read{Path: filepath.Join(module, entry.Name())})
			}
		}
	}
	return f.Sum(ctx, reads)
}
