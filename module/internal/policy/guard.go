package policy

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// conftest takes a rule for a set of messages, and counts a success for any other value: for `deny if …`, which is true,
// and for `deny[msg] if …`, which is a map. So a policy of ours looks at the value of each rule that denies.

const guardPackage = "tfgate_guard"

// contents is what a folder of policies has.
type contents struct {
	// rules holds the full name of each that denies.
	rules []string
	// documents holds the keys at the top of each file of data, and readKeys those that a policy names.
	documents map[string][]string
	readKeys  []string
}

var (
	packageLine = regexp.MustCompile(`(?m)^\s*package\s+([^\s#]+)`)
	dataRead    = regexp.MustCompile(`\bdata(?:\.(\w+)|\["([^"]+)"\]|\[|,)`)
	denyingRule = regexp.MustCompile(`(?m)^(?:default\s+)?((?:deny|violation)(?:_\w+)?)(?:[^\w(]|$)`)
)

func survey(folder string) (found contents, err error) {
	files := os.DirFS(folder)
	found.documents = map[string][]string{}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch extension := filepath.Ext(name); {
		case err != nil || entry.IsDir():
			return err
		case slices.Contains([]string{".json", ".yaml", ".yml"}, extension):
			content, err := fs.ReadFile(files, name)
			found.documents[filepath.Join(folder, name)] = keysOf(content)
			return err
		case extension == ".rego":
			content, err := fs.ReadFile(files, name)
			found.addRules(string(content))
			return err
		}
		return nil
	})
	slices.Sort(found.rules)
	found.rules = slices.Compact(found.rules)
	return found, err
}

// anyKey stands for a key that cannot be told.
const anyKey = ""

func keysOf(content []byte) []string {
	var document any
	if yaml.Unmarshal(content, &document) != nil {
		return []string{anyKey} // conftest says what is wrong with it
	}
	entries, _ := document.(map[string]any)
	return slices.Collect(maps.Keys(entries))
}

// dataFiles leaves out those that no policy reads, such as the sample plans of its tests.
func (c contents) dataFiles() (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(c.documents)) {
		if slices.ContainsFunc(c.documents[path], c.reads) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (c contents) reads(key string) bool {
	return slices.Contains(c.readKeys, key) || slices.Contains(c.readKeys, anyKey) ||
		key == anyKey && len(c.readKeys) > 0
}

func (c *contents) addRules(rego string) {
	for _, read := range dataRead.FindAllStringSubmatch(rego, -1) {
		c.readKeys = append(c.readKeys, read[1]+read[2])
	}
	// conftest reports a file that has no package.
	if declared := packageLine.FindStringSubmatch(rego); declared != nil {
		for _, rule := range denyingRule.FindAllStringSubmatch(rego, -1) {
			c.rules = append(c.rules, declared[1]+"."+rule[1])
		}
	}
}

// A trip through JSON makes a list of a set, and keeps the compiler from objecting to a value's type.
const guardStart = "package " + guardPackage + `

import rego.v1

plain(value) := json.unmarshal(json.marshal(value))

is_message(item) if is_string(item)

is_message(item) if is_object(item)

passed_over(name, value) := {name} if value == true

passed_over(name, value) := {value} if is_string(value)

passed_over(name, value) := object.keys(value) if is_object(value)

passed_over(name, value) := {sprintf("%s: %v", [name, item]) | some item in value; not is_message(item)} if is_array(value)
`

func (c contents) guard() string {
	text := guardStart
	for _, rule := range c.rules {
		text += fmt.Sprintf("\ndeny contains message if some message in passed_over(%q, plain(data.%s))\n", rule, rule)
	}
	return text
}
