package tracking

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

const (
	lockFile  = terraform.LockFileSetting
	lockTable = terraform.LockTableSetting
)

// fitToS3 spells a role as this release does, and gives the state the lock that can work here.
func (s *Stack) fitToS3(ctx context.Context) error {
	p := s.Backend
	if p.Kind != "s3" || !s.mayAsk() {
		return nil
	}
	if role, hasRole := p.added["assume_role"].(map[string]any); hasRole && !s.isAtLeast(ctx, "1.6.0") {
		flattenRole(p.added, role)
		flattenRole(p.Settings, role)
	}
	if err := s.chooseLock(ctx); err != nil {
		return err
	}
	if s.Definition.Backend.OptionalLocks {
		s.dropUselessTable(ctx)
	}
	return context.Cause(ctx)
}

// isAtLeast takes that for granted if there is no Terraform to ask. The run says so when it needs one.
func (s *Stack) isAtLeast(ctx context.Context, version string) bool {
	release, err := s.config.Release(ctx)
	return err != nil || release.AtLeast(version)
}

// chooseLock locks each state whose key the deployment gives. A block with a key of its own is left as it is.
func (s *Stack) chooseLock(ctx context.Context) error {
	p := s.Backend
	wanted := s.Definition.Backend
	_, isKeyInFile := p.inFile["key"]
	isOurs := s.module.Backend == "" || p.added["key"] != nil && !isKeyInFile
	saysNothing := p.Settings[lockFile] == nil && p.Settings[lockTable] == nil
	if !isOurs && p.added[lockFile] == nil || p.Settings[lockFile] == nil && !saysNothing {
		return nil
	}
	hasLockFiles := s.fitLockFile(ctx, p.Settings)
	switch {
	case !hasLockFiles && saysNothing && !wanted.OptionalLocks && !s.history.OnlyReads:
		return errors.New("nothing would lock its state, since a lock file takes Terraform or OpenTofu 1.10; " +
			"upgrade, set dynamodb_table in the backend's config, or set use_lockfile: false there to do without a lock")
	case !hasLockFiles && (wanted.OptionalLocks || p.Settings[lockFile] == nil):
		delete(p.added, lockFile)
		delete(p.Settings, lockFile)
	case saysNothing:
		p.added[lockFile] = true
		p.hasDefaultLock = true
	}
	return nil
}

// fitLockFile turns the lock file on, unless the settings have a word on locks. An older release has none, and
// refuses even to be told to do without.
func (s *Stack) fitLockFile(ctx context.Context, settings map[string]any) (hasLockFiles bool) {
	hasLockFiles = s.isAtLeast(ctx, "1.10.0")
	switch {
	case hasLockFiles && settings[lockFile] == nil && settings[lockTable] == nil:
		settings[lockFile] = true
	case !hasLockFiles && fmt.Sprint(settings[lockFile]) == "false":
		delete(settings, lockFile)
	}
	return hasLockFiles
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
	if p.Settings[lockFile] == nil {
		s.Warnf("its state is not locked in this run, since the table %s %s", table, reason)
	} else if reason != tableMissing {
		s.Warnf("only a lock file locks its state, since the table %s %s", table, reason)
	}
}

func (s *Stack) reasonAgainstTable(ctx context.Context) string {
	isTable := func(name string) bool { return strings.HasPrefix(name, "aws_dynamodb_table.") }
	if s.config.Destroy && slices.ContainsFunc(s.module.Resources, isTable) && s.Backend.Settings[lockFile] == nil {
		return "may be among what it destroys"
	}
	err := s.bare().TryLockTable(ctx, s.Backend.Place)
	switch {
	case terraform.Is(err, terraform.TableMissing), terraform.Is(err, terraform.BucketMissing):
		return tableMissing
	case terraform.Is(err, terraform.TableForbidden):
		return "is closed to these credentials"
	}
	_, err = s.bare().Pull(ctx, s.Backend.Place)
	if terraform.Is(err, terraform.DigestStale) {
		return "has the digest of an older state; delete that item, whose LockID ends in -md5, if a tool still uses the table"
	}
	return ""
}
