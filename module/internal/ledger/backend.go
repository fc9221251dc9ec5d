package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

const (
	outputName = "tfgate_ledger"
	// Every ledger starts with this lineage, so that of two first writers the second is refused as stale, like any other.
	lineage      = "7f6a7e00-0000-4000-8000-000000000001"
	attempts     = 8
	lockPatience = time.Minute
)

// InBackend is a copy in one of Terraform's backends: a state with one output and no resource. So it needs no SDK,
// and takes the stacks' credentials. It costs an init on a new agent, a pull, and a push if it has changed.
type InBackend struct {
	Type, Address string
	// Config has a folder of its own, and the backend's settings.
	Config   stack.Config
	Observer stack.Observer

	// state is the last that was read.
	state terraform.State
}

// Name is its address.
func (b *InBackend) Name() string { return b.Address }

func (b *InBackend) with(ctx context.Context, use func(*stack.Connection) error) error {
	if err := os.MkdirAll(b.Config.Dir, 0o700); err != nil {
		return err
	}
	block := fmt.Sprintf("terraform {\n  backend %q {}\n}\n", b.Type)
	if err := renameio.WriteFile(filepath.Join(b.Config.Dir, "main.tf"), []byte(block), 0o600); err != nil {
		return err
	}
	config := b.Config
	// A stack's own flags could point the ledger at the stack's state.
	config.Env = config.Env.Without("TF_CLI_ARGS", "TF_VAR_", "TF_DATA_DIR", "TF_ENCRYPTION")
	config.Workspace, config.Label, config.Reconfigure = terraform.DefaultWorkspace, "the ledger", true
	config.LockTimeout.Duration = lockPatience
	// Its warnings would repeat those of the stacks.
	observer := stack.Observer{Secrets: b.Observer.Secrets, Progress: b.Observer.Progress, Warn: func(string) {}}
	s, err := stack.Open(ctx, config, observer)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s.Connection)
}

// Read implements Store. A bucket that a bootstrap stack has yet to make holds no ledger.
func (b *InBackend) Read(ctx context.Context) ([]byte, error) {
	err := b.with(ctx, func(c *stack.Connection) (err error) {
		b.state, err = c.State(ctx)
		return err
	})
	if err != nil && !terraform.Is(err, terraform.BucketMissing) {
		return nil, err
	}
	return b.content()
}

func (b *InBackend) content() ([]byte, error) {
	if b.state.Empty() {
		return nil, nil
	}
	outputs, err := b.Observer.ParseOutputs(b.state.OutputsJSON())
	text, isText := outputs[outputName].Value.(string)
	if err != nil || !isText || b.state.Resources > 0 {
		return nil, fmt.Errorf("it is damaged, or is another state; %w", errUnreadable)
	}
	return []byte(text), nil
}

// Update implements Store. Terraform refuses a push over a state that has moved on, and then it reads and tries again.
func (b *InBackend) Update(ctx context.Context, change func([]byte) ([]byte, error)) error {
	return b.with(ctx, func(c *stack.Connection) error {
		for attempt := 1; ; attempt++ {
			content, err := b.content()
			if err == nil {
				content, err = change(content)
			}
			if err != nil {
				return err
			}
			started := time.Now()
			refusal := c.PushState(ctx, b.state.Next(lineage, map[string]string{outputName: string(content)}))
			// Terraform gives up at once if the holder lets go before it can be named.
			locked := terraform.Is(refusal, terraform.Locked)
			if locked && time.Since(started) >= lockPatience {
				return fmt.Errorf("%w\nFor the ledger, run force-unlock in %s", refusal, b.Config.Dir)
			}
			if !locked && !terraform.Is(refusal, terraform.StaleState) || attempt == attempts {
				return refusal
			}
			time.Sleep(rand.N(time.Duration(attempt) * 100 * time.Millisecond))
			if b.state, err = c.State(ctx); err != nil {
				return errors.Join(refusal, err)
			}
		}
	})
}
