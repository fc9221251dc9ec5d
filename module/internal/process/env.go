package process

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// Env is the whole environment of a program. It is never changed in place.
type Env map[string]string

// Inherited is the environment that we were started in, which holds the task's too.
func Inherited() Env {
	env := Env{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// With returns the environment with further entries of the form NAME=VALUE. An empty value unsets the name.
func (e Env) With(entries ...string) Env {
	if e != nil && !slices.ContainsFunc(entries, e.isChangedBy) {
		return e // so that hundreds of stacks share one
	}
	env := make(Env, len(e)+len(entries))
	maps.Copy(env, e)
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); value == "" {
			delete(env, name)
		} else {
			env[name] = value
		}
	}
	return env
}

func (e Env) isChangedBy(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	present, isSet := e[name]
	return present != value || isSet && value == ""
}

// Without returns the environment without the names that start with any of the prefixes.
func (e Env) Without(prefixes ...string) Env {
	env := maps.Clone(e)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	return env
}

// List gives the entries, sorted.
func (e Env) List() []string {
	entries := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}
