package runway

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// module is one with its look-ups resolved, and with all that is merged into it.
type module struct {
	*document.Node
	dir string
}

func (t *translator) readModule(v visit, given *document.Node) module {
	t.Only(given, "name", "path", "type", "class_path", "tags", "environments", "parameters", "options", "env_vars")
	given = t.resolve(given)
	dir := tree.From(t.Base, t.String(t.fixed(given.Get("path"))))
	return module{merge(merge(v.shared, given), t.ownFile(given, dir)), dir}
}

// shared gives what the next module starts from.
func (m module) shared() *document.Node {
	kept := m.Map()
	for key := range sharedKeys {
		kept.Set(key, m.Get(key))
	}
	return kept
}

// merge is Runway's: maps merge deeply, two lists are joined, and anything else is replaced.
func merge(earlier, later *document.Node) *document.Node {
	switch {
	case later == nil, later.IsBare() && earlier.IsMap():
		return earlier
	case earlier.IsList() && later.IsList():
		joined := []any{}
		for _, item := range slices.Concat(itemsOf(earlier), itemsOf(later)) {
			joined = append(joined, item)
		}
		return later.From(later.Name, joined)
	case earlier.IsMap() && later.IsMap():
		merged := later.Map()
		for _, key := range slices.Concat(earlier.Keys(), later.Keys()) {
			merged.Set(key, merge(earlier.Get(key), later.Get(key)))
		}
		return merged
	}
	return later
}

func itemsOf(list *document.Node) []*document.Node { return new(document.Reader).Items(list) }

// ownFile reads runway.module.yml, in which Runway resolves no look-up.
func (t *translator) ownFile(given *document.Node, dir string) *document.Node {
	path := filepath.Join(dir, "runway.module.yml")
	if !tree.Exists(path) {
		return nil
	}
	own, err := document.ReadFile(path)
	if err != nil {
		t.Fail(given, "%w", err)
	}
	return t.Only(own.AsPython(), "environments", "parameters", "options", "env_vars")
}

// stack is nil for a module that is not enabled here, and for another kind that the run's selection leaves to Runway.
func (t *translator) stack(v visit, m module) *document.Node {
	kind := t.kindOf(m)
	if kind != "terraform" && len(t.Stacks) > 0 {
		return nil
	}
	accounts, isEnabled := t.accountsOf(v, m.Get("environments"))
	if !isEnabled {
		return nil
	}
	if kind != "terraform" {
		t.Fail(m.Node, "the module %s is %s, and tfgate runs only Terraform; select those with runway_tags, "+
			"or with '*' in the task's stacks, and leave this one to Runway", filepath.Base(m.dir), kind)
	}
	if path := t.String(m.Get("path")); strings.Contains(path, "::") {
		t.Fail(
			m.Node,
			"the remote path %s is not supported; check it out, or use a git source in tfgate's own format",
			path,
		)
	}
	return t.terraformStack(v, m, accounts)
}

var typesOfFolders = map[string]string{
	".cdk": "cdk",
	".cfn": "cloudformation",
	".sls": "serverless",
	".web": "static",
	".k8s": "kubernetes",
	".tf":  "terraform",
}

func (t *translator) kindOf(m module) string {
	if m.Get("class_path").IsSet() {
		return "of a class of its own"
	}
	if kind := cmp.Or(t.String(m.Get("type")), typesOfFolders[filepath.Ext(m.dir)]); kind != "" {
		return kind
	}
	has := func(pattern string) bool {
		found, _ := fs.Glob(os.DirFS(m.dir), pattern) // the patterns are valid
		return found != nil
	}
	switch {
	case has("serverless.*") && has("package.json"):
		return "serverless"
	// The run says that there is no such folder.
	case has("*.tf"), !tree.IsDir(m.dir):
		return "terraform"
	}
	return "without a *.tf file"
}

// accountsOf reads the key environments. Where that names accounts, the stack is held to them.
func (t *translator) accountsOf(v visit, rule *document.Node) (accounts []string, isEnabled bool) {
	for len(rule.Keys()) > 0 {
		rule = rule.Get(t.environment)
		if rule == nil {
			return nil, false
		}
	}
	if t.fixed(rule).Plain() == false {
		return nil, false
	}
	if id := t.String(t.fixed(v.account)); id != "" {
		accounts = []string{id}
	}
	if rule.IsMap() || rule.Plain() == true || len(t.Items(rule)) == 0 || slices.Contains(t.Strings(rule), v.region) {
		return accounts, true
	}
	var named []string
	for _, value := range t.Strings(rule) {
		id, region, _ := strings.Cut(value, "/")
		isAccount := id != "" && strings.Trim(id, "0123456789") == ""
		if isAccount && (region == "" || region == v.region) && (accounts == nil || accounts[0] == id) {
			named = append(named, id)
		}
	}
	return named, named != nil
}

// asEnvironment reads env_vars, in which a list is the parts of a path.
func (t *translator) asEnvironment(given *document.Node) *document.Node {
	env := t.env.Map()
	for _, name := range t.Keys(given) {
		value := given.Get(name)
		if value.IsList() {
			value = value.From(name, tree.From(t.Base, filepath.Join(t.Strings(t.fixed(value))...)))
		}
		env.Set(name, value)
	}
	return env
}
