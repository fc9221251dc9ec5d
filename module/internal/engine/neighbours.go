package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/tfgate/tfgate/module/internal/inputs"
)

// Stacks that run in place meet each other's files: in a folder that they share, and in a local module.

// neighbours holds what a run has learnt of that. The zero value is ready.
type neighbours struct {
	surveyed sync.Once
	// products holds the files that any stack of the file is known to write, whether or not it is selected.
	products []string
	// modules holds a *sync.Mutex for each module's folder.
	modules sync.Map
}

func (b *neighbours) productsOf(c *common) []string {
	b.surveyed.Do(func() {
		for _, outlined := range c.outlines {
			b.products = append(b.products, outlined().Products()...)
		}
	})
	return b.products
}

// coverOf leaves out what another stack writes beside this one, unless this one names it.
func coverOf(ctx context.Context, n *node, set inputs.Set, products []string) (inputs.Cover, error) {
	cover, err := n.files().Cover(ctx, set, products)
	if len(cover.Around) > 0 && len(n.run.nodes) > 1 {
		cover.Overlook(set.Dir, n.run.neighbours.productsOf(n.run))
	}
	return cover, err
}

// inTurn runs an apply while no other uses these modules' folders, as two builds there would mix their files.
func (b *neighbours) inTurn(folders []string, apply func() error) error {
	// In one order, so that no two wait for each other.
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		found, _ := b.modules.LoadOrStore(folder, &sync.Mutex{})
		turn := found.(*sync.Mutex)
		turn.Lock()
		defer turn.Unlock()
	}
	return apply()
}
