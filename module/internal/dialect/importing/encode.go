package importing

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// brace stands for one that Jinja must not see, until the YAML is written.
const brace = "@@brace@@"

var jinjaStart = regexp.MustCompile(`\{[{%#]`)

// LooksLikeJinja is true for a text that a run of the printed file would render.
func LooksLikeJinja(text string) bool { return jinjaStart.MatchString(text) }

// HideBraces keeps a text from Jinja. The text must then be written between double quotes.
func HideBraces(text string) string { return strings.ReplaceAll(text, "{", brace) }

// Encode writes YAML, with an escape for each hidden brace.
func Encode(file any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(file), encoder.Close())
	return strings.ReplaceAll(text.String(), brace, `\x7b`), err
}
