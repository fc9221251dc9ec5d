package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

const (
	outputName = "tfgate_ledger"
	// Every ledger starts with this lineage, so that of two first writers the second is refused as stale, like any other.
	lineage  = "7f6a7e00-0000-4000-8000-000000000001"
	attempts = 8
	// A run holds the ledger's lock for one push. So one that has the same holder for this long has lost its run.
	lockPatience = 30 * time.Second
)

// InBackend is a copy in one of Terraform's backends: a state with one output and no resource. So it needs no SDK,
// and takes the stacks' credentials. It costs an init on a new agent, a pull, and a push if it has changed.
type InBackend struct {
	Place state.Place
	Bare  state.Bare

	// last is nil unless it is worth pushing over.
	last *terraform.State
}

// Name is its address.
func (b *InBackend) Name() string { return b.Place.Address.Name }

// Read implements Store. A bucket that a bootstrap stack has yet to make holds no ledger.
func (b *InBackend) Read(ctx context.Context) ([]byte, error) {
	err := b.pull(ctx)
	if terraform.Is(err, terraform.BucketMissing) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf(
			"%w\nLet the stacks' credentials read and write it, or give it a backend of its own",
			err,
		)
	}
	return contentOf(*b.last)
}

func (b *InBackend) pull(ctx context.Context) error {
	pulled, err := b.Bare.Pull(ctx, b.Place)
	if err == nil {
		b.last = &pulled
	}
	return err
}

func contentOf(stored terraform.State) ([]byte, error) {
	if stored.Empty() {
		return nil, nil
	}
	text := gjson.Get(stored.OutputsJSON(), outputName+".value")
	if text.Type != gjson.String || stored.Resources > 0 {
		return nil, errors.New("it is damaged, or is another state; put it back, or give the ledger another address")
	}
	return []byte(text.String()), nil
}

// Update implements Store. Terraform refuses a push over a state that has moved on, and then it reads and tries again.
func (b *InBackend) Update(ctx context.Context, change func([]byte) ([]byte, error)) error {
	holder := ""
	for attempt := 1; ; attempt++ {
		bare := b.Bare
		bare.LockTimeout = 0
		if holder != "" {
			bare.LockTimeout = lockPatience
		}
		refusal := b.push(ctx, bare, change)
		isBusy := terraform.Is(refusal, terraform.Locked) || terraform.Is(refusal, terraform.StaleState)
		if !isBusy || attempt == attempts {
			return refusal
		}
		if holder != "" && holder == terraform.LockHolder(refusal) {
			if err := bare.ForceUnlock(ctx, b.Place, holder); err != nil {
				return errors.Join(refusal, err)
			}
		}
		holder = terraform.LockHolder(refusal)
		time.Sleep(rand.N(time.Duration(attempt) * 100 * time.Millisecond))
	}
}

func (b *InBackend) push(ctx context.Context, bare state.Bare, change func([]byte) ([]byte, error)) error {
	if b.last == nil {
		if err := b.pull(ctx); err != nil {
			return err
		}
	}
	last := *b.last
	b.last = nil // the backend chooses the next serial
	content, err := contentOf(last)
	if err != nil {
		return err
	}
	content, err = change(content)
	if err != nil {
		return err
	}
	return bare.Push(ctx, b.Place, last.Next(lineage, map[string]string{outputName: string(content)}))
}
