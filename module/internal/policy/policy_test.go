package policy

import (
	"strings"
	"testing"
)

func TestWhichRulesDenyAndWhichDataIsLoaded(t *testing.T) {
	for _, c := range []struct{ rego, rules, files string }{
		{"deny contains m if m := data.limits.most", "a.b.deny", "limits.yml"},
		{"default deny_all := false\nviolation[m] { data[\"plan\"] }", "a.b.deny_all a.b.violation", "sample.json"},
		{"warn if data[input.name]", "", "limits.yml sample.json"},
		{"deny_if(x) if x\ndenying := 1\n# deny", "", ""},
	} {
		found := contents{documents: map[string][]string{"limits.yml": {"limits"}, "sample.json": {"plan"}}}
		found.addRules("package a.b\n" + c.rego)
		rules, files := strings.Join(found.rules, " "), strings.Join(found.dataFiles(), " ")
		if rules != c.rules || files != c.files {
			t.Errorf("%q has the rules %q and loads %q", c.rego, rules, files)
		}
	}
}
