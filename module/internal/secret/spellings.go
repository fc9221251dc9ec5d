package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// spellingsOf gives the ways in which a text may be printed: line by line, quoted, and encoded.
func spellingsOf(text string) []string {
	if len(text) < shortest {
		return nil
	}
	asJSON, _ := json.Marshal(text) // a string always encodes
	quoted := strconv.Quote(text)
	quoted = quoted[1 : len(quoted)-1]
	inQuery := url.QueryEscape(text)
	spellings := []string{
		text,
		quoted,
		templateEscaper.Replace(quoted),
		string(asJSON[1 : len(asJSON)-1]),
		inQuery,
		strings.ReplaceAll(inQuery, "+", "%20"),
		url.PathEscape(text),
		url.User(text).String(),
		strings.ReplaceAll(text, "'", `'"'"'`),
		strings.ReplaceAll(text, "'", `'\"'\"'`),
		strings.ReplaceAll(text, "'", `'\''`),
		// Jinja leaves slashes as they are.
		strings.NewReplacer("+", "%20", "%2F", "/").Replace(inQuery),
	}
	spellings = append(spellings, strings.Split(text, "\n")...)
	return append(spellings, inBase64(text)...)
}

// inBase64 gives a text's encoding, and the part that stays the same within a longer one, at each of the three offsets.
func inBase64(text string) []string {
	// A shorter part would turn up by chance.
	const shortestPart = 8
	spellings := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	for offset := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, offset), text...))
			part := encoded[(offset*8+5)/6 : (offset+len(text))*8/6]
			if len(part) >= shortestPart {
				spellings = append(spellings, part)
			}
		}
	}
	return spellings
}
