package tracking

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// ReadBySettings reads the state with no provider. It does not get there if that takes the stack's own configuration
// or files, or a search.
func (s *Stack) ReadBySettings(ctx context.Context) (state terraform.State, isRead bool, err error) {
	if !s.isReachedBySettings() {
		return state, false, nil
	}
	state, err = s.history.reader.Read(ctx, s.config, s.Backend.forReading())
	// A bucket that is yet to be made holds no state.
	if terraform.Is(err, terraform.BucketMissing) && s.mayLackBucket() {
		err = nil
	}
	return state, !state.Sealed, err
}

func (s *Stack) isReachedBySettings() bool {
	if s.MayBeElsewhere() || s.Bootstrap && readLocalState(s.bootstrapState()).Content != nil {
		return false
	}
	if s.Backend.Kind == local {
		return s.Address.Name != ""
	}
	for _, text := range s.RelativeTexts() {
		if tree.IsFile(filepath.Join(s.home, text)) {
			return false
		}
	}
	return !s.Backend.IsOnServer() && !s.module.BackendIsComputed && !s.module.HasEncryption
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
