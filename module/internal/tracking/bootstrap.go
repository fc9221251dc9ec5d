package tracking

import (
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/state"
)

func (s *Stack) bootstrapState() string {
	return filepath.Join(s.Definition.Backend.LocalDir, "bootstrap.tfstate")
}

func (s *Stack) bootstrapFormer() *former {
	return &former{Place: elsewhere(state.InFile(s.bootstrapState())), evidence: locate.Bootstrap, id: s.ID}
}

// WaitsForBucket reports whether the stack's backend is one that a bootstrap stack has yet to make.
func (s *Stack) WaitsForBucket() bool {
	return slices.ContainsFunc(s.After, func(id string) bool {
		first := s.history.byID[id]
		return first.facts.LacksBucket && first.Backend.Kind == s.Backend.Kind &&
			sameBucket(first.Backend.Settings, s.Backend.Settings)
	})
}

func sameBucket(one, other map[string]any) bool {
	return one["bucket"] == other["bucket"] && one["storage_account_name"] == other["storage_account_name"]
}

// PreviewWithoutBucket gives a stack that waits for its bucket an empty state in dir, which no run ever writes.
func (s *Stack) PreviewWithoutBucket(dir string) {
	if s.WaitsForBucket() && !s.MayBeElsewhere() {
		s.preview = &Place{Place: state.InFolder(dir, s.Backend.Workspace, nil)}
		s.isLocated = true
	}
}

func (s *Stack) mayLackBucket() bool {
	return s.Bootstrap || slices.ContainsFunc(s.After, func(id string) bool { return s.history.byID[id].Bootstrap })
}
