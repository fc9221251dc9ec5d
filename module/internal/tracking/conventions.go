package tracking

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// These keep the ways in which other tools choose and lock a state.

const lockTable = "dynamodb_table"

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
		reading := p.forReading()
		reading.Settings = maps.Clone(p.Settings)
		delete(reading.Settings, lockTable)
		state, err := s.history.reader.Read(ctx, s.config, reading)
		if err != nil {
			return nil, fmt.Errorf("looking for the state in %s: %w", p.Address.Name, err)
		}
		if !state.Empty() {
			found = append(found, p)
		}
	}
	switch {
	case len(found) > 1:
		return nil, inDoubt("there is state in %s and in %s; keep the right one, and move the other away",
			found[0].Address.Name, found[1].Address.Name)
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
		if err == nil && !slices.ContainsFunc(candidates, func(known *Place) bool { return known.Address == p.Address }) {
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
	delete(config, "use_lockfile")
	return p.Kind, config, nil
}

// fitToS3 spells a role as this release does, and does without the locks that cannot work here.
func (s *Stack) fitToS3(ctx context.Context) error {
	p := s.Backend
	role, hasRole := p.added["assume_role"].(map[string]any)
	hasOptionalLocks := s.Definition.Backend.OptionalLocks
	if p.Kind != "s3" || !s.mayAsk() || !hasRole && !hasOptionalLocks {
		return nil
	}
	// If there is no Terraform to ask, the run says so when it needs one.
	release, err := s.config.Release(ctx)
	if hasRole && err == nil && !release.AtLeast("1.6.0") {
		flattenRole(p.added, role)
		flattenRole(p.Settings, role)
	}
	if !hasOptionalLocks {
		return nil
	}
	if err == nil && !release.AtLeast("1.10.0") {
		delete(p.added, "use_lockfile")
		delete(p.Settings, "use_lockfile")
	}
	s.dropUselessTable(ctx)
	return context.Cause(ctx)
}

// flattenRole spells a role as the s3 backend did before Terraform 1.6.
func flattenRole(settings, role map[string]any) {
	delete(settings, "assume_role")
	for key, value := range role {
		switch key {
		case "role_arn", "external_id", "session_name":
			settings[key] = value
		case "duration":
			duration, _ := time.ParseDuration(fmt.Sprint(value)) // Terraform refuses a zero
			settings["assume_role_duration_seconds"] = int(duration.Seconds())
		default:
			settings["assume_role_"+key] = value
		}
	}
}

const tableMissing = "does not exist"

func (s *Stack) dropUselessTable(ctx context.Context) {
	p := s.Backend
	table, _ := p.Settings[lockTable].(string)
	if table == "" {
		return
	}
	reason := s.reasonAgainstTable(ctx)
	if reason == "" {
		return
	}
	p.added[lockTable] = ""
	p.Settings[lockTable] = ""
	if p.Settings["use_lockfile"] == nil {
		s.Warnf("its state is not locked in this run, since the table %s %s", table, reason)
	} else if reason != tableMissing {
		s.Warnf("only a lock file locks its state, since the table %s %s", table, reason)
	}
}

func (s *Stack) reasonAgainstTable(ctx context.Context) string {
	isTable := func(name string) bool { return strings.HasPrefix(name, "aws_dynamodb_table.") }
	if s.config.Destroy && slices.ContainsFunc(s.module.Resources, isTable) && s.Backend.Settings["use_lockfile"] == nil {
		return "may be among what it destroys"
	}
	err := s.history.reader.TryLockTable(ctx, s.config, s.Backend.forReading())
	switch {
	case terraform.Is(err, terraform.TableMissing), terraform.Is(err, terraform.BucketMissing):
		return tableMissing
	case terraform.Is(err, terraform.TableForbidden):
		return "is closed to these credentials"
	}
	_, err = s.history.reader.Read(ctx, s.config, s.Backend.forReading())
	if terraform.Is(err, terraform.DigestStale) {
		return "has the digest of an older state; delete that item, whose LockID ends in -md5, if a tool still uses the table"
	}
	return ""
}
