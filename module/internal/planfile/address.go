package planfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// instanceAddress is the address of a resource instance, taken apart.
type instanceAddress struct {
	modules  []keyedName
	mode     tfjson.ResourceMode
	kind     string
	instance keyedName
}

// keyedName has no key, a number or a string, and is sorted in that order.
type keyedName struct {
	name        string
	rank, index int
	key         string
}

func parseAddress(text string) (instanceAddress, error) {
	traversal, _ := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos) // a damaged one has too few names
	var names []keyedName
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, keyedName{name: step.Name})
		case hcl.TraverseAttr:
			names = append(names, keyedName{name: step.Name})
		case hcl.TraverseIndex:
			names[len(names)-1].setKey(step.Key)
		}
	}
	address := instanceAddress{mode: tfjson.ManagedResourceMode}
	for len(names) > 2 && names[0].name == "module" {
		address.modules = append(address.modules, names[1])
		names = names[2:]
	}
	if len(names) == 3 {
		address.mode = tfjson.ResourceMode(names[0].name)
		names = names[1:]
	}
	if len(names) != 2 {
		return address, fmt.Errorf("the address %q: %w", text, ErrNeedsSchema)
	}
	address.kind = names[0].name
	address.instance = names[1]
	return address, nil
}

func (n *keyedName) setKey(key cty.Value) {
	switch key.Type() {
	case cty.Number:
		index, _ := key.AsBigFloat().Int64()
		n.rank = 1
		n.index = int(index)
	case cty.String:
		n.rank = 2
		n.key = key.AsString()
	}
}

func (n keyedName) compare(other keyedName) int {
	return cmp.Or(
		cmp.Compare(n.name, other.name), cmp.Compare(n.rank, other.rank),
		cmp.Compare(n.index, other.index), cmp.Compare(n.key, other.key),
	)
}

// compare gives Terraform's order.
func (a instanceAddress) compare(other instanceAddress) int {
	return cmp.Or(
		cmp.Compare(len(a.modules), len(other.modules)),
		slices.CompareFunc(a.modules, other.modules, keyedName.compare),
		cmp.Compare(a.mode, other.mode),
		cmp.Compare(a.kind, other.kind),
		a.instance.compare(other.instance),
	)
}
