package tfconfig

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// LockFile is the name of the dependency lock file.
const LockFile = ".terraform.lock.hcl"

// Lock is a provider's entry in a dependency lock file.
type Lock struct {
	Address, Version string
	Hashes           []string
	// list is where the file has the hashes.
	list hcl.Range
}

// ReadLocks gives none for a malformed file, which Terraform reports.
func ReadLocks(content []byte) (locks []Lock) {
	if len(content) == 0 {
		return nil
	}
	body, err := parseSource(LockFile, content)
	if err != nil {
		return nil
	}
	for _, block := range blocks(body, map[string]int{"provider": 1}) {
		settings := attributes(block.Body)
		lock := Lock{Address: block.Labels[0]}
		lock.Version, _ = constant(settings["version"]).(string)
		hashes, _ := constant(settings["hashes"]).([]any)
		for _, hash := range hashes {
			lock.Hashes = append(lock.Hashes, fmt.Sprint(hash))
			lock.list = settings["hashes"].Expr.Range()
		}
		locks = append(locks, lock)
	}
	return locks
}

// LockedVersions gives each provider's version, by its whole address.
func LockedVersions(content []byte) map[string]string {
	versions := map[string]string{}
	for _, lock := range ReadLocks(content) {
		versions[lock.Address] = lock.Version
	}
	return versions
}

// WithHash adds one to those that a provider has in a lock file, as Terraform would write it.
func WithHash(content []byte, address, hash string) []byte {
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	for _, lock := range ReadLocks(content) {
		if lock.Address != address || len(lock.Hashes) == 0 {
			continue
		}
		hashes := append(lock.Hashes, hash)
		slices.Sort(hashes)
		var list strings.Builder
		for _, each := range slices.Compact(hashes) {
			fmt.Fprintf(&list, "    %q,\n", each)
		}
		return fmt.Appendf(nil, "%s[\n%s  ]%s", content[:lock.list.Start.Byte], &list, content[lock.list.End.Byte:])
	}
	return content
}

// SameLocks reports whether two lock files pin the same packages, however they are written.
func SameLocks(one, other []byte) bool { return maps.Equal(pinsIn(one), pinsIn(other)) }

func pinsIn(content []byte) map[string]string {
	pins := map[string]string{}
	for _, lock := range ReadLocks(content) {
		pins[lock.Address] = fmt.Sprint(lock.Version, slices.Sorted(slices.Values(lock.Hashes)))
	}
	return pins
}
