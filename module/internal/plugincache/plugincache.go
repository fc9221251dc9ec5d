// Package plugincache lets inits share a cache of providers while other stacks run the programs in it.
//
// Left to itself, Terraform unpacks over a cached package whenever a lock file lacks that package's checksum, and
// leaves half a package when it is interrupted. So it gets an empty folder as its cache, and what it installs there
// moves into the real one whole. What is cached already is linked into the data folder first.
package plugincache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

const (
	// No registry's name starts so, and Terraform passes over such a folder in its cache.
	stagePrefix = ".tfgate-"
	// A stage this old is that of a run that was killed.
	abandonedAfter = 24 * time.Hour
)

// Init is one `terraform init`. Its caller keeps other inits away from the data folder and the lock file.
type Init struct {
	// Cache is empty if there is none.
	Cache, DataDir, LockFile string
	// IsReadOnly says that the lock file must stay as it is.
	IsReadOnly bool
	// PassOver, if it is set, is given the providers that are in the data folder as the lock file wants them.
	// It returns entries for the environment.
	PassOver func(addresses []string) []string
	// Waiting is called if another init keeps this one waiting for long.
	Waiting func()
	// Run starts Terraform, with more entries in its environment.
	Run func(env ...string) error
}

// installation is an init with a cache that can be written.
type installation struct {
	Init
	known *Knowledge
	// stage is what Terraform takes for the cache.
	stage string
	// lent holds the providers that the data folder has from the cache.
	lent []string
	// unlock is set while no other init may add to the cache.
	unlock func()
}

// Serve runs an init with the providers that the cache has, and keeps those that it installs.
func (k *Knowledge) Serve(ctx context.Context, init Init) error {
	var env []string
	hasLockFile := tree.IsFile(init.LockFile)
	if !hasLockFile {
		// Otherwise Terraform takes nothing from a cache.
		env = []string{"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1"}
	}
	if init.Cache == "" {
		return init.Run(env...)
	}
	init.Cache = tree.Resolved(init.Cache)
	i := &installation{Init: init, known: k, stage: filepath.Join(init.Cache, stagePrefix+rand.Text())}
	if os.MkdirAll(i.stage, 0o755) != nil {
		return init.Run(env...) // nor can Terraform write there
	}
	defer i.cleanUp()

	i.dropBrokenLinks()
	prepare := i.lendLocked
	if !hasLockFile {
		prepare = i.offerAll
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	if init.PassOver != nil && len(i.lent) > 0 {
		env = append(env, init.PassOver(i.lent)...)
	}
	before := i.locks()
	err := init.Run(append(env, "TF_PLUGIN_CACHE_DIR="+i.stage)...)
	k.noteGains(before, i.locks())
	return errors.Join(err, i.keepInstalled(ctx))
}

func (i *installation) locks() []tfconfig.Lock {
	content, _ := os.ReadFile(i.LockFile) // there may be none
	return tfconfig.ReadLocks(content)
}

// lendLocked leaves the cache locked if Terraform has something to install, so that other inits wait for that.
func (i *installation) lendLocked(ctx context.Context) error {
	if i.lendEach() {
		return nil
	}
	if err := i.own(ctx); err != nil {
		return err
	}
	if i.lendEach() {
		i.disown()
	}
	return nil
}

// lendEach reports whether the cache has all that the lock file names.
func (i *installation) lendEach() bool {
	i.lent = nil
	cached := packagesIn(i.Cache)
	locks := i.locks()
	for _, lock := range locks {
		// Terraform's platform need not be ours, as on a Mac that emulates another.
		for _, name := range cached {
			if path.Dir(name) == releaseOf(lock) && i.lend(name, lock) {
				i.lent = append(i.lent, lock.Address)
			}
		}
	}
	i.lent = slices.Compact(i.lent)
	return len(i.lent) == len(locks)
}

// lend links a package into the data folder, if the lock allows it. Terraform installs what is not lent.
func (i *installation) lend(name string, lock tfconfig.Lock) bool {
	cached := filepath.Join(i.Cache, name)
	checksum := i.known.checksum(cached)
	switch i.known.judge(lock, checksum) {
	case refused:
		return false
	case allowedByArchive:
		if i.IsReadOnly || i.addHash(lock, checksum) != nil {
			return false
		}
	case allowed:
	}
	installed := filepath.Join(i.DataDir, "providers", name)
	_ = link(cached, installed) // it may be there already
	return tree.Resolved(installed) == tree.Resolved(cached)
}

func (i *installation) addHash(lock tfconfig.Lock, hash string) error {
	content, err := os.ReadFile(i.LockFile)
	if err != nil {
		return err
	}
	return renameio.WriteFile(i.LockFile, tfconfig.WithHash(content, lock.Address, hash), 0o644)
}

// offerAll serves an init that has yet to choose its providers.
func (i *installation) offerAll(ctx context.Context) error {
	if err := i.own(ctx); err != nil {
		return err
	}
	for _, name := range packagesIn(i.Cache) {
		if cached := filepath.Join(i.Cache, name); tree.IsDir(cached) {
			_ = link(cached, filepath.Join(i.stage, name)) // Terraform installs what is not offered
		}
	}
	return nil
}

// keepInstalled goes by the links in the data folder, since Terraform makes one only for a package that is whole.
func (i *installation) keepInstalled(ctx context.Context) error {
	for _, installed := range installedIn(i.DataDir) {
		name, isStaged := strings.CutPrefix(tree.LinkTarget(installed), i.stage+"/")
		if !isStaged {
			continue
		}
		if err := i.own(ctx); err != nil {
			return err
		}
		cached := filepath.Join(i.Cache, name)
		if err := i.keep(filepath.Join(i.stage, name), cached); err != nil {
			return fmt.Errorf("keeping a provider in the cache %s: %w", i.Cache, err)
		}
		if err := renameio.Symlink(cached, installed); err != nil {
			return err
		}
	}
	return nil
}

// keep leaves an equal package alone, since another stack may be about to start it.
func (i *installation) keep(staged, cached string) error {
	if tree.IsDir(cached) && (tree.Resolved(staged) == tree.Resolved(cached) ||
		checksumOf(staged) == i.known.checksum(cached)) {
		return nil
	}
	defer i.known.forget(cached)
	if err := os.MkdirAll(filepath.Dir(cached), 0o755); err != nil {
		return err
	}
	if err := os.Rename(cached, staged+".replaced"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(staged, cached)
}

// dropBrokenLinks removes links into a stage or a cache that has gone, on which Terraform's search would end.
func (i *installation) dropBrokenLinks() {
	for _, installed := range installedIn(i.DataDir) {
		if isBroken(installed) {
			_ = os.Remove(installed) // Terraform says what is in its way
		}
	}
}

func (i *installation) own(ctx context.Context) (err error) {
	if i.unlock == nil {
		i.unlock, err = filelock.OwnPaths(ctx, i.Waiting, i.Cache)
	}
	return err
}

func (i *installation) disown() {
	if i.unlock != nil {
		i.unlock()
		i.unlock = nil
	}
}

// cleanUp reports nothing, since a stage that stays does no harm, and a later init removes it.
func (i *installation) cleanUp() {
	i.disown()
	_ = os.RemoveAll(i.stage)
	i.dropBrokenLinks()
	stages, _ := fs.Glob(os.DirFS(i.Cache), stagePrefix+"*")
	for _, name := range stages {
		stage := filepath.Join(i.Cache, name)
		if info, err := os.Stat(stage); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(stage)
		}
	}
}
