package terragrunt

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

func (u *unit) id() string { return path.Join(u.environment, u.name) }

var notInName = regexp.MustCompile(`[^\w-]+`)

// nameOf gives one that an expression can have in it.
func nameOf(folders []string) string {
	words := strings.Fields(notInName.ReplaceAllString(strings.Join(folders, " "), " "))
	name := cmp.Or(strings.Trim(strings.Join(words, "-"), "-"), "main")
	if name[0] <= '9' {
		return "_" + name
	}
	return name
}

// foldersOfUnits gives each one's path, without the start that all have in common.
func (c *conversion) foldersOfUnits() (paths [][]string) {
	for _, u := range c.units {
		folders := strings.Split(c.relative(u.dir), "/")
		paths = append(paths, slices.DeleteFunc(folders, func(name string) bool { return name == stackDir }))
	}
	differs := func(folders []string) bool { return len(folders) == 1 || folders[0] != paths[0][0] }
	for !slices.ContainsFunc(paths, differs) {
		for i := range paths {
			paths[i] = paths[i][1:]
		}
	}
	return paths
}

// nameUnits takes the first few folders of each unit's path for its environment, and reports whether that serves.
func (c *conversion) nameUnits(depth int) bool {
	isTaken := map[string]bool{}
	for i, folders := range c.foldersOfUnits() {
		u := c.units[i]
		u.environment = ""
		if depth > 0 && len(folders) > depth {
			u.environment = nameOf(folders[:depth])
			folders = folders[depth:]
		}
		u.name = nameOf(folders)
		for own, count := u.name, 2; isTaken[u.id()]; count++ {
			u.name = fmt.Sprint(own, "-", count)
		}
		isTaken[u.id()] = true
	}
	// One name cannot be a global stack's, and that of others too.
	return !slices.ContainsFunc(c.units, func(u *unit) bool { return u.environment != "" && isTaken[u.name] })
}

// chooseEnvironments takes the depth that leaves the fewest stacks to write.
func (c *conversion) chooseEnvironments() {
	const deepest = 4
	best := 0
	fewest := len(c.units)
	for depth := 1; depth <= deepest; depth++ {
		serves := c.nameUnits(depth)
		// Environments that leave most units out would only mislead.
		outside := groupsBy(c.units, func(u *unit) string { return u.environment })[""]
		if 2*len(outside) > len(c.units) {
			continue
		}
		if names := len(groupsBy(c.units, func(u *unit) string { return u.name })); serves && names < fewest {
			best = depth
			fewest = names
		}
	}
	c.nameUnits(best)
}

func groupsBy(units []*unit, keyOf func(*unit) string) map[string][]*unit {
	groups := map[string][]*unit{}
	for _, u := range units {
		groups[keyOf(u)] = append(groups[keyOf(u)], u)
	}
	return groups
}

var plainReference = regexp.MustCompile(`^@@stack \d+@@\.outputs\.[\w-]+(\.[A-Za-z_][\w-]*)*$`)

func (u *unit) wordFor(other *unit) string {
	if other.environment == u.environment {
		return other.name
	}
	return other.id()
}

// addEdges writes the inputs and the order, now that the units have names.
func (c *conversion) addEdges(u *unit) {
	var taken []*unit
	for name, text := range u.wired {
		written := stackMarker.ReplaceAllStringFunc(text, func(marker string) string {
			number, _ := strconv.Atoi(stackMarker.FindStringSubmatch(marker)[1]) // it is digits
			taken = append(taken, c.units[number])
			if plainReference.MatchString(text) {
				return u.wordFor(c.units[number])
			}
			return strings.ReplaceAll(u.wordFor(c.units[number]), "/", ".")
		})
		input := map[string]any{"expr": written}
		if plainReference.MatchString(text) {
			input = map[string]any{"from": written}
		}
		if c.showsSecret(u, name, text) {
			input["sensitive"] = false
			c.warn(
				u.placeOf("inputs", name),
				"input %s takes a sensitive output, and its variable is not sensitive; declare it so, and remove `sensitive: false`",
				name,
			)
		}
		u.set(input, "inputs", name)
		if len(input) == 1 && input["from"] != nil {
			u.set(written, "inputs", name)
		}
	}
	var after []string
	for _, needed := range u.follows {
		if !slices.Contains(taken, needed) {
			after = append(after, u.wordFor(needed))
		}
	}
	slices.Sort(after)
	if after != nil {
		u.set(slices.Compact(after), "after")
	}
}

var takenOutput = regexp.MustCompile(`@@stack (\d+)@@\.outputs\W+([\w-]+)`)

// showsSecret goes by the modules on this disk. For the others, `tfgate validate` says so.
func (c *conversion) showsSecret(u *unit, name, text string) bool {
	own := u.module()
	if own == nil {
		return false
	}
	variable, isDeclared := own.Variables[name]
	return isDeclared && !variable.Sensitive &&
		slices.ContainsFunc(takenOutput.FindAllStringSubmatch(text, -1), func(match []string) bool {
			number, _ := strconv.Atoi(match[1]) // it is digits
			from := c.units[number].module()
			return from != nil && slices.Contains(from.SensitiveOutputs, match[2])
		})
}

func (u *unit) module() *tfconfig.Module {
	module, _ := tfconfig.Load(
		u.moduleDir,
		func() (bool, error) { return true, nil },
	) // a run says what is wrong with it
	return module
}

// deriveKeys drops the states' keys if tfgate derives the very same ones.
func (c *conversion) deriveKeys() {
	prefixes := map[string]bool{}
	var configs []map[string]any
	setting := ""
	for _, u := range c.units {
		backend, _ := u.settings["backend"].(map[string]any)
		kind, _ := backend["type"].(string)
		config, _ := backend["config"].(map[string]any)
		setting = terraform.KeySetting(kind)
		key, _ := config[setting].(string)
		end := u.id()
		if setting == "key" {
			end += "/terraform.tfstate"
		}
		prefix := cmp.Or(strings.TrimSuffix(key, end), ".")
		if kind == "local" || path.Join(prefix, end) != key {
			return
		}
		prefixes[path.Clean(prefix)+" "+setting] = true
		configs = append(configs, config)
	}
	if len(prefixes) > 1 {
		return
	}
	prefix := strings.TrimSuffix(slices.Collect(maps.Keys(prefixes))[0], " "+setting)
	for i, u := range c.units {
		delete(configs[i], setting)
		u.set(prefix, "backend", "prefix")
	}
}

// These cannot stand in defaults, nor on an environment.
var ofStackAlone = []string{"sources", "inputs", "after", "keep"}

// How deep a setting is taken apart, so that its common parts are written once.
var depthOf = map[string]int{
	"backend":            3,
	"optional_variables": 2,
	"generate":           2,
	"env":                2,
	"hooks":              2,
	"inputs":             2,
	"extra_args":         2,
}

type leaf struct {
	path  []string
	value any
}

func leavesOf(settings map[string]any, above []string) (leaves []leaf) {
	for key, value := range settings {
		at := append(slices.Clone(above), key)
		if inner, isMap := value.(map[string]any); isMap && len(at) < depthOf[at[0]] {
			leaves = append(leaves, leavesOf(inner, at)...)
		} else {
			leaves = append(leaves, leaf{at, value})
		}
	}
	return leaves
}

func (l leaf) isCommonTo(units []*unit) bool {
	return !slices.ContainsFunc(units, func(u *unit) bool {
		var value any = u.settings
		for _, key := range l.path {
			entries, _ := value.(map[string]any)
			value = entries[key]
		}
		return !reflect.DeepEqual(value, l.value)
	})
}

// layOut writes each setting at the widest place where it holds for every stack.
func (c *conversion) layOut() map[string]any {
	c.chooseEnvironments()
	for _, u := range c.units {
		c.addEdges(u)
	}
	c.deriveKeys()
	file := map[string]any{
		"name":     nameOf([]string{filepath.Base(c.dir)}),
		"defaults": map[string]any{"copy": true, "variables_as_text": true, "look_up": []any{}},
	}
	c.addProgram(file)
	byEnvironment := groupsBy(c.units, func(u *unit) string { return u.environment })
	byName := groupsBy(c.units, func(u *unit) string { return u.name })
	for environment := range byEnvironment {
		if environment != "" {
			setAt(file, []string{"environments", environment}, map[string]any{})
		}
	}
	for _, u := range c.units {
		alike := byName[u.name]
		neighbours := byEnvironment[u.environment]
		for _, one := range leavesOf(u.settings, nil) {
			place := []string{"environments", u.environment, "stacks", u.name}
			switch mayBeShared := !slices.Contains(ofStackAlone, one.path[0]); {
			case mayBeShared && len(byName) > 1 && one.isCommonTo(c.units):
				place = []string{"defaults"}
			case len(alike) > 1 && one.isCommonTo(alike):
				place = []string{"stacks", u.name}
			case mayBeShared && u.environment != "" && len(neighbours) > 1 && one.isCommonTo(neighbours):
				place = []string{"environments", u.environment}
			// A stack needs sources of its own, and an environment's take their place.
			case len(alike) == 1, one.path[0] == "sources" && one.isCommonTo(alike[:1]):
				place = []string{"stacks", u.name}
			}
			setAt(file, append(place, one.path...), one.value)
		}
	}
	for name, alike := range byName {
		finishStack(file, name, alike)
	}
	return file
}

func finishStack(file map[string]any, name string, alike []*unit) {
	stack, _ := file["stacks"].(map[string]any)[name].(map[string]any)
	if sources, _ := stack["sources"].([]any); len(sources) == 1 && sources[0].(map[string]any)["dir"] != nil {
		stack["path"] = sources[0].(map[string]any)["dir"]
		delete(stack, "sources")
	}
	all, _ := file["environments"].(map[string]any)
	switch {
	case all == nil || len(alike) == len(all) && alike[0].environment != "":
	case alike[0].environment == "":
		stack["scope"] = "global"
	default:
		stack["environments"] = slices.Sorted(maps.Keys(groupsBy(alike, func(u *unit) string { return u.environment })))
	}
}

// addProgram names the one that Terragrunt runs, which is OpenTofu wherever that is installed.
func (c *conversion) addProgram(file map[string]any) {
	programs := groupsBy(c.units, func(u *unit) string { return cmp.Or(c.env["TG_TF_PATH"], u.config.Binary) })
	program := slices.Min(slices.Collect(maps.Keys(programs)))
	if len(programs) > 1 {
		c.warn(
			c.units[0].placeOf("terraform_binary"),
			"the units name different programs, and a deployment has one; check binary_path",
		)
	}
	if _, err := process.Find(terraform.OpenTofu, c.env); program == "" && err == nil {
		program = terraform.OpenTofu
	}
	if program != "" {
		file["binary_path"] = c.carried(filepath.Base(program), "terraform_binary")
	}
}
