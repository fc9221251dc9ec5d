package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// These are the functions on collections in which Terraform differs from go-cty's library, or which that lacks.

var (
	anything  = cty.DynamicPseudoType
	anyOrNull = function.Parameter{Type: anything, AllowNull: true, AllowDynamicType: true}
)

func isSequence(value cty.Value) bool {
	kind := value.Type()
	return kind.IsListType() || kind.IsSetType() || kind.IsTupleType()
}

var allTrue = takes(cty.List(cty.Bool)).giving(cty.Bool).does(func(args []cty.Value) (cty.Value, error) {
	isNotTrue := func(item cty.Value) bool { return !item.RawEquals(cty.True) }
	return cty.BoolVal(!slices.ContainsFunc(args[0].AsValueSlice(), isNotTrue)), nil
})

var anyTrue = takes(cty.List(cty.Bool)).giving(cty.Bool).does(func(args []cty.Value) (cty.Value, error) {
	return cty.BoolVal(slices.ContainsFunc(args[0].AsValueSlice(), cty.True.RawEquals)), nil
})

var coalesce = takes().andAny(anyOrNull).does(func(args []cty.Value) (cty.Value, error) {
	var kinds []cty.Type
	for _, arg := range args {
		kinds = append(kinds, arg.Type())
	}
	common, _ := convert.UnifyUnsafe(kinds)
	if common == cty.NilType {
		return cty.NilVal, errors.New("all arguments must have the same type")
	}
	for _, arg := range args {
		converted, err := convert.Convert(arg, common)
		if err != nil || !converted.IsNull() && !converted.RawEquals(cty.StringVal("")) {
			return converted, err
		}
	}
	return cty.NilVal, errors.New("every argument is null or empty")
})

var index = takes(anything, anything).giving(cty.Number).does(func(args []cty.Value) (cty.Value, error) {
	if !isSequence(args[0]) || args[0].Type().IsSetType() {
		return cty.NilVal, errors.New("the first argument must be a list or a tuple")
	}
	found := slices.IndexFunc(args[0].AsValueSlice(), func(item cty.Value) bool { return item.Equals(args[1]).True() })
	if found < 0 {
		return cty.NilVal, errors.New("no item is that value")
	}
	return cty.NumberIntVal(int64(found)), nil
})

var length = takes(anything).giving(cty.Number).does(func(args []cty.Value) (cty.Value, error) {
	switch {
	case args[0].Type() == cty.String:
		return stdlib.Strlen(args[0])
	case args[0].CanIterateElements():
		return cty.NumberIntVal(int64(args[0].LengthInt())), nil
	}
	return cty.NilVal, errors.New("it takes a string, a collection or an object")
})

var lookup = takes(anything, cty.String).andAny(anyOrNull).does(func(args []cty.Value) (cty.Value, error) {
	kind := args[0].Type()
	fallbacks := args[2:]
	if !kind.IsMapType() && !kind.IsObjectType() || len(fallbacks) > 1 {
		return cty.NilVal, errors.New("it takes a map, a key and at most one default")
	}
	if kind.IsMapType() && len(fallbacks) > 0 {
		converted, err := convert.Convert(fallbacks[0], kind.ElementType())
		if err != nil {
			return cty.NilVal, errors.New("the default must have the type of the map's values")
		}
		fallbacks = []cty.Value{converted}
	}
	if found, exists := args[0].AsValueMap()[args[1].AsString()]; exists {
		return found, nil
	}
	if len(fallbacks) == 0 {
		return cty.NilVal, fmt.Errorf("there is no key %q", args[1].AsString())
	}
	return fallbacks[0], nil
})

var matchKeys = takes(
	cty.List(anything),
	cty.List(anything),
	cty.List(anything),
).does(func(args []cty.Value) (cty.Value, error) {
	common, _ := convert.UnifyUnsafe([]cty.Type{args[1].Type(), args[2].Type()})
	if common == cty.NilType || args[0].LengthInt() != args[1].LengthInt() {
		return cty.NilVal, errors.New("it takes as many keys as values, and a list of such keys")
	}
	keys, _ := convert.Convert(args[1], common)   // they have that type in common
	wanted, _ := convert.Convert(args[2], common) // likewise
	values := args[0].AsValueSlice()
	var matches []cty.Value
	for i, key := range keys.AsValueSlice() {
		if slices.ContainsFunc(wanted.AsValueSlice(), key.RawEquals) {
			matches = append(matches, values[i])
		}
	}
	if matches == nil {
		return cty.ListValEmpty(args[0].Type().ElementType()), nil
	}
	return cty.ListVal(matches), nil
})

var one = takes(anything).does(func(args []cty.Value) (cty.Value, error) {
	switch {
	case !isSequence(args[0]) || args[0].LengthInt() > 1:
		return cty.NilVal, errors.New("it takes a list, a set or a tuple with no item or one")
	case args[0].LengthInt() == 1:
		return args[0].AsValueSlice()[0], nil
	case args[0].Type().IsTupleType():
		return cty.NullVal(anything), nil
	}
	return cty.NullVal(args[0].Type().ElementType()), nil
})

var sum = takes(anything).giving(cty.Number).does(func(args []cty.Value) (cty.Value, error) {
	notNumbers := errors.New("it takes a list, a set or a tuple of at least one number")
	if !isSequence(args[0]) || args[0].LengthInt() == 0 {
		return cty.NilVal, notNumbers
	}
	total := cty.Zero
	for _, item := range args[0].AsValueSlice() {
		number, err := convert.Convert(item, cty.Number)
		if err != nil || number.IsNull() {
			return cty.NilVal, notNumbers
		}
		total = total.Add(number)
	}
	return total, nil
})

var listsByName = cty.Map(cty.List(cty.String))

var transpose = takes(listsByName).giving(listsByName).does(func(args []cty.Value) (cty.Value, error) {
	lists := args[0].AsValueMap()
	keysByItem := map[string][]cty.Value{}
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		if lists[key].IsNull() || slices.ContainsFunc(lists[key].AsValueSlice(), cty.Value.IsNull) {
			return cty.NilVal, errors.New("no list, and no item, may be null")
		}
		for _, item := range lists[key].AsValueSlice() {
			keysByItem[item.AsString()] = append(keysByItem[item.AsString()], cty.StringVal(key))
		}
	}
	if len(keysByItem) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	turned := map[string]cty.Value{}
	for item, keys := range keysByItem {
		turned[item] = cty.ListVal(keys)
	}
	return cty.MapVal(turned), nil
})
