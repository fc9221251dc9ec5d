package forge

import (
	"html"
	"regexp"
	"strings"
)

// Forges look for mentions after rendering, when a backslash or an entity has become a plain "@" again. And they
// disagree on what is code: GitLab's older search for commands knows no fence of tildes or of four backticks.
// So nothing here depends on Markdown's structure: a character of no width breaks each pattern, in fences too.
const noWidth = "\u200b"

var (
	// No forge takes a quoted e-mail address for a mention. It stays whole, since people copy those from plans.
	quotedEmail = `"[\w:.+-]*[a-z0-9]@[a-z0-9-]+(?:\.[a-z0-9-]+)+"`
	entity      = `&#[0-9]+;?|&#x[0-9a-f]+;?|&commat;|&percnt;`
	// GitLab also takes a link to "%40name" for a mention.
	mentionSign = regexp.MustCompile(`(?i)` + quotedEmail + `|@|\B%40|` + entity)
	commandSign = regexp.MustCompile(`(?m)^/`)
)

// plainLines leaves one kind of line end. Markdown ends a line at a lone CR, while GitLab deletes it to look for commands.
func plainLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\ufffd").Replace(strings.ToValidUTF8(text, "\ufffd"))
}

// defuse keeps plain lines from mentioning anyone, and from running a GitLab quick action.
func defuse(text string) string {
	text = mentionSign.ReplaceAllStringFunc(text, func(sign string) string {
		switch html.UnescapeString(sign) {
		case "@", "%40", "%", "4", "0":
			return sign + noWidth
		}
		return sign
	})
	return commandSign.ReplaceAllLiteralString(text, noWidth+"/")
}
