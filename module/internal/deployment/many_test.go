package deployment

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/document"
)

func load(text string) (*Deployment, error) {
	top, err := document.Parse("d.yml", []byte("name: d\n"+text))
	if err != nil {
		return nil, err
	}
	return Load(top, Options{Base: "/base"})
}

// outline has a line for each stack, or the error.
func outline(text string) string {
	d, err := load(text)
	if err != nil {
		return err.Error()
	}
	var lines strings.Builder
	for _, s := range d.Stacks {
		fmt.Fprintf(
			&lines,
			"%s %v needs %v forbids %d from %q",
			s.ID,
			s.Variables,
			s.Needs,
			len(s.Settings.Forbid),
			s.MovedFrom,
		)
		for _, input := range s.Inputs {
			for _, origin := range input.From {
				fmt.Fprintf(&lines, " keys %v", origin.Keys)
			}
		}
		fmt.Fprintf(&lines, " hooks %v files %v\n", s.Hooks, s.Generate)
	}
	return lines.String()
}

func TestManyStacks(t *testing.T) {
	const two = "stacks:\n  t: {path: t, for_each: [a, b]}\n"
	for _, c := range []struct{ text, wanted string }{
		{"stacks: {t: {path: t, each: n, variables: {s: 1}, for_each: {a: {variables: {s: 2}}, b: }}}", "t-a map[n:a s:2]"},
		{"stacks: {t: {path: t, each: n, variables: {s: 1}, for_each: {a: {variables: {s: 2}}, b: }}}", "t-b map[n:b s:1]"},
		{"stacks: {t: {path: t, forbid: [{address: x}], for_each: {a: {forbid: [{address: y}]}}}}", "forbids 2"},
		{"environments: {dev: , prod: {stacks: {t: {variables: {x: 1}}, t-b: {variables: {y: 2}}}}}\n" + two, "prod/t-b map[x:1 y:2]"},
		{two + "  p: {path: p, inputs: {u: t.outputs.u}}", `p map[] needs [t-a t-b] forbids 0 from "" keys [a b]`},
		{two + "  p: {path: p, inputs: {u: {expr: 'values(t.outputs.u)'}}}", "keys [a b]"},
		{two + "  p: {path: p, inputs: {u: t-b.outputs.u}}", "p map[] needs [t-b]"},
		{two + "  p: {path: p, after: [t]}", "p map[] needs [t-a t-b]"},
		{two + "  p: {path: p, for_each: [b], inputs: {u: t.outputs.u}}", "p-b map[] needs [t-b]"},
		{two + "  p: {path: p, for_each: [c], inputs: {u: t.outputs.u}}", `d.yml:4: p-c refers to t, whose for_each has no key "c"`},
		{"retire: [t-a]\n" + two + "  p: {path: p, inputs: {u: t.outputs.u}}", "p map[] needs [t-b]"},
		{"stacks: {t: {path: t, for_each: []}, p: {path: p, inputs: {u: t.outputs.u}}}", "keys []"},
		{"environments: {dev: , prod: }\n" + two + "  p: {path: p, scope: global, inputs: {u: t.outputs.u}}", "must name one environment, as in dev/t"},
		{"environments: {dev: , prod: }\n" + two + "  p: {path: p, scope: global, inputs: {u: prod/t.outputs.u}}", "needs [prod/t-a prod/t-b]"},
		{"environments: {dev: , prod: }\nstacks:\n  t: {path: t, for_each: {a: , b: {environments: [prod]}}}\n  p: {path: p, after: t}", "dev/p map[] needs [dev/t-a]"},
		{"stacks: {t: {path: t, moved_from: old, for_each: [a]}}", `from "old-a"`},
		{"stacks: {t: {path: t, for_each: {a: {moved_from: old}}}}", `from "old"`},
		{"stacks: {t: {path: t, for_each: }}", "for none, write []"},
		{"stacks: {t: {path: t, for_each: ''}}", "for none, write []"},
		{"stacks: {t: {path: t, for_each: '{{ tenants }}'}}", "t-{{ tenants }}"},
		{"stacks: {t: {path: t, for_each: [a, a]}}", "a second stack named t-a"},
		{two + "  t-a: {path: p}", "a second stack named t-a"},
		{"stacks: {t: {path: t, for_each: ['../x']}}", `"../x" is no valid name`},
		{"stacks: {t: {path: t, for_each: ['${a}']}}", `"${a}" is no valid name`},
		{`stacks: {t: {path: t, for_each: {'a"b': }}}`, "is no valid name"},
		{"stacks: {t: {path: t, each: n}}", "t has no for_each"},
		{"stacks: {t: {path: t, each: n, variables: {n: x}, for_each: [a]}}", "each gives the variable n the key"},
		{"stacks: {t: {path: t, for_each: {a: {varibles: {}}}}}", `unknown key "varibles"`},

		{two + "  p:\n    path: p\n    inputs:\n      u: {expr: 'uper(t.outputs.u)'}", `d.yml:7:18: there is no function "uper"; did you mean "upper"?`},
		{two + "  p:\n    path: p\n    inputs:\n      u:\n        expr: |\n          [\n            1, var.x]", "d.yml:10:16: a reference must have the form"},
		{two + "  p: {path: p, inputs: {u: {expr: \"join(\\\"é\\\", 1 +)\"}}}", "d.yml:4:51: Invalid expression"},
		{two + `  p: {path: p, inputs: {u: {expr: 'try(file("x"), 1)'}}}`, `there is no function "file"`},
		{two + "  p: {path: p, inputs: {u: {expr: t.outputs.u, from: t.outputs.u}}}", "has both from and expr"},
		{two + "  p: {path: p, inputs: {u: {expr: x.outputs.u}}}", `refers to stack "x", which does not exist`},

		{"stacks: {s: {path: s, hooks: {before_plan: [make all, [echo, 'a b', $X]]}}}", "[make all exec echo 'a b' '$X']"},
		{"stacks: {s: {path: s, hooks: {before_plan: make}}}", "before_plan:[make]"},
		{"stacks:\n  s:\n    path: s\n    hooks:\n      after_plan:\n      - echo a: b", "put the line in quotes"},
		{"stacks: {s: {path: s, hooks: {after_plan: ['']}}}", "is empty"},
		{"stacks: {s: {path: s, hooks: {pre_plan: [x]}}}", `unknown key "pre_plan"`},
		{"defaults: {generate: {a.tf: x, b.tf: y}}\nstacks: {s: {path: s, generate: {a.tf: null}}}", "files map[b.tf:y]"},
		{"stacks: {s: {path: s, generate: {../a.tf: x}}}", `not "../a.tf"`},
		{"stacks: {s: {path: s, generate: {terraform.tfstate: x}}}", `not "terraform.tfstate"`},
		{"stacks: {s: {sources: [{module: {source: ./x}}]}}", "give it as the stack's path"},
		{"stacks: {s: {sources: [{module: {source: a/b/c, version: }}]}}", "version is empty"},
	} {
		if got := outline(c.text); !strings.Contains(got, c.wanted) {
			t.Errorf("%s\ngives %s\nnot   %s", c.text, got, c.wanted)
		}
	}
}

func TestTheLimitCountsEachKeyInEachEnvironment(t *testing.T) {
	keys := func(count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "k%d,", i)
		}
		return "stacks: {t: {path: t, for_each: [" + text.String() + "]}}"
	}
	if d, err := load(keys(MostStacks)); err != nil || len(d.Stacks) != MostStacks {
		t.Error(err)
	}
	for _, text := range []string{keys(MostStacks + 1), "environments: {a: , b: }\n" + keys(MostStacks/2+1)} {
		if _, err := load(text); !strings.Contains(fmt.Sprint(err), "over the limit of 5000 stacks") {
			t.Error(err)
		}
	}
}

func TestPatternsInASelection(t *testing.T) {
	d, err := load("retire: [t-gone]\nenvironments: {dev: , prod-eu: , prod-us: }\nstacks:\n" +
		"  t: {path: t, for_each: {a: , b: {environments: [dev]}}}\n  net: {path: n}")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ environments, stacks, wanted string }{
		{"prod-*", "", "[prod-eu prod-us] []"},
		{"", "t-*", "[] [t-a t-b t-gone]"},
		{"prod-eu", "t", "[prod-eu] [t-a t-gone]"},
		{"", "+dev/t", "[] [+dev/t-a +dev/t-b]"},
		{"", "prod-*/net+ t-a", "[] [prod-eu/net+ prod-us/net+ t-a]"},
		{"dev", "net *", "[dev] []"},
		{"stage*", "", `no environment matches "stage*"`},
		{"prod-us", "*-b", `no stack in the chosen environments matches "*-b"`},
		{"", "n.*", "no stack in the chosen"},
	} {
		environments, err := d.ExpandEnvironments(strings.Fields(c.environments))
		stacks, stacksErr := d.ExpandStacks(environments, strings.Fields(c.stacks))
		if got := fmt.Sprint(environments, stacks, err, stacksErr); !strings.Contains(got, c.wanted) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
