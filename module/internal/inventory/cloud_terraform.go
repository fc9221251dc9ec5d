package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These make the inventories that the plugins of cloud.terraform make.

// AddDeclared adds a state's ansible_host and ansible_group resources. place names the state.
func (inv Inventory) AddDeclared(state []byte, place string, childModules bool, warn func(string)) error {
	for _, instance := range Instances(state, func(kind string) bool { return kind == ansibleHost || kind == ansibleGroup }) {
		var err error
		origin := instance.Address + " in " + place
		instance.warnOfHidden(origin, warn)
		switch {
		case instance.Module != "" && !childModules:
		case instance.Type == ansibleGroup:
			err = inv.addGroup(instance, origin)
		default:
			err = add(inv.Hosts, instance.text("name"), instance.entry(origin))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// StateRules says which resources of a state are hosts, and how they are named.
type StateRules struct {
	// ChildModules is nil if the file does not say.
	ChildModules *bool             `json:"search_child_modules"`
	Mappings     []ProviderMapping `json:"provider_mapping"`
	Hostnames    []any             `json:"hostnames"`
}

// ProviderMapping names further types of machine.
type ProviderMapping struct {
	Provider string   `json:"provider_name"`
	Types    []string `json:"types"`
}

var usualMappings = []ProviderMapping{
	{"hashicorp/aws", []string{"aws_instance"}},
	{
		"hashicorp/azurerm",
		[]string{"azurerm_virtual_machine", "azurerm_linux_virtual_machine", "azurerm_windows_virtual_machine"},
	},
	{"hashicorp/google", []string{"google_compute_instance"}},
	{"hashicorp/google-beta", []string{"google_compute_instance"}},
}

func (r StateRules) machinesIn(state []byte) (machines []Instance) {
	mappings := slices.Concat(usualMappings, r.Mappings)
	isMapped := func(kind string) bool {
		return slices.ContainsFunc(mappings, func(m ProviderMapping) bool { return slices.Contains(m.Types, kind) })
	}
	for _, instance := range Instances(state, isMapped) {
		fits := func(m ProviderMapping) bool {
			return shortProvider(m.Provider) == instance.Provider && slices.Contains(m.Types, instance.Type)
		}
		if slices.ContainsFunc(mappings, fits) {
			machines = append(machines, instance)
		}
	}
	return machines
}

// OfState makes a host of each machine, with its attributes as variables. Those that would share a name get their keys added.
func (r StateRules) OfState(state []byte, warn func(string)) (Inventory, error) {
	inv := New()
	byName := map[string][]Instance{}
	for _, machine := range r.machinesIn(state) {
		if machine.Module != "" && r.ChildModules == nil {
			warn(
				"the machines in " + machine.Module + " are left out, as cloud.terraform leaves them; set search_child_modules",
			)
		}
		if machine.Module != "" && (r.ChildModules == nil || !*r.ChildModules) {
			continue
		}
		name, err := r.nameOf(machine)
		if err != nil {
			return inv, err
		}
		if name == "" {
			warn(machine.Address + " is left out, since none of hostnames gives it a name")
			continue
		}
		if strings.Contains(name, ":") {
			name = unsafeInGroup.ReplaceAllString(name, "_")
		}
		byName[name] = append(byName[name], machine)
	}
	for name, machines := range byName {
		for _, machine := range machines {
			entry := Entry{Variables: machine.Attributes, origin: machine.Address}
			if err := add(inv.Hosts, name+distinction(machine, machines), entry); err != nil {
				return inv, err
			}
		}
	}
	return inv, nil
}

// distinction tells a machine from its namesakes.
func distinction(machine Instance, namesakes []Instance) string {
	parts := addressParts(machine.Address)
	isOther := func(other Instance) bool {
		return other.Module != machine.Module || other.Type != machine.Type || other.Name != machine.Name
	}
	switch {
	case len(namesakes) == 1:
		return ""
	case slices.ContainsFunc(namesakes, isOther):
		return "_" + strings.Join(parts, "_")
	}
	return "_" + parts[len(parts)-1]
}

func (r StateRules) nameOf(machine Instance) (string, error) {
	if len(r.Hostnames) == 0 {
		return machine.Type + "_" + machine.Name, nil
	}
	for _, rule := range r.Hostnames {
		if name, err := machine.nameBy(rule); name != "" || err != nil {
			return name, err
		}
	}
	return "", nil
}

func (i Instance) nameBy(rule any) (string, error) {
	switch rule := rule.(type) {
	case string:
		return i.nameIn(rule), nil
	case map[string]any:
		wanted, hasName := rule["name"].(string)
		if !hasName {
			break
		}
		prefixRule, _ := rule["prefix"].(string)
		separator, isSet := rule["separator"].(string)
		if !isSet {
			separator = "_"
		}
		name := i.nameIn(wanted)
		prefix := i.nameIn(prefixRule)
		if name != "" && prefix != "" {
			name = prefix + separator + name
		}
		return name, nil
	}
	return "", errors.New("each of hostnames is a string, or a dictionary with the key name")
}

// nameIn reads an attribute or tags, of which the last that fits counts. Any other text stands for itself.
func (i Instance) nameIn(rule string) (name string) {
	wanted, isTags := strings.CutPrefix(rule, "tag:")
	if !isTags {
		value, isAttribute := i.Attributes[rule]
		if !isAttribute {
			return rule
		}
		if value == nil {
			return ""
		}
		return fmt.Sprint(value)
	}
	tags, _ := i.Attributes["tags"].(map[string]any)
	for tag := range strings.SplitSeq(wanted, ",") {
		key, needed, hasValue := strings.Cut(tag, "=")
		switch value, _ := tags[key].(string); {
		case hasValue && value == needed:
			name = key + "_" + value
		case !hasValue && value != "":
			name = value
		}
	}
	return name
}
