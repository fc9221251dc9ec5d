// Package digest is the one form of checksum that tfgate shows and stores: SHA-256 in lower-case hex.
package digest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// Of digests bytes.
func Of(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// OfValues digests the JSON of plain data.
func OfValues(values ...any) string {
	encoded, _ := json.Marshal(values) // plain data always encodes
	return Of(encoded)
}

// Matches compares a digest with one that a user pasted.
func Matches(actual, pasted string) bool {
	return actual == strings.TrimPrefix(strings.ToLower(strings.TrimSpace(pasted)), "sha256:")
}
