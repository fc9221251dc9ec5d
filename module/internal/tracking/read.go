package tracking

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

func (s *Stack) store() state.Store { return state.Store{Backend: reach{s}} }

func (s *Stack) bare() state.Bare { return s.config.Bare(&s.history.folders, s.home, s.config.Dir) }

var errNoWayThere = errors.New("the ledger lacks a setting that leads there")

// reach is the way to a stack's states: by their settings alone, unless it takes its configuration.
type reach struct{ *Stack }

func (s *Stack) takesConfiguration(at state.Place) bool {
	isEncrypted := s.module.HasEncryption || at.IsLocal() && s.config.MayEncrypt(s.module)
	return isEncrypted || at.IsOnServer() || at.Address.Name == ""
}

// IsReachedBySettings is true for a state in a backend that Read reaches without the stack's folder.
func (s *Stack) IsReachedBySettings() bool {
	at := s.currentPlace().Place
	return !at.IsLocal() && at.Settings != nil && !s.takesConfiguration(at)
}

func (r reach) connect(ctx context.Context, at state.Place, use func(*stack.Connection) error) error {
	p := elsewhere(at)
	if at.Is(r.Backend.Place) {
		p = r.Backend
	}
	return r.Opener.Connect(ctx, r.at(p), use)
}

// Pull implements state.Backend.
func (r reach) Pull(ctx context.Context, at state.Place) (found terraform.State, err error) {
	if at.Settings == nil {
		return found, errNoWayThere
	}
	if !r.takesConfiguration(at) {
		return r.bare().Pull(ctx, at)
	}
	err = r.connect(ctx, at, func(c *stack.Connection) (err error) {
		found, err = c.State(ctx)
		return err
	})
	return found, err
}

// Push implements state.Backend.
func (r reach) Push(ctx context.Context, at state.Place, pushed terraform.State) error {
	if !r.takesConfiguration(at) {
		return r.bare().Push(ctx, at, pushed)
	}
	return r.connect(ctx, at, func(c *stack.Connection) error { return c.PushState(ctx, pushed) })
}

// Read gives the state, wherever it is. That starts no provider, unless it takes the stack's configuration.
func (s *Stack) Read(ctx context.Context) (terraform.State, error) {
	if err := s.Locate(ctx); err != nil {
		return terraform.State{}, err
	}
	found, err := s.store().Read(ctx, s.currentPlace().Place)
	switch {
	// A bucket that is yet to be made holds no state.
	case terraform.Is(err, terraform.BucketMissing) && s.mayLackBucket():
		return found, nil
	case err == nil && found.Sealed:
		return found, fmt.Errorf("the state in %s is encrypted or damaged", s.currentPlace().Address)
	}
	return found, err
}

// RelativeTexts lists what may be a relative path among the backend's settings and the stack's env.
func (s *Stack) RelativeTexts() (texts []string) {
	values := []any{s.Backend.Settings}
	for _, entry := range s.Env {
		_, value, _ := strings.Cut(entry, "=")
		values = append(values, value)
	}
	jsonvalue.MapLeaves(values, func(leaf any) any {
		if text, _ := leaf.(string); text != "" && !filepath.IsAbs(text) {
			texts = append(texts, text)
		}
		return nil
	})
	return texts
}
