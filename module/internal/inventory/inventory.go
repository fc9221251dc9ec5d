package inventory

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Inventory is hosts and groups, by name.
type Inventory struct {
	Hosts  map[string]*Entry `json:"hosts"`
	Groups map[string]*Entry `json:"groups"`
}

// Entry is a host or a group.
type Entry struct {
	// Groups holds those that it is in.
	Groups    []string       `json:"groups"`
	Variables map[string]any `json:"variables"`
	// origin says where it was first found.
	origin string
}

// New returns an empty inventory.
func New() Inventory { return Inventory{map[string]*Entry{}, map[string]*Entry{}} }

// add merges what several places say of one name, unless they disagree.
func add(entries map[string]*Entry, name string, more Entry) error {
	if name == "" {
		return fmt.Errorf("%s gives a name that is empty or sensitive", more.origin)
	}
	if entries[name] == nil {
		entries[name] = &Entry{Groups: []string{}, Variables: map[string]any{}, origin: more.origin}
	}
	entry := entries[name]
	for _, key := range slices.Sorted(maps.Keys(more.Variables)) {
		if known, isSet := entry.Variables[key]; isSet && !reflect.DeepEqual(known, more.Variables[key]) {
			return fmt.Errorf(
				"%s and %s both name %s, with different values of %s; give each a name of its own",
				entry.origin,
				more.origin,
				name,
				key,
			)
		}
	}
	maps.Copy(entry.Variables, more.Variables)
	entry.Groups = slices.Compact(slices.Sorted(slices.Values(append(entry.Groups, more.Groups...))))
	if entry.Groups == nil {
		entry.Groups = []string{}
	}
	return nil
}

func (i Instance) entry(origin string) Entry {
	variables, _ := i.Attributes["variables"].(map[string]any)
	return Entry{Groups: i.texts("groups"), Variables: variables, origin: origin}
}

func (inv Inventory) addGroup(group Instance, origin string) error {
	name := group.text("name")
	err := add(inv.Groups, name, group.entry(origin))
	for _, child := range group.texts("children") {
		if err == nil {
			err = add(inv.Groups, child, Entry{Groups: []string{name}, origin: origin})
		}
	}
	return err
}
