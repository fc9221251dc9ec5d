package inventory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Stack is what one stack of a deployment has for an inventory.
type Stack struct {
	ID, Name, Environment string
	Instances             []Instance
	Outputs               []Output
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
}

// OfStacks makes the inventory of a deployment. A name that several environments use gets each one's in front.
func OfStacks(stacks []Stack) (Inventory, error) {
	inv := New()
	var hosts []foundHost
	for n := range stacks {
		found, err := inv.hostsOf(&stacks[n])
		if err != nil {
			return inv, err
		}
		hosts = append(hosts, found...)
	}
	firstEnvironment, isShared := map[string]string{}, map[string]bool{}
	for _, host := range hosts {
		if _, seen := firstEnvironment[host.name]; !seen {
			firstEnvironment[host.name] = host.stack.Environment
		}
		isShared[host.name] = isShared[host.name] || firstEnvironment[host.name] != host.stack.Environment
	}
	for _, host := range hosts {
		name, stack := host.name, host.stack
		defaults := map[string]any{"tfgate_stack": stack.ID, "tfgate_environment": stack.Environment}
		host.Groups = append(host.Groups, groupName("stack", stack.Name))
		if stack.Environment != "" {
			host.Groups = append(host.Groups, groupName("env", stack.Environment))
		}
		if isShared[name] && stack.Environment != "" {
			defaults["ansible_host"], name = name, stack.Environment+"."+name
		}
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

func (inv Inventory) hostsOf(stack *Stack) (hosts []foundHost, err error) {
	for _, instance := range stack.Instances {
		origin := instance.Address + " of " + stack.ID
		switch instance.Type {
		case ansibleGroup:
			err = inv.addGroup(instance, origin)
		case ansibleHost:
			hosts = append(hosts, foundHost{instance.HostName(stack.ID), stack, instance.entry(origin)})
		default:
			variables := map[string]any{"tfgate_resource": instance.Address, "tfgate_attributes": instance.Attributes}
			if address := instance.NetworkAddress(); address != "" {
				variables["ansible_host"] = address
			}
			hosts = append(hosts, foundHost{instance.HostName(stack.ID), stack, Entry{Variables: variables, origin: origin}})
		}
		if err != nil {
			return nil, err
		}
	}
	for _, output := range stack.Outputs {
		named, isValid := namedHosts(output.Value)
		if !isValid {
			return nil, fmt.Errorf("%s must be an address, a list of them, or a map of names to addresses or to variables", output.Reference)
		}
		for _, name := range slices.Sorted(maps.Keys(named)) {
			hosts = append(hosts, foundHost{name, stack, Entry{Groups: []string{output.Group}, Variables: named[name], origin: output.Reference}})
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
