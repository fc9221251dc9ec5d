package terragrunt

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// unit is a folder with a terragrunt.hcl.
type unit struct {
	dir string
	// files holds its own, and then those that it includes, the strongest first.
	files     []*file
	config    rendered
	hasFailed bool

	// settings is the stack's, but for those that name other stacks.
	settings map[string]any
	// wired holds the expression of each input, and follows all the units that it depends on.
	wired   map[string]string
	follows []*unit
	// moduleDir is empty unless its module is on this disk.
	moduleDir string

	environment, name string
}

// rendered is what `terragrunt render` gives.
type rendered struct {
	Inputs       map[string]any
	Dependencies struct{ Paths []string }
	Dependency   map[string]struct {
		ConfigPath  string `json:"config_path"`
		Enabled     any
		MockOutputs map[string]any `json:"mock_outputs"`
	}
	Terraform struct {
		Source          string
		BeforeHook      map[string]hook           `json:"before_hook"`
		AfterHook       map[string]hook           `json:"after_hook"`
		ErrorHook       map[string]hook           `json:"error_hook"`
		ExtraArguments  map[string]extraArguments `json:"extra_arguments"`
		IncludeInCopy   []string                  `json:"include_in_copy"`
		ExcludeFromCopy []string                  `json:"exclude_from_copy"`
	}
	RemoteState *struct {
		Backend    string
		Config     map[string]any
		Encryption any
	} `json:"remote_state"`
	Generate map[string]struct {
		Path     string
		IfExists string `json:"if_exists"`
		Contents any
		Disable  any
	}
	Exclude struct {
		If      any
		Actions []string
	}
	Errors struct {
		Retry []struct {
			Errors   []any       `json:"retryable_errors"`
			Attempts json.Number `json:"max_attempts"`
			Seconds  json.Number `json:"sleep_interval_sec"`
		}
		Ignore []any
	}
	Feature        map[string]any
	Engine         any
	PreventDestroy any         `json:"prevent_destroy"`
	Binary         string      `json:"terraform_binary"`
	DownloadDir    string      `json:"download_dir"`
	Role           string      `json:"iam_role"`
	SessionName    string      `json:"iam_assume_role_session_name"`
	RoleSeconds    json.Number `json:"iam_assume_role_duration"`
	WebIdentity    string      `json:"iam_web_identity_token"`
}

// isLeftOut is true for a unit that Terragrunt does not run either.
func (c *conversion) isLeftOut(u *unit) bool {
	exclude := u.config.Exclude
	coversApply := func(action string) bool { return action == "apply" || strings.HasPrefix(action, "all") }
	isForApply := slices.ContainsFunc(exclude.Actions, coversApply)
	if exclude.If == true && isForApply {
		c.warn(u.placeOf("exclude"), "%s is excluded, so it is left out", c.relative(u.dir))
		c.excluded = append(c.excluded, u.dir)
		return true
	}
	configuration, _ := fs.Glob(os.DirFS(u.dir), "*.t[fo]*") // the pattern is valid
	// It only holds settings for others.
	return !u.hasFailed && u.config.Terraform.Source == "" && configuration == nil && len(u.files) == 1
}

// folders gives the unit's own, and then its module's if that is another one on this disk.
func (u *unit) folders() []string {
	if u.moduleDir == "" || u.moduleDir == u.dir {
		return []string{u.dir}
	}
	return []string{u.dir, u.moduleDir}
}

// set puts a value at a path of the unit's settings.
func (u *unit) set(value any, path ...string) { setAt(u.settings, path, value) }

func setAt(settings map[string]any, path []string, value any) {
	for _, key := range path[:len(path)-1] {
		if settings[key] == nil {
			settings[key] = map[string]any{}
		}
		settings, _ = settings[key].(map[string]any)
	}
	settings[path[len(path)-1]] = value
}

func (c *conversion) translate(u *unit) {
	if u.hasFailed {
		return
	}
	u.settings = map[string]any{}
	c.addSources(u)
	c.addBackend(u)
	c.addGenerated(u)
	c.addInputs(u)
	c.addOrder(u)
	c.addHooks(u)
	c.addArguments(u)
	c.addRole(u)
	c.addRetry(u)
	if c.isFixed(u.config.PreventDestroy, u.placeOf("prevent_destroy"), "prevent_destroy") &&
		u.config.PreventDestroy == true {
		u.set(true, "keep")
	}
	if exclude := u.config.Exclude; c.isFixed(exclude.If, u.placeOf("exclude"), "exclude") && exclude.If == true &&
		slices.Contains(exclude.Actions, "destroy") {
		u.set(true, "keep")
	}
	for name := range u.config.Feature {
		c.warn(u.placeOf("feature", name), "feature %q is written out with its default", name)
	}
	if u.config.Engine != nil {
		c.refuse(u.placeOf("engine"), "engine: tfgate runs Terraform or OpenTofu itself; remove it")
	}
}

func (c *conversion) addInputs(u *unit) {
	u.wired = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(u.config.Inputs)) {
		value := u.config.Inputs[name]
		if found := c.markers.wireIn(name); found != nil {
			c.refuse(
				found.file.place(found.at),
				"inputs: a dependency decides which there are; give each input its own line",
			)
			continue
		}
		switch {
		case !hasWire(value):
			u.set(c.carried(value, "input "+name), "optional_variables", name)
			if strings.Contains(fmt.Sprint(value), c.dir+"/") {
				c.warn(u.placeOf("inputs", name), "input %s has this checkout's own path in it", name)
			}
		case u.mayBeJoined(name):
			c.refuse(
				u.placeOf("inputs", name),
				"input %s: a deep merge may join it with another value; write the whole value in one place",
				name,
			)
		default:
			c.addWired(u, name, value)
		}
	}
}

func (c *conversion) addWired(u *unit, name string, value any) {
	made := &wiring{c: c, unit: u, name: name}
	u.wired[name] = made.of(value)
	if made.hasGap != "" {
		delete(u.wired, name)
		u.set(
			map[string]any{
				"expr": gap(u.placeOf("inputs", name) + ": an expression over outputs, with " + made.hasGap),
			},
			"inputs",
			name,
		)
	}
}

// mayBeJoined is true for an input that two of the unit's files set, where one is merged deeply.
func (u *unit) mayBeJoined(name string) bool {
	isDeep := slices.ContainsFunc(u.files[0].body.Blocks, func(block *hclsyntax.Block) bool {
		strategy := block.Body.Attributes["merge_strategy"]
		return block.Type == "include" && strategy != nil && strings.HasPrefix(literalText(strategy.Expr), "deep")
	})
	setters := 0
	for _, f := range u.files {
		if _, isSet := find(f.body, []string{"inputs", name}); isSet {
			setters++
		}
	}
	return isDeep && setters > 1
}

// stackFor gives the marker of the unit that a dependency leads to.
func (c *conversion) stackFor(u *unit, name, place string) string {
	dependency, isDeclared := u.config.Dependency[name]
	if !isDeclared || dependency.Enabled == false || dependency.MockOutputs["skips"] == true {
		c.refuse(place, "dependency %q is missing or gives only its mocks; write the value that is meant", name)
		return ""
	}
	c.isFixed([]any{dependency.Enabled, dependency.MockOutputs}, u.placeOf("dependency", name), "dependency "+name)
	needed := c.unitAt(u, dependency.ConfigPath, u.placeOf("dependency", name))
	return fmt.Sprintf("@@stack %d@@", slices.Index(c.units, needed))
}

// unitAt is nil after a refusal.
func (c *conversion) unitAt(from *unit, path, place string) *unit {
	if !c.isFixed(path, place, "a dependency's path") {
		return nil
	}
	dir := tree.Resolved(tree.From(from.dir, path))
	if filepath.Base(dir) == unitFile {
		dir = filepath.Dir(dir)
	}
	i := slices.IndexFunc(c.units, func(u *unit) bool { return u.dir == dir })
	if i < 0 && slices.Contains(c.excluded, dir) {
		c.refuse(place, "it depends on %s, which is excluded; exclude both, or neither", c.relative(dir))
		return nil
	}
	if i < 0 {
		c.refuse(
			place,
			"it depends on %s, which is no unit of this conversion; convert a folder that has both",
			c.relative(dir),
		)
		return nil
	}
	return c.units[i]
}

func (c *conversion) addOrder(u *unit) {
	paths := slices.Clone(u.config.Dependencies.Paths)
	for _, dependency := range u.config.Dependency {
		paths = slices.DeleteFunc(paths, func(path string) bool { return path == dependency.ConfigPath })
	}
	for _, path := range paths {
		u.follows = append(u.follows, c.unitAt(u, path, u.placeOf("dependencies")))
	}
	for name, dependency := range u.config.Dependency {
		if dependency.Enabled != false {
			u.follows = append(u.follows, c.unitAt(u, dependency.ConfigPath, u.placeOf("dependency", name)))
		}
	}
}

func (c *conversion) addGenerated(u *unit) {
	for name, generated := range u.config.Generate {
		place := u.placeOf("generate", name)
		path := filepath.Clean(generated.Path)
		isThere := tree.Exists(filepath.Join(u.dir, path)) ||
			u.moduleDir != "" && tree.Exists(filepath.Join(u.moduleDir, path))
		switch {
		case !c.isFixed([]any{generated.Disable, path}, place, "generate "+name), generated.Disable == true:
		case filepath.Base(path) != path || strings.HasPrefix(path, ".terraform"):
			c.refuse(
				place,
				"generate %q: %s is not a file of the module's own folder; write it with a before_hook",
				name,
				path,
			)
		case generated.IfExists == "skip" && isThere:
		case generated.IfExists == "skip" && u.moduleDir == "" && u.settings["overlay"] == true:
			c.refuse(
				place,
				"generate %q: whether it is skipped depends on a module that is not here; use overwrite",
				name,
			)
		default:
			u.set(c.carried(generated.Contents, fmt.Sprintf("generate %q", name)), "generate", path)
			if isThere || u.moduleDir == "" && generated.IfExists == "overwrite" {
				u.set(true, "overlay")
			}
		}
	}
}

func (c *conversion) addRole(u *unit) {
	config := u.config
	if config.WebIdentity != "" {
		c.refuse(
			u.placeOf("iam_web_identity_token"),
			"iam_web_identity_token: give AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE to the run instead",
		)
	}
	if config.Role == "" {
		return
	}
	u.set(c.carried(config.Role, "iam_role"), "assume_role", "role_arn")
	u.set(true, "assume_role", "everywhere")
	if config.SessionName != "" {
		u.set(c.carried(config.SessionName, "iam_assume_role_session_name"), "assume_role", "session_name")
	}
	if config.RoleSeconds != "" {
		u.set(config.RoleSeconds.String()+"s", "assume_role", "duration")
	}
}

func (c *conversion) addRetry(u *unit) {
	if len(u.config.Errors.Ignore) > 0 {
		c.refuse(u.placeOf("errors", "ignore"), "errors.ignore: tfgate passes over no failure; remove it")
	}
	var patterns []any
	for _, retry := range u.config.Errors.Retry {
		patterns = append(patterns, retry.Errors...)
		u.set(
			map[string]any{"errors": patterns, "attempts": retry.Attempts, "delay": retry.Seconds.String() + "s"},
			"retry",
		)
	}
	c.isFixed(patterns, u.placeOf("errors"), "errors.retry")
}
