package tracking

import (
	"fmt"
	"maps"

	"github.com/tfgate/tfgate/module/internal/state"
)

// checkAgreement refuses a stack for which the deployment, the block and a backend file name different addresses.
// Whichever won, two deployments of one folder could end up with one state.
func (s *Stack) checkAgreement() error {
	p := s.Backend
	wanted := s.Definition.Backend
	const block = "its backend block"
	if !wanted.IsFallback() && wanted.Type != p.Kind {
		return fmt.Errorf("the deployment gives it a %s backend, and %s is of the type %s; "+
			"remove that block, or set backend: {type: %[3]s} on the stack", wanted.Type, block, p.Kind)
	}
	if wanted.Type == "" || !wanted.IsFallback() {
		given := map[string]any{}
		if key := wanted.KeySetting(p.Kind); key != "" && wanted.NamesPrefix {
			given[key] = wanted.Derived(p.Kind)[key]
		}
		maps.Copy(given, wanted.Config)
		if err := s.checkOverruled("the deployment", given); err != nil {
			return err
		}
	}
	if p.file == "" {
		return nil
	}
	return s.checkOverruled(block, s.module.BackendSettings)
}

// checkOverruled fails if the address would be another, had these settings won.
func (s *Stack) checkOverruled(loser string, settings map[string]any) error {
	p := s.Backend
	if p.Address.Name == "" {
		return nil
	}
	hadWon := maps.Clone(p.Settings)
	winner := "its backend block"
	for key, value := range settings {
		_, isInFile := p.inFile[key]
		_, isInBlock := s.module.BackendSettings[key]
		// An empty text holds the place of a value that is to come from outside.
		if !isInFile && !isInBlock || value == nil || value == "" {
			continue
		}
		hadWon[key] = value
		if isInFile {
			winner = p.file
		}
	}
	other := state.NewPlace(p.Kind, p.Workspace, hadWon, s.config.Env)
	if p.IsLocal() {
		other = state.InFolder(startOfPaths(s.Definition, s.Definition.Backend), p.Workspace, hadWon)
	}
	if other.Is(p.Place) || winner == loser {
		return nil
	}
	return fmt.Errorf(
		"%s puts its state in %s, and %s in %s; keep the address in one of them, and take it out of the other",
		loser,
		other.Address,
		winner,
		p.Address,
	)
}
