package plan

import (
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

func does(operations ...string) (actions tfjson.Actions) {
	for _, operation := range operations {
		actions = append(actions, tfjson.Action(operation))
	}
	return actions
}

func TestGate(t *testing.T) {
	replace := Change{
		Address:    `module.db.aws_db.main["a"]`,
		Provider:   "registry.opentofu.org/hashicorp/aws",
		Operations: does(Create, Delete),
	}
	moved := Change{Address: "a.new", PreviousAddress: "a.old", Operations: does(Delete, Create)}
	forbid := func(rule Rule) Gate { return Gate{Forbid: []Rule{rule}} }
	for name, c := range map[string]struct {
		gate    Gate
		change  Change
		refused bool
	}{
		"check_destroy, replacement": {Gate{CheckDestroy: true}, replace, false},
		"check_destroy, delete":      {Gate{CheckDestroy: true}, Change{Operations: does(Delete)}, true},
		"check_destroy, forget":      {Gate{CheckDestroy: true}, Change{Operations: does(Forget)}, false},
		"exact address":              {forbid(Rule{Address: replace.Address}), replace, true},
		"a resource's instances":     {forbid(Rule{Address: "module.db.aws_db.main", Operations: []string{Delete}}), replace, true},
		"a module's content":         {forbid(Rule{Address: "module.db"}), replace, true},
		"only a prefix of the name":  {forbid(Rule{Address: "module.d"}), replace, false},
		"wildcard":                   {forbid(Rule{Address: "*.aws_db.*"}), replace, true},
		"another operation":          {forbid(Rule{Address: "*", Operations: []string{Update}}), replace, false},
		"short provider":             {forbid(Rule{Address: "*", Provider: "aws"}), replace, true},
		"the other registry":         {forbid(Rule{Address: "*", Provider: "registry.terraform.io/hashicorp/aws"}), replace, true},
		"another provider":           {forbid(Rule{Address: "*", Provider: "ws"}), replace, false},
		"every instance of a module": {forbid(Rule{Address: "module.db.a.b"}), Change{Address: `module.db["x.y"].a.b`, Operations: does(Delete)}, true},
		"another instance of it":     {forbid(Rule{Address: "module.db[0].a.b"}), Change{Address: `module.db[1].a.b`, Operations: does(Delete)}, false},
		"an action":                  {forbid(Rule{Address: "*"}), Change{Operations: does(Invoke)}, true},
		"two moves ago": {
			Gate{Forbid: []Rule{{Address: "a.old"}}, Moves: []Rename{{"a.old", "module.m.a.b"}, {"module.m", "module.n"}, {"a.x", "a.x[0]"}}},
			Change{Address: "module.n.a.b[0]", Operations: does(Delete)}, true,
		},
		"the address before a move": {forbid(Rule{Address: "a.old"}), moved, true},
	} {
		if refusals := c.gate.Refusals(&Plan{Changes: []Change{c.change}}); (refusals != nil) != c.refused {
			t.Errorf("%s: %v", name, refusals)
		}
	}
}
