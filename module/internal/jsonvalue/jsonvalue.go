// Package jsonvalue moves values between JSON and Terraform's type system without rounding a number.
//
// A "plain" value is what Decode produces: nil, bool, string, json.Number, []any or map[string]any.
package jsonvalue

import (
	"bytes"
	"encoding/json"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Decode is json.Unmarshal with exact numbers.
func Decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Convert fills into from any value with the same JSON form.
func Convert(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return Decode(data, into)
}

// Typed gives a plain value the type that its JSON form implies.
func Typed(plain any) (cty.Value, error) {
	var typed ctyjson.SimpleJSONValue
	if plain == nil {
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	err := Convert(plain, &typed)
	return typed.Value, err
}

const largestExponent = 1 << 14

// Plain converts a value. Each unknown part becomes what unknown returns for its type, or null if unknown is nil.
func Plain(value cty.Value, unknown func(cty.Type) any) any {
	kind := value.Type()
	switch {
	case !value.IsKnown() && unknown != nil:
		return unknown(kind)
	case !value.IsKnown() || value.IsNull():
		return nil
	case kind == cty.String:
		return value.AsString()
	case kind == cty.Bool:
		return value.True()
	// Such a number, as 1/0 or 1e999999999, has no digits that could be written out.
	case kind == cty.Number && (value.AsBigFloat().IsInf() || max(value.AsBigFloat().MantExp(nil), -value.AsBigFloat().MantExp(nil)) > largestExponent):
		return nil
	case kind == cty.Number:
		return json.Number(value.AsBigFloat().Text('f', -1))
	case kind.IsObjectType() || kind.IsMapType():
		entries := map[string]any{}
		for key, entry := range value.AsValueMap() {
			entries[key] = Plain(entry, unknown)
		}
		return entries
	}
	items := []any{}
	for _, item := range value.AsValueSlice() {
		items = append(items, Plain(item, unknown))
	}
	return items
}

// MapLeaves copies a plain value, passing each scalar in it through change.
func MapLeaves(plain any, change func(any) any) any {
	return MapTyped(plain, cty.DynamicPseudoType, func(leaf any, _ cty.Type) any { return change(leaf) })
}

// MapTyped is MapLeaves for a value that is declared to have a type. change also gets the type of the scalar's place.
func MapTyped(plain any, kind cty.Type, change func(any, cty.Type) any) any {
	switch value := plain.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = MapTyped(entry, partType(kind, -1, key), change)
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = MapTyped(item, partType(kind, i, ""), change)
		}
		return items
	}
	return change(plain, kind)
}

func partType(kind cty.Type, index int, key string) cty.Type {
	switch {
	case kind.IsCollectionType():
		return kind.ElementType()
	case kind.IsTupleType() && index >= 0 && index < kind.Length():
		return kind.TupleElementType(index)
	case kind.IsObjectType() && kind.HasAttribute(key):
		return kind.AttributeType(key)
	}
	return cty.DynamicPseudoType
}

// IsScalar is true for a string, a number and a boolean.
func IsScalar(value any) bool {
	switch value.(type) {
	case nil, []any, map[string]any:
		return false
	}
	return true
}
