// Package runway translates the Terraform modules of a runway.yml into a deployment of one environment.
//
// Runway changes its own settings as it goes, and its users' states were made so. This package therefore goes through
// the file as a run of Runway does, and keeps what that keeps: a deployment's env_vars and role for the later
// deployments, and a module's parameters, options and environments for the later modules of its deployment.
package runway

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/dialect/importing"
	"github.com/tfgate/tfgate/module/internal/document"
)

type translator struct {
	importing.Translator
	environment string
	variables   *document.Node
	stacks      *document.Node
	// env holds what the deployments so far have added to the environment, and roles the roles that they have kept.
	env   *document.Node
	roles []*document.Node
}

// Translate converts a Runway file.
func Translate(top *document.Node, setting importing.Setting) (*document.Node, error) {
	top = top.AsPython()
	t := &translator{Translator: importing.Translator{Setting: setting}, stacks: top.Map()}
	// The last four serve only Runway's own tests, or its guess at the environment.
	t.Only(top, "deployments", "variables", "future", "ignore_git_branch", "runway_version", "tests")
	t.chooseEnvironment(top)
	t.env = top.Map("DEPLOY_ENVIRONMENT", t.environment)
	t.variables = t.readVariables(top)
	earlier := []any{}
	for _, deployment := range t.Items(top.Get("deployments")) {
		earlier = t.addDeployment(deployment, earlier)
	}
	if len(t.stacks.Keys()) == 0 && len(t.RunwayTags) > 0 {
		t.Fail(
			top,
			"no module that is enabled for the environment %s has the tags %s",
			t.environment,
			strings.Join(t.RunwayTags, ", "),
		)
	}
	if len(t.stacks.Keys()) == 0 {
		t.Fail(top, "no Terraform module is enabled for the environment %s", t.environment)
	}
	// With a name of its own, a choice of tags does not take the other modules for removed ones.
	name := strings.Join(append([]string{"runway", t.environment}, slices.Sorted(slices.Values(t.RunwayTags))...), "-")
	return t.Finish(top.Map(
		"name", notInName.ReplaceAllString(name, "-"),
		"environments", top.Map(t.environment, top.Map()),
		"stacks", t.stacks,
	))
}

func (t *translator) chooseEnvironment(top *document.Node) {
	t.environment = t.Env["DEPLOY_ENVIRONMENT"]
	if len(t.Environments) == 1 {
		t.environment = t.Environments[0]
	}
	if t.environment == "" || len(t.Environments) > 1 {
		t.Fail(top, "a Runway file runs in one environment, which tfgate does not guess from a branch or a folder; "+
			"name it in the task's environments, or in DEPLOY_ENVIRONMENT")
	}
}

// visit is one deployment in one region.
type visit struct {
	deployment *document.Node
	region     string
	// shared holds the keys of a module that the deployment gives, with what its modules so far have added.
	shared *document.Node
	// roles holds those that are assumed in turn.
	roles   []*document.Node
	account *document.Node
}

// sharedKeys gives a deployment's key for each of a module's that it may set.
var sharedKeys = map[string]string{
	"environments": "environments",
	"parameters":   "parameters",
	"options":      "module_options",
}

// addDeployment adds its stacks after the earlier ones, and returns the last of its own.
func (t *translator) addDeployment(deployment *document.Node, earlier []any) []any {
	t.Only(
		deployment,
		"name", "modules", "regions", "parallel_regions", "environments", "parameters", "module_options", "env_vars",
		"assume_role", "account_id", "account_alias",
	)
	steps := t.taggedSteps(deployment)
	if len(steps) == 0 {
		return earlier
	}
	t.Refuse(deployment, "account_alias", "write the account's account_id")
	regions, inParallel := t.regionsOf(deployment)
	role := t.roleOf(deployment)
	t.env = document.Merge(t.env, t.asEnvironment(t.resolve(deployment.Get("env_vars"))))
	v := visit{deployment: deployment, shared: deployment.Map(), roles: t.roles}
	if role != nil {
		v.roles = append(slices.Clone(t.roles), role)
	}
	if inParallel {
		return t.addRegionsSideBySide(v, regions, steps, earlier)
	}
	for _, region := range regions {
		earlier = t.addRegion(&v, region, steps, earlier)
	}
	if !t.Bool(t.fixed(t.resolve(deployment.Get("assume_role", "post_deploy_env_revert")))) {
		t.roles = v.roles
	}
	return earlier
}

// addRegionsSideBySide keeps nothing, since Runway runs each in a process of its own.
func (t *translator) addRegionsSideBySide(v visit, regions []string, steps []step, earlier []any) (last []any) {
	env := t.env
	for _, region := range regions {
		own := v
		last = append(last, t.addRegion(&own, region, steps, earlier)...)
	}
	t.env = env
	return last
}

func (t *translator) addRegion(v *visit, region string, steps []step, earlier []any) []any {
	v.region = region
	t.env = document.Merge(t.env, t.env.Map("AWS_REGION", region, "AWS_DEFAULT_REGION", region))
	v.account = t.resolve(v.deployment.Get("account_id"))
	v.shared = document.Merge(v.shared.Map(), v.shared)
	// A key that the deployment does not set keeps what the modules have put there in the region before.
	for key, own := range sharedKeys {
		if given := v.deployment.Get(own); given.IsSet() && (!given.IsMap() || len(given.Keys()) > 0) {
			v.shared.Set(key, t.resolve(given))
		}
	}
	for _, one := range steps {
		earlier = t.addStep(v, one, earlier)
	}
	return earlier
}

func (t *translator) regionsOf(deployment *document.Node) (regions []string, inParallel bool) {
	given := t.fixed(t.resolve(deployment.Get("regions")))
	parallel := cmp.Or(t.fixed(t.resolve(deployment.Get("parallel_regions"))), given.Get("parallel"))
	if len(t.Items(parallel)) > 0 {
		return t.Strings(parallel), true
	}
	if len(t.Items(given)) == 0 {
		t.Fail(deployment, "a deployment needs regions")
	}
	return t.Strings(given), false
}

// roleOf is nil for a deployment that assumes none.
func (t *translator) roleOf(deployment *document.Node) *document.Node {
	role := t.fixed(t.resolve(deployment.Get("assume_role")))
	if role.IsSet() && !role.IsMap() {
		role = role.Map("arn", role)
	}
	if t.String(t.Only(role, "arn", "duration", "session_name", "post_deploy_env_revert").Get("arn")) == "" {
		return nil
	}
	return role.Map(
		"role_arn", role.Get("arn"), "session_name", cmp.Or(t.String(role.Get("session_name")), "runway"),
		"duration", cmp.Or(t.String(role.Get("duration")), "3600")+"s",
	)
}

// step is a module, or several that run side by side.
type step struct {
	modules    []*document.Node
	inParallel bool
}

// taggedSteps leaves out each module that lacks one of the run's tags.
func (t *translator) taggedSteps(deployment *document.Node) (steps []step) {
	for _, item := range t.Items(t.Need(deployment, "modules")) {
		one := step{inParallel: item.Get("parallel") != nil}
		modules := []*document.Node{item}
		if one.inParallel {
			modules = t.Items(t.Only(item, "parallel", "name", "tags").Get("parallel"))
		}
		for _, module := range modules {
			if !module.IsMap() {
				module = module.Map("path", module)
			}
			isMissing := func(tag string) bool { return !slices.Contains(t.Strings(module.Get("tags")), tag) }
			if !slices.ContainsFunc(t.RunwayTags, isMissing) {
				one.modules = append(one.modules, module)
			}
		}
		if one.modules != nil {
			steps = append(steps, one)
		}
	}
	return steps
}

func (t *translator) addStep(v *visit, one step, earlier []any) (added []any) {
	for _, given := range one.modules {
		m := t.readModule(*v, given)
		if !one.inParallel {
			v.shared = m.shared()
		}
		stack := t.stack(*v, m)
		if stack == nil {
			continue
		}
		name := t.nameOf(*v, m)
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

func (t *translator) nameOf(v visit, m module) string {
	own := cmp.Or(t.String(m.Get("name")), filepath.Base(m.dir))
	for _, name := range []string{own, t.String(v.deployment.Get("name")) + "-" + own} {
		name = strings.Trim(notInName.ReplaceAllString(strings.TrimSuffix(name, ".tf")+"-"+v.region, "-"), "-")
		if t.stacks.Get(name) == nil {
			return name
		}
	}
	t.Fail(m.Node, "two modules would both be the stack %s in %s; give one a name", own, v.region)
	return ""
}
