// Package runway translates the Terraform modules of a runway.yml into a deployment of one environment.
package runway

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/importing"
	"github.com/tfgate/tfgate/module/internal/tree"
)

type translator struct {
	importing.Translator
	environment string
	stacks      *document.Node
}

// Translate converts a Runway file.
func Translate(top *document.Node, setting importing.Setting) (*document.Node, error) {
	top = top.AsPython()
	t := &translator{Translator: importing.Translator{Setting: setting}, stacks: top.Map()}
	// All but the first serve only look-ups, Runway's own tests, or its guess at the environment.
	t.Only(top, "deployments", "variables", "future", "ignore_git_branch", "runway_version", "tests")
	t.refuseLookups(top.Get("deployments"))
	if t.environment = t.Env["DEPLOY_ENVIRONMENT"]; len(t.Environments) == 1 {
		t.environment = t.Environments[0]
	}
	if t.environment == "" || len(t.Environments) > 1 {
		t.Fail(top, "a Runway file runs in one environment, which tfgate does not guess from a branch or a folder; "+
			"name it in the task's environments, or in DEPLOY_ENVIRONMENT")
	}
	earlier := []any{}
	for _, deployment := range t.Items(top.Get("deployments")) {
		earlier = t.addDeployment(deployment, earlier)
	}
	if t.Err == nil && len(t.stacks.Keys()) == 0 {
		t.Fail(top, "no module is enabled for the environment %s", t.environment)
	}
	return t.Finish(top.Map("name", "runway-"+t.environment, "environments", top.Map(t.environment, top.Map()), "stacks", t.stacks))
}

var lookup = regexp.MustCompile(`\$\{(\w[\w.-]*) [^}]*\}?`)

func (t *translator) refuseLookups(n *document.Node) {
	for _, key := range n.Keys() {
		t.refuseLookups(n.Get(key))
	}
	if n.IsList() {
		for _, item := range t.Items(n) {
			t.refuseLookups(item)
		}
	}
	if text, isText := n.Plain().(string); isText && lookup.MatchString(text) {
		t.Fail(n, `the look-up %s is not supported; write the value, or Jinja such as "{{ lookup('env', 'NAME') }}"`, lookup.FindStringSubmatch(text)[1])
	}
}

// addDeployment adds its stacks after the earlier ones, and returns the last of its own.
func (t *translator) addDeployment(deployment *document.Node, earlier []any) (last []any) {
	t.Only(deployment, "name", "modules", "regions", "parallel_regions", "environments", "parameters", "module_options", "env_vars",
		"assume_role", "account_id", "account_alias")
	for _, key := range []string{"account_id", "account_alias"} {
		t.Refuse(deployment, key, "set allowed_account_ids in the module's aws provider")
	}
	regions, inParallel := deployment.Get("regions"), cmp.Or(deployment.Get("parallel_regions"), deployment.Get("regions", "parallel"))
	if len(t.Items(inParallel)) > 0 {
		regions = inParallel
	}
	if len(t.Items(regions)) == 0 {
		t.Fail(deployment, "a deployment needs regions")
	}
	for _, region := range t.Strings(regions) {
		before := earlier
		for _, module := range t.Items(t.Need(deployment, "modules")) {
			before = t.addStep(deployment, module, region, before)
		}
		if last = append(last, before...); regions != inParallel {
			earlier, last = before, before
		}
	}
	return last
}

// addStep adds a module, or several that run side by side.
func (t *translator) addStep(deployment, step *document.Node, region string, earlier []any) (added []any) {
	modules := []*document.Node{step}
	if step.Get("parallel") != nil {
		modules = t.Items(t.Only(step, "parallel", "name", "tags").Get("parallel"))
	}
	for _, module := range modules {
		if !module.IsMap() {
			module = module.Map("path", module)
		}
		stack := t.stack(deployment, module, region)
		if stack == nil {
			continue
		}
		name := t.nameOf(deployment, module, region)
		stack.Set("after", slices.Clone(earlier))
		t.stacks.Set(name, stack)
		added = append(added, name)
	}
	if added == nil {
		return earlier
	}
	return added
}

var notInName = regexp.MustCompile(`[^\w-]+`)

func (t *translator) nameOf(deployment, module *document.Node, region string) string {
	own := cmp.Or(t.String(module.Get("name")), filepath.Base(tree.From(t.Base, t.String(module.Get("path")))))
	for _, name := range []string{own, t.String(deployment.Get("name")) + "-" + own} {
		if name = strings.Trim(notInName.ReplaceAllString(strings.TrimSuffix(name, ".tf")+"-"+region, "-"), "-"); t.stacks.Get(name) == nil {
			return name
		}
	}
	t.Fail(module, "two modules would both be the stack %s in %s; give one a name", own, region)
	return ""
}

// isEnabled reads the key environments, or a value in it.
func (t *translator) isEnabled(rule *document.Node, region string) bool {
	if rule.IsMap() {
		return len(rule.Keys()) == 0 || rule.Get(t.environment) != nil && t.isEnabled(rule.Get(t.environment), region)
	}
	if enabled, isBoolean := rule.Plain().(bool); isBoolean {
		return enabled
	}
	accepted := t.Strings(rule)
	if len(accepted) == 0 || slices.Contains(accepted, region) {
		return true
	}
	for _, value := range accepted {
		if account, place, _ := strings.Cut(value, "/"); strings.Trim(account, "0123456789") == "" && (place == "" || place == region) {
			t.Fail(rule, "environments.%s names an account, which tfgate cannot look up; write true or the region, "+
				"and set allowed_account_ids in the module's aws provider", t.environment)
		}
	}
	return false
}
