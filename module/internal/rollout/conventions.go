package rollout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// mayAsk is false where no process may start.
func (r *Rollout) mayAsk() bool { return r.request.Base.Releases != nil }

// followConventions settles the program, the role and the rules that another tool would have used.
func (r *Rollout) followConventions(ctx context.Context, u *unit, config *stack.Config) (err error) {
	if u.ModuleRules {
		config.RulesInModules = r.request.FindRules
	}
	if u.Role != nil {
		if config.Env, err = r.roles.Assume(config.Env, u.Role); err != nil {
			return err
		}
	}
	if u.TerraformVersion == "" || !r.mayAsk() {
		return nil
	}
	installed := filepath.Join(config.Env["HOME"], ".tfenv", "versions", u.TerraformVersion, "terraform")
	if isFile(installed) {
		config.Binary = installed
	}
	release, err := config.Release(ctx)
	if err == nil && release.Version != u.TerraformVersion {
		err = fmt.Errorf("it asks for Terraform %s, and this is %s; install that as %s, or set binary_path", u.TerraformVersion, release.Version, installed)
	}
	return err
}

func (u *unit) variablesFile(dir string) []string {
	if !u.LooksUp(deployment.VariablesFile) {
		return nil
	}
	return workdir.VariablesFile(dir, u.Environment, u.Region)
}

// weighFiles lets the auto-loaded files that outrank the variables win, and warns where a file and the deployment disagree.
func (u *unit) weighFiles(config *stack.Config, ownFiles []string) {
	autoFiles := tfconfig.AutoFiles(config.Dir)
	for _, file := range slices.Concat(autoFiles, ownFiles) {
		values, _ := tfconfig.ReadVariables(filepath.Join(config.Dir, file)) // opening the stack says what is wrong with it
		isOwn := slices.Contains(ownFiles, file)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			switch given, isGiven := config.Variables[name]; {
			case !isGiven:
			case u.VariablesRank != "":
				if file > u.VariablesRank && strings.Contains(file, ".auto.") {
					delete(config.Variables, name)
				}
			case fmt.Sprint(given) == fmt.Sprint(values[name]):
			case isOwn:
				u.Warnf("variable %q has one value in the deployment and another in %s; that file wins", name, file)
			default:
				u.Warnf("variable %q has one value in the deployment and another in %s; the deployment wins", name, file)
			}
		}
	}
}

// placeWithState is the backend's place, unless that has no state and one of its alternatives has.
func (r *Rollout) placeWithState(ctx context.Context, u *unit, backend deployment.Backend) (*place, error) {
	first, err := choosePlace(u.Definition, backend, u.module, u.config.Dir, u.config.Env)
	if err != nil || first.kind != local && !r.mayAsk() {
		return first, err
	}
	candidates, inSource := []*place{first}, *u.Definition
	inSource.StandsIn = ""
	for _, other := range append(backend.Alternatives(), backend) {
		p, err := choosePlace(&inSource, other, u.module, u.config.Dir, u.config.Env)
		if err == nil && !slices.ContainsFunc(candidates, func(known *place) bool { return known.address == p.address }) {
			candidates = append(candidates, p)
		}
	}
	if len(candidates) == 1 {
		return first, nil
	}
	var found []*place
	for _, p := range candidates {
		state, err := r.reader.Read(ctx, u.config, p.withoutTable())
		if err != nil {
			return nil, fmt.Errorf("looking for the state in %s: %w", p.address.Name, err)
		}
		if !state.Empty() {
			found = append(found, p)
		}
	}
	switch {
	case len(found) > 1:
		return nil, inDoubt("there is state in %s and in %s; keep the right one, and move the other away", found[0].address.Name, found[1].address.Name)
	case len(found) == 1:
		return found[0], nil
	case first.kind != local:
		u.Warnf("there is no state in %s, nor in %s; a new one goes to the first", first.address.Name, candidates[1].address.Name)
	}
	return first, nil
}

func (p *place) forReading() stack.StatePlace {
	return stack.StatePlace{Kind: p.kind, Workspace: p.workspace, Settings: p.all}
}

func (p *place) withoutTable() stack.StatePlace {
	reading := p.forReading()
	reading.Settings = maps.Clone(p.all)
	delete(reading.Settings, lockTable)
	return reading
}

const lockTable = "dynamodb_table"

// keepUsableLocks does without the locks on S3 that cannot work here.
func (r *Rollout) keepUsableLocks(ctx context.Context, u *unit) error {
	p := u.backend
	if !u.Backend.OptionalLocks || p.kind != "s3" || !r.mayAsk() {
		return nil
	}
	if release, err := u.config.Release(ctx); err == nil && !release.AtLeast("1.10.0") {
		delete(p.added, "use_lockfile")
		delete(p.all, "use_lockfile")
	}
	table, _ := p.all[lockTable].(string)
	if table == "" {
		return nil
	}
	reason := r.reasonAgainstTable(ctx, u)
	if reason == "" {
		return context.Cause(ctx)
	}
	if p.added[lockTable], p.all[lockTable] = "", ""; p.all["use_lockfile"] == nil {
		u.Warnf("its state is not locked in this run, since the table %s %s", table, reason)
	} else if reason != tableMissing {
		u.Warnf("only a lock file locks its state, since the table %s %s", table, reason)
	}
	return nil
}

const tableMissing = "does not exist"

func (r *Rollout) reasonAgainstTable(ctx context.Context, u *unit) string {
	if r.destroying() && slices.ContainsFunc(u.module.Resources, func(name string) bool { return strings.HasPrefix(name, "aws_dynamodb_table.") }) &&
		u.backend.all["use_lockfile"] == nil {
		return "may be among what it destroys"
	}
	switch err := r.reader.TryLockTable(ctx, u.config, u.backend.forReading()); {
	case terraform.Is(err, terraform.TableMissing), terraform.Is(err, terraform.BucketMissing):
		return tableMissing
	case terraform.Is(err, terraform.TableForbidden):
		return "is closed to these credentials"
	}
	if _, err := r.reader.Read(ctx, u.config, u.backend.forReading()); terraform.Is(err, terraform.DigestStale) {
		return "has the digest of an older state; delete that item, whose LockID ends in -md5, if a tool still uses the table"
	}
	return ""
}

// updateModules makes Terraform download them again, unless an approved round has brought its own.
func (r *Rollout) updateModules(u *unit) error {
	if !u.UpdateModules || !u.selected || r.request.Approved.Digest != "" || !u.module.CallsRemoteModules() {
		return nil
	}
	return os.RemoveAll(filepath.Join(u.folder.Dir, ".terraform", "modules"))
}
