package stack

import (
	"context"
	"os"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// LockFile pins a project's providers.
const LockFile = tfconfig.LockFile

// lockFile is nil if there is none, as where the project needs no provider.
func (c Config) lockFile() []byte {
	content, _ := os.ReadFile(c.path(LockFile))
	return content
}

func (c Config) hasLocksOf(content []byte) bool { return tfconfig.SameLocks(c.lockFile(), content) }

// setLockFile leaves one alone that pins the same, with its comments.
func (c Config) setLockFile(content []byte) error {
	if c.hasLocksOf(content) {
		return nil
	}
	return renameio.WriteFile(c.path(LockFile), content, 0o644)
}

// restorePins comes before an init. One in the default workspace has dropped the pins that only the state of ours
// needs, and one in ours would pick those versions anew.
func (d *dataFolder) restorePins(workspace string) error {
	before := d.last.lockFileBefore
	entersOurs := workspace == d.workspace.name && d.last.in != workspace
	if before == nil || !entersOurs {
		return nil
	}
	return d.config.setLockFile(before)
}

// takePlannedUpgrade serves the apply of a saved plan. That has made the upgrade, and another may pick newer providers.
func (p *project) takePlannedUpgrade() error {
	planned := p.config.PlannedLockFile
	if planned == nil || !p.flags.upgrades() {
		return nil
	}
	p.endUpgrade()
	return p.config.setLockFile(planned)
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
	if len(wanted) == 0 || s.config.hasLocksOf(planned) || s.flags.keepsLockFile() {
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
	if users != nil && s.config.pinsMoreThan(wanted) {
		// An init drops those that nothing needs, as the plan's did.
		if err := s.initialiseAgain(ctx); err != nil || s.config.pinsMoreThan(wanted) {
			return err
		}
	}
	if s.config.hasLocksOf(planned) {
		return nil
	}
	if err := s.data.own(ctx); err != nil {
		return err
	}
	if err := s.config.setLockFile(planned); err != nil {
		return err
	}
	s.endUpgrade()
	return s.data.initialise(ctx, s.workspace.forInit())
}

func (c Config) pinsMoreThan(versions map[string]string) bool {
	for _, lock := range tfconfig.ReadLocks(c.lockFile()) {
		if versions[lock.Address] == "" {
			return true
		}
	}
	return false
}
