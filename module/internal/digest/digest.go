// Package digest is the one form of checksum that tfgate shows and stores: SHA-256 in lower-case hex.
package digest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"strings"
)

// Of digests bytes.
func Of(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Writer digests what is written to it. The zero value is ready.
type Writer struct{ hash hash.Hash }

func (w *Writer) Write(data []byte) (int, error) {
	if w.hash == nil {
		w.hash = sha256.New()
	}
	return w.hash.Write(data)
}

// Digest is that of all that was written.
func (w *Writer) Digest() string {
	if w.hash == nil {
		return Of(nil)
	}
	return fmt.Sprintf("%x", w.hash.Sum(nil))
}

// OfReader digests a stream.
func OfReader(content io.Reader) (string, error) {
	var sum Writer
	_, err := io.Copy(&sum, content)
	return sum.Digest(), err
}

// OfValues digests the JSON of plain data.
func OfValues(values ...any) string {
	encoded, _ := json.Marshal(values) // plain data always encodes
	return Of(encoded)
}

// That is plenty against a slip. Where somebody might make a plan to fit, the whole digest is the one to give.
const shortLength = 12

// Short is the start of a digest, which is enough to type.
func Short(digest string) string { return digest[:min(len(digest), shortLength)] }

// Matches compares a digest with one that a user pasted, whole or short.
func Matches(actual, pasted string) bool {
	pasted = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(pasted)), "sha256:")
	return len(pasted) >= shortLength && strings.HasPrefix(actual, pasted)
}
