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

var lockedProvider = regexp.MustCompile(`(?m)^\s*provider\s+"([^"]+)"`)

// LockedProviders lists those in a lock file, by their whole addresses.
func LockedProviders(content []byte) (addresses []string) {
	for _, match := range lockedProvider.FindAllSubmatch(content, -1) {
		addresses = append(addresses, string(match[1]))
	}
	return addresses
}

var lockedVersion = regexp.MustCompile(`(?m)^provider "([^"]+)" \{\s+version\s+= "([^"]+)"`)

// LockedVersions gives each provider's version in a lock file as Terraform writes it.
func LockedVersions(content []byte) map[string]string {
	versions := map[string]string{}
	for _, match := range lockedVersion.FindAllSubmatch(content, -1) {
		versions[string(match[1])] = string(match[2])
	}
	return versions
}
