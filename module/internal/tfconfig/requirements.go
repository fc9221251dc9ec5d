package tfconfig

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

var exactVersion = regexp.MustCompile(`(^|,)\s*=?\s*v?\d+(\.\d+){0,2}(-[\w.]+)?\s*(,|$)`)

// IsExactVersion reports whether a version constraint allows only one.
func IsExactVersion(constraint string) bool { return exactVersion.MatchString(constraint) }

// ShortProvider is a provider's address without its registry, which differs between Terraform and OpenTofu.
func ShortProvider(source string) string {
	parts := strings.Split("hashicorp/"+strings.ToLower(source), "/")
	return strings.Join(parts[len(parts)-2:], "/")
}

// Requirement is an entry of required_providers. Either part may be empty.
type Requirement struct{ Source, Version string }

func (m *Module) readRequirements(body hcl.Body) {
	for name, attribute := range attributes(body) {
		var requirement Requirement
		requirement.Version, _ = constant(attribute).(string)
		// configuration_aliases is no constant, so the pairs are read one by one.
		pairs, _ := hcl.ExprMap(attribute.Expr)
		for _, pair := range pairs {
			value, _ := constant(&hcl.Attribute{Expr: pair.Value}).(string)
			switch constant(&hcl.Attribute{Expr: pair.Key}) {
			case "source":
				requirement.Source = value
			case "version":
				requirement.Version = value
			}
		}
		m.RequiredProviders[name] = requirement
		if IsExactVersion(requirement.Version) {
			m.exactProviders = append(m.exactProviders, ShortProvider(cmp.Or(requirement.Source, name)))
		}
	}
}
