package tracking

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/locate"
)

// These keep the ways in which other tools choose a state.

// mayAsk is false where no process may start.
func (s *Stack) mayAsk() bool { return s.config.Releases != nil }

// placeWithState is the backend's place, unless that has no state and one of its alternatives has.
func (s *Stack) placeWithState(ctx context.Context, backend deployment.Backend) (*Place, error) {
	first, err := choosePlace(s.Definition, backend, s.module, s.config.Env)
	if err != nil || first.Kind != local && !s.mayAsk() {
		return first, err
	}
	candidates := s.withAlternatives(first, backend)
	if len(candidates) == 1 {
		return first, nil
	}
	var found []*Place
	for _, p := range candidates {
		reading := p.Place
		reading.Settings = maps.Clone(p.Settings)
		delete(reading.Settings, lockTable)
		there, err := s.bare().Pull(ctx, reading)
		if err != nil {
			return nil, fmt.Errorf("looking for the state in %s: %w", p.Address.Name, err)
		}
		if !there.Empty() {
			found = append(found, p)
		}
	}
	switch {
	case len(found) > 1:
		return nil, fmt.Errorf("%w: there is state in %s and in %s; keep the right one, and move the other away",
			locate.ErrInDoubt, found[0].Address.Name, found[1].Address.Name)
	case len(found) == 1:
		return found[0], nil
	case first.Kind != local:
		s.Warnf("there is no state in %s, nor in %s; a new one goes to the first",
			first.Address.Name, candidates[1].Address.Name)
	}
	return first, nil
}

func (s *Stack) withAlternatives(first *Place, backend deployment.Backend) []*Place {
	candidates := []*Place{first}
	inSource := *s.Definition
	inSource.StandsIn = ""
	for _, other := range append(backend.Alternatives(), backend) {
		p, err := choosePlace(&inSource, other, s.module, s.config.Env)
		if err == nil &&
			!slices.ContainsFunc(candidates, func(known *Place) bool { return known.Address == p.Address }) {
			candidates = append(candidates, p)
		}
	}
	return candidates
}

// RemoteState gives the arguments of a data source that reads the state which another id has in this backend.
func (s *Stack) RemoteState(ctx context.Context, id string) (backend string, config map[string]any, err error) {
	p, err := s.placeWithState(ctx, s.Definition.Backend.For(id))
	if err != nil {
		return "", nil, fmt.Errorf("the remote state %s: %w", id, err)
	}
	config = maps.Clone(p.Settings)
	delete(config, lockTable)
	delete(config, lockFile)
	return p.Kind, config, nil
}
