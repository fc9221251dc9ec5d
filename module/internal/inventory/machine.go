package inventory

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// The resources of the Ansible provider.
const (
	ansibleHost  = "ansible_host"
	ansibleGroup = "ansible_group"
)

var (
	awsAddresses    = []string{"public_ip", "private_ip", "ipv6_addresses.0"}
	googleAddresses = []string{"network_interface.0.access_config.0.nat_ip", "network_interface.0.network_ip"}
	azureAddresses  = []string{"public_ip_address", "private_ip_address"}
)

// addressPaths holds each type of machine, with where its addresses are, the public one first.
var addressPaths = map[string][]string{
	"aws_instance":                          awsAddresses,
	"aws_spot_instance_request":             awsAddresses,
	"google_compute_instance":               googleAddresses,
	"google_compute_instance_from_template": googleAddresses,
	"azurerm_linux_virtual_machine":         azureAddresses,
	"azurerm_windows_virtual_machine":       azureAddresses,
	"azurerm_virtual_machine":               nil,
	ansibleHost:                             {"variables.ansible_host"},
}

// IsMachine reports whether each resource of this type is a host.
func IsMachine(kind string) bool {
	_, found := addressPaths[kind]
	return found
}

// IsHostOrGroup reports whether an inventory has a use for this type.
func IsHostOrGroup(kind string) bool { return IsMachine(kind) || kind == ansibleGroup }

// NetworkAddress is empty if the machine has none that is known.
func (i Instance) NetworkAddress() string {
	encoded, _ := json.Marshal(i.Attributes) // plain data always encodes
	for _, path := range addressPaths[i.Type] {
		if address := gjson.GetBytes(encoded, path).Str; address != "" {
			return address
		}
	}
	return ""
}

// HostName is the machine's name in an inventory. It follows from its stack and its address alone, so it never shifts.
func (i Instance) HostName(stackID string) string {
	if i.Type == ansibleHost {
		return i.text("name")
	}
	return strings.Join(
		append(strings.FieldsFunc(stackID, func(r rune) bool { return r == '/' }), addressParts(i.Address)...),
		".",
	)
}

var (
	addressPart = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^.\[\]"]+`)
	// Ansible reads such characters as part of a host pattern.
	unsafeInName = regexp.MustCompile(`[^\pL\pN_-]`)
)

func addressParts(address string) []string {
	parts := addressPart.FindAllString(address, -1)
	for n, part := range parts {
		if key, err := strconv.Unquote(part); err == nil {
			part = key
		}
		parts[n] = unsafeInName.ReplaceAllStringFunc(
			part,
			func(character string) string { return fmt.Sprintf("_%x", character) },
		)
	}
	return parts
}
