package dialect

import "testing"

func runwayWith(modules string) string { return deployments("modules: [" + modules + "]") }

// deployments gives each a region, unless it has its own.
func deployments(each ...string) string {
	text := "variables: {n: 7, on: yes, m: {dev: [a, b], k: v}}\ndeployments:\n"
	for _, settings := range each {
		text += "- {<<: {regions: [r1]}, " + settings + "}\n"
	}
	return text
}

func TestRunwayModules(t *testing.T) {
	const mixed = "{path: a.cfn, parameters: {p: '${cfn s.Out}'}}, {path: b.tf, tags: [x, z]}, {path: c.tf, tags: [x]}"
	all := []string{"*"}
	modules := map[string]string{"b.tf/main.tf": "", "c.tf/main.tf": ""}
	remote := func(workspaces string) map[string]string {
		return map[string]string{
			"a.tf/main.tf": "terraform {\nbackend \"remote\" {\nworkspaces { " + workspaces + " }\n}\n}",
		}
	}
	check(t, []imported{
		{text: runwayWith("a.tf, {parallel: [b.tf, c.tf]}, d.tf"), want: `"after":["dev/b-r1","dev/c-r1"]`},
		{text: runwayWith("a.tf, a.tf"), want: "give one a name"},
		{text: runwayWith("{path: a.tf, options: {args: {plan: [-target=a.b]}}}"), want: "args.plan has -target=a.b"},
		{
			text: runwayWith("{path: a.tf, options: {terraform_version: latest}}"),
			want: "the version latest is not supported",
		},

		{text: runwayWith(mixed), want: "f.yml:3: the module a.cfn is cloudformation"},
		{text: runwayWith(mixed), stacks: all, beside: modules, want: `"after":["dev/b-r1"]`},
		{
			text:   runwayWith(mixed),
			stacks: all,
			beside: map[string]string{"b.tf/main.tf": `variable "p" {}`},
			want:   "look-up cfn is not",
		},
		{
			text:        runwayWith(mixed),
			ToolOptions: ToolOptions{RunwayTags: []string{"x", "z"}},
			want:        `"update_modules":true}],`,
		},
		{text: runwayWith(mixed), ToolOptions: ToolOptions{RunwayTags: []string{"w"}}, want: "has the tags w"},

		{text: runwayWith("a.tf"), beside: remote(`name = "w"`), want: "dev/a-r1 in default"},
		{
			text:   runwayWith("{path: a.tf, parameters: {p: 1}}"),
			beside: remote(`prefix = "w"`),
			want:   `"variables":{"p":1}`,
		},
		{text: runwayWith("a.tf"), beside: remote(`prefix = "w"`), want: "dev/a-r1 in dev"},
	})
}

func TestRunwayAccounts(t *testing.T) {
	const one, other = "111111111111", "222222222222"
	enabledIn := func(rule string) string { return "modules: [{path: a.tf, environments: {dev: " + rule + "}}]" }
	check(t, []imported{
		{text: deployments("account_id: " + one + ", modules: [a.tf]"), want: `"aws_accounts":["` + one + `"]`},
		{text: deployments(enabledIn("[" + one + "/r1, " + other + "/r2]")), want: `"aws_accounts":["` + one + `"]`},
		{text: deployments("account_id: " + one + ", " + enabledIn(other)), want: "no Terraform module is enabled"},
		{text: deployments(enabledIn("r2")), want: "no Terraform module is enabled"},
		{text: deployments(enabledIn("r1")), want: `"region":"r1"`},
		{text: deployments("account_id: 12, modules: [a.tf]"), want: `"12" is no AWS account`},
	})
}

// Each of these was seen in a run of Runway.
func TestWhatRunwayKeeps(t *testing.T) {
	const two = "regions: [r1, r2], modules: [{path: a.tf, parameters: {l: [a]}}, {path: b.tf, env_vars: {M: m}}]"
	role := func(name string) string { return `"role_arn":"` + name + `","session_name":"runway"` }
	check(t, []imported{
		{
			text: deployments("parameters: {l: [d]}, " + two),
			want: "dev/b-r2 in dev: AWS_REGION=r2 AWS_DEFAULT_REGION=r2 DEPLOY_ENVIRONMENT=dev M=m TF_VAR_l=['d', 'a'];",
		},
		{text: deployments(two), want: "AWS_DEFAULT_REGION=r2 DEPLOY_ENVIRONMENT=dev TF_VAR_l=['a', 'a'];"},
		{
			text: runwayWith(
				"{path: a.tf, options: {args: [-lock=false]}}, {path: b.tf, options: {args: [-no-color]}}",
			),
			want: `["-lock=false","-no-color"]`,
		},
		{text: runwayWith("{path: a.tf, environments: {prod: true}}, b.tf"), want: "no Terraform module is enabled"},
		{
			text: deployments(
				"env_vars: {D: d}, modules: [a.tf]",
				"modules: [{path: b.tf, parameters: {p: '${env D}'}}]",
			),
			want: "D=d TF_VAR_p=d;",
		},
		{
			text: deployments("assume_role: one, modules: [a.tf]", "assume_role: two, modules: [b.tf]"),
			want: role("two") + `,"through":[{"duration":"3600s",` + role("one"),
		},
		{
			text: deployments(
				"assume_role: {arn: one, post_deploy_env_revert: true}, modules: [a.tf]",
				"modules: [b.tf]",
			),
			want: `"update_modules":true}],`,
		},
		{
			text: deployments("assume_role: one, parallel_regions: [r1], modules: [a.tf]", "modules: [b.tf]"),
			want: `"update_modules":true}],`,
		},
		{text: deployments("assume_role: one, modules: [a.tf]", "modules: [b.tf]"), want: role("one") + `}}],`},
	})
}

func TestRunwayLookUps(t *testing.T) {
	var cases []imported
	for text, want := range map[string]string{
		"${env USER}-${var n}":                     "=ada-7;",
		"$${env NONE::default=${env USER}-x}}":     "=$ada-x};",
		"${env AWS_REGION}":                        "=r1;",
		"${var m.${env DEPLOY_ENVIRONMENT}}":       "=['a', 'b'];",
		"${var m.dev::transform=str, delimiter=+}": "=a+b;",
		"${var on}":      "=True;",
		"${var\u00a0 n}": "=7;",
		"${var none::default=Yes, transform=bool}":     "=True;",
		"${env NONE::default=null}":                    "=None;",
		"${env NONE::default=null, transform=str}":     "=null;",
		"${env JSON::load=json, get=a.b}":              "=[1, 'x'];",
		"${env NONE::default=a: off, load=yaml,get=a}": "=False;",
		"${var file}":             "=from the file;",
		"${not_one}":              "=${not_one};",
		"${env NONE}":             "f.yml:3: the look-up env finds no NONE",
		"${env EMPTY::default=x}": "finds no EMPTY",
		"a${var on}":              "must give a text or a number",
		"${env USER":              "has no closing brace",
		"${ssm /name}":            "the look-up ssm is not supported",
	} {
		cases = append(cases, imported{
			text:   runwayWith("{path: a.tf, parameters: {p: '" + text + "'}}"),
			beside: map[string]string{"runway.variables.yml": "file: from the file"},
			want:   want,
		})
	}
	check(t, cases)
}
