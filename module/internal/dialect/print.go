package dialect

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// PrintTemplate writes a translation whose Jinja has not been rendered, and is to stay Jinja.
func PrintTemplate(translated *document.Node) (string, error) { return importing.Encode(translated) }

// Print writes a translation so that each text stays as it is when the file is run. A credential that came from the
// environment is looked up there again.
func Print(translated *document.Node, env process.Env) (string, error) {
	var top yaml.Node
	if err := top.Encode(translated); err != nil {
		return "", errors.Join(errors.New("writing the translation"), err)
	}
	protect(&top, lookUpsOfCredentials(env))
	return importing.Encode(&top)
}

var variableName = regexp.MustCompile(`^\w+$`)

func lookUpsOfCredentials(env process.Env) *strings.Replacer {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if secret.IsInherited(name, env[name]) && variableName.MatchString(name) {
			lookUp := fmt.Sprintf("{{ lookup('env', '%s', default=undef()) }}", name)
			pairs = append(pairs, importing.HideBraces(env[name]), lookUp)
		}
	}
	return strings.NewReplacer(pairs...)
}

func protect(node *yaml.Node, lookUps *strings.Replacer) {
	for _, inner := range node.Content {
		protect(inner, lookUps)
	}
	hidden := importing.HideBraces(node.Value)
	if protected := lookUps.Replace(hidden); protected != hidden || importing.LooksLikeJinja(node.Value) {
		node.Value = protected
		node.Style = yaml.DoubleQuotedStyle
	}
}
