package plugincache

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Knowledge is what a run's inits have learnt of the cached packages. None of it is stored, so that whoever can
// write to the cache cannot get a checksum into a lock file.
type Knowledge struct {
	mutex     sync.Mutex
	checksums map[string]string
	gains     []gain
}

// gain is a checksum that Terraform added to a lock, because the package came out of one of that lock's archives.
// A lock file that was made on another platform knows this one's package by its archive alone.
type gain struct {
	release, checksum string
	archives          []string
}

// verdict is what a lock says of a package.
type verdict int

const (
	refused verdict = iota
	allowed
	// allowedByArchive says that Terraform would download the package again, and then add its checksum to the lock.
	allowedByArchive
)

func (k *Knowledge) judge(lock tfconfig.Lock, checksum string) verdict {
	if slices.Contains(lock.Hashes, checksum) {
		return allowed
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	isUnlisted := func(archive string) bool { return !slices.Contains(lock.Hashes, archive) }
	for _, g := range k.gains {
		if g.release == releaseOf(lock) && g.checksum == checksum && !slices.ContainsFunc(g.archives, isUnlisted) {
			return allowedByArchive
		}
	}
	return refused
}

// noteGains compares a lock file before and after an init.
func (k *Knowledge) noteGains(before, after []tfconfig.Lock) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, old := range before {
		archives := slices.DeleteFunc(slices.Clone(old.Hashes), isOfFiles)
		for _, lock := range after {
			if releaseOf(lock) != releaseOf(old) || len(archives) == 0 {
				continue
			}
			for _, hash := range lock.Hashes {
				if !slices.Contains(old.Hashes, hash) {
					k.gains = append(k.gains, gain{release: releaseOf(lock), checksum: hash, archives: archives})
				}
			}
		}
	}
}

func isOfFiles(hash string) bool { return !strings.HasPrefix(hash, "zh:") }

// releaseOf is the folder that has a package for each platform.
func releaseOf(lock tfconfig.Lock) string { return lock.Address + "/" + lock.Version }

// checksum reads a package once in a run, which takes a second for a large one.
func (k *Knowledge) checksum(dir string) string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.checksums == nil {
		k.checksums = map[string]string{}
	}
	if k.checksums[dir] == "" {
		k.checksums[dir] = checksumOf(dir)
	}
	return k.checksums[dir]
}

func (k *Knowledge) forget(dir string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.checksums, dir)
}

// checksumOf is a package's "h1:" hash, as in a lock file. It is empty for one that cannot be read.
func checksumOf(dir string) string {
	checksum, _ := dirhash.HashDir(tree.Resolved(dir), "", dirhash.Hash1)
	return checksum
}
