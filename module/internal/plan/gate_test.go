package plan

import "testing"

func TestGate(t *testing.T) {
	replace := Change{Address: `module.db.aws_db.main["a"]`, Provider: "registry.opentofu.org/hashicorp/aws", Operations: []string{Create, Delete}}
	moved := Change{Address: "a.new", PreviousAddress: "a.old", Operations: []string{Delete, Create}}
	forbid := func(rule Rule) Gate { return Gate{Forbid: []Rule{rule}} }
	for name, c := range map[string]struct {
		gate    Gate
		change  Change
		refused bool
	}{
		"check_destroy, replacement": {Gate{CheckDestroy: true}, replace, false},
		"check_destroy, delete":      {Gate{CheckDestroy: true}, Change{Operations: []string{Delete}}, true},
		"check_destroy, forget":      {Gate{CheckDestroy: true}, Change{Operations: []string{Forget}}, false},
		"exact address":              {forbid(Rule{Address: replace.Address}), replace, true},
		"a resource's instances":     {forbid(Rule{Address: "module.db.aws_db.main", Operations: []string{Delete}}), replace, true},
		"a module's content":         {forbid(Rule{Address: "module.db"}), replace, true},
		"only a prefix of the name":  {forbid(Rule{Address: "module.d"}), replace, false},
		"wildcard":                   {forbid(Rule{Address: "*.aws_db.*"}), replace, true},
		"another operation":          {forbid(Rule{Address: "*", Operations: []string{Update}}), replace, false},
		"short provider":             {forbid(Rule{Address: "*", Provider: "aws"}), replace, true},
		"the other registry":         {forbid(Rule{Address: "*", Provider: "registry.terraform.io/hashicorp/aws"}), replace, true},
		"another provider":           {forbid(Rule{Address: "*", Provider: "ws"}), replace, false},
		"the address before a move":  {forbid(Rule{Address: "a.old"}), moved, true},
	} {
		if err := c.gate.Allow(&Plan{Changes: []Change{c.change}}); (err != nil) != c.refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}
