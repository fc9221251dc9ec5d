package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Stack is what one stack of a deployment has for an inventory.
type Stack struct {
	ID, Name, Environment string
	// HostPrefix goes in front of each name that the stack's own files give a host.
	HostPrefix string
	Instances  []Instance
	Outputs    []Output
}

// Output names hosts for a group.
type Output struct {
	Group, Reference string
	Value            any
}

type foundHost struct {
	name  string
	stack *Stack
	Entry
	// isUnique is true for a machine, whose name has its stack's id in it.
	isUnique bool
}

// OfStacks makes the inventory of a deployment. No host's name depends on another's, so two environments cannot share one.
func OfStacks(stacks []Stack, warn func(string)) (Inventory, error) {
	inv := New()
	var hosts []foundHost
	for n := range stacks {
		found, err := inv.hostsOf(&stacks[n], warn)
		if err != nil {
			return inv, err
		}
		hosts = append(hosts, found...)
	}
	environments := map[string]string{}
	for _, host := range hosts {
		name := host.name
		stack := host.stack
		defaults := map[string]any{"tfgate_stack": stack.ID, "tfgate_environment": stack.Environment}
		host.Groups = append(host.Groups, groupName("stack", stack.Name))
		if stack.Environment != "" {
			host.Groups = append(host.Groups, groupName("env", stack.Environment))
		}
		if stack.HostPrefix != "" && !host.isUnique {
			defaults["ansible_host"] = name
			name = stack.HostPrefix + name
		}
		if other := environments[name]; other != "" && stack.Environment != "" && other != stack.Environment {
			return inv, fmt.Errorf("the environments %s and %s each have a host %s; choose one with environments, "+
				"or set name_by_environment: true to name them %[1]s.%[3]s and %[2]s.%[3]s", other, stack.Environment, name)
		}
		environments[name] = cmp.Or(environments[name], stack.Environment)
		if err := add(inv.Hosts, name, host.Entry); err != nil {
			return inv, err
		}
		maps.Copy(defaults, inv.Hosts[name].Variables)
		inv.Hosts[name].Variables = defaults
	}
	return inv, nil
}

var unsafeInGroup = regexp.MustCompile(`\W`)

func groupName(kind, name string) string {
	return kind + "_" + unsafeInGroup.ReplaceAllString(name, "_")
}

func (inv Inventory) hostsOf(stack *Stack, warn func(string)) (hosts []foundHost, err error) {
	for _, instance := range stack.Instances {
		origin := instance.Address + " of " + stack.ID
		instance.warnOfHidden(origin, warn)
		switch instance.Type {
		case ansibleGroup:
			err = inv.addGroup(instance, origin)
		case ansibleHost:
			hosts = append(
				hosts,
				foundHost{name: instance.HostName(stack.ID), stack: stack, Entry: instance.entry(origin)},
			)
		default:
			variables := map[string]any{"tfgate_resource": instance.Address, "tfgate_attributes": instance.Attributes}
			if address := instance.NetworkAddress(); address != "" {
				variables["ansible_host"] = address
			}
			hosts = append(
				hosts,
				foundHost{instance.HostName(stack.ID), stack, Entry{Variables: variables, origin: origin}, true},
			)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, output := range stack.Outputs {
		named, isValid := namedHosts(output.Value)
		if !isValid {
			return nil, fmt.Errorf(
				"%s must be an address, a list of them, or a map of names to addresses or to variables",
				output.Reference,
			)
		}
		for _, name := range slices.Sorted(maps.Keys(named)) {
			hosts = append(
				hosts,
				foundHost{
					name,
					stack,
					Entry{Groups: []string{output.Group}, Variables: named[name], origin: output.Reference},
					false,
				},
			)
		}
	}
	return hosts, nil
}

// namedHosts gives each host's variables, by its name.
func namedHosts(value any) (named map[string]map[string]any, isValid bool) {
	named = map[string]map[string]any{}
	switch value := value.(type) {
	case nil:
	case string:
		named[value] = nil
	case []any:
		for _, item := range value {
			address, isText := item.(string)
			if !isText {
				return nil, false
			}
			named[address] = nil
		}
	case map[string]any:
		for name, entry := range value {
			switch entry := entry.(type) {
			case string:
				named[name] = map[string]any{"ansible_host": entry}
			case map[string]any:
				named[name] = entry
			default:
				return nil, false
			}
		}
	default:
		return nil, false
	}
	return named, true
}
