package stack

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// LockFile pins a project's providers.
const LockFile = ".terraform.lock.hcl"

// lockFile is nil if there is none, as where the project needs no provider.
func (c Config) lockFile() []byte {
	content, _ := os.ReadFile(c.path(LockFile))
	return content
}

func (c Config) writeLockFile(content []byte) error {
	return renameio.WriteFile(c.path(LockFile), content, 0o644)
}

// restorePins comes before an init. One in the default workspace has dropped the pins that only the state of ours
// needs, and one in ours would pick those versions anew.
func (d *dataFolder) restorePins(workspace string) error {
	before := d.last.lockFileBefore
	entersOurs := workspace == d.workspace.name && d.last.in != workspace
	if before == nil || !entersOurs || tfconfig.SameLocks(before, d.config.lockFile()) {
		return nil
	}
	return d.config.writeLockFile(before)
}

// takePlannedUpgrade serves the apply of a saved plan. That has made the upgrade, and another may pick newer providers.
func (p *project) takePlannedUpgrade() error {
	planned := p.config.PlannedLockFile
	if planned == nil || !p.flags.upgrades() {
		return nil
	}
	p.endUpgrade()
	if tfconfig.SameLocks(p.config.lockFile(), planned) {
		return nil
	}
	return p.config.writeLockFile(planned)
}

// endUpgrade overrules a flag of the user's too, since the last one counts.
func (p *project) endUpgrade() {
	p.config.Upgrade = false
	if p.flags.upgrades() {
		p.config.ExtraArgs.Init = append(slices.Clone(p.config.ExtraArgs.Init), "-upgrade=false")
	}
}

// adoptProviders gives the folder the lock file that a saved plan was made with. That plan's init may have added to
// the user's, which a new checkout lacks, and our init may have picked newer providers. Where the user has pinned
// others since, it changes nothing, and Terraform refuses the plan.
func (s *Stack) adoptProviders(ctx context.Context, planned []byte) error {
	wanted := tfconfig.LockedVersions(planned)
	if len(wanted) == 0 || tfconfig.SameLocks(s.config.lockFile(), planned) || s.flags.keepsLockFile() {
		return nil
	}
	users := s.config.lockFile()
	if s.data.last.in != "" {
		users = s.data.last.lockFileBefore
	}
	for address, version := range tfconfig.LockedVersions(users) {
		if wanted[address] != "" && wanted[address] != version && !s.flags.upgrades() {
			return nil
		}
	}
	isUnwanted := func(address string) bool { return wanted[address] == "" }
	pinsMore := func() bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(tfconfig.LockedVersions(s.config.lockFile()))), isUnwanted)
	}
	if users != nil && pinsMore() {
		// An init drops those that nothing needs, as the plan's did.
		if err := s.initialiseAgain(ctx); err != nil || pinsMore() {
			return err
		}
	}
	if tfconfig.SameLocks(s.config.lockFile(), planned) {
		return nil
	}
	if err := s.data.own(ctx); err != nil {
		return err
	}
	if err := s.config.writeLockFile(planned); err != nil {
		return err
	}
	s.endUpgrade()
	return s.data.initialise(ctx, s.workspace.forInit())
}
