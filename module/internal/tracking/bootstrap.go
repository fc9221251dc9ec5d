package tracking

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

func (s *Stack) bootstrapState() string {
	return filepath.Join(s.Definition.Backend.LocalDir, "bootstrap.tfstate")
}

func (s *Stack) locateBootstrap(ctx context.Context) error {
	start := &origin{
		Place:   localFile(s.bootstrapState()),
		pending: "starts on local state, and then moves into its backend", dataDir: "bootstrap",
	}
	now, err := s.stateAt(ctx, s.Backend)
	s.lacksBucket = terraform.Is(err, terraform.BucketMissing)
	switch {
	// Any other failure to reach the backend must stop the run: the state may well be there.
	case err != nil && !s.lacksBucket:
		return err
	case !s.lacksBucket && readLocalState(start.Address.Name).Content == nil:
		return nil
	case now.Empty():
		s.origin = start
		return nil
	}
	before, err := s.stateAt(ctx, start.Place)
	if err == nil && !now.Continues(before) {
		err = fmt.Errorf("the backend and %s hold different states of this stack; "+
			"keep the right one, and move the other away", start.Address.Name)
	}
	s.leftover = start
	return err
}

// WaitsForBucket reports whether the stack's backend is one that a bootstrap stack has yet to make.
func (s *Stack) WaitsForBucket() bool {
	return slices.ContainsFunc(s.After, func(id string) bool {
		first := s.history.byID[id]
		return first.lacksBucket && first.Backend.Kind == s.Backend.Kind &&
			sameBucket(first.Backend.Settings, s.Backend.Settings)
	})
}

func sameBucket(one, other map[string]any) bool {
	return one["bucket"] == other["bucket"] && one["storage_account_name"] == other["storage_account_name"]
}

// PreviewWithoutBucket gives a stack that waits for its bucket an empty state in dir, which no run ever writes.
func (s *Stack) PreviewWithoutBucket(dir string) {
	if s.WaitsForBucket() && !s.MayBeElsewhere() {
		s.origin = &origin{Place: localFolder(dir, s.Backend.Workspace)}
		s.isLocated = true
	}
}

func (s *Stack) mayLackBucket() bool {
	return s.Bootstrap || slices.ContainsFunc(s.After, func(id string) bool { return s.history.byID[id].Bootstrap })
}
