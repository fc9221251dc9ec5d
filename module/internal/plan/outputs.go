package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/planfile"
)

// StubText stands in for a string that is unknown until apply.
const StubText = "(known after apply)"

// Output is one root output, in the form that a result has.
type Output struct {
	Value     any  `json:"value,omitzero"`
	Type      any  `json:"type"`
	Sensitive bool `json:"sensitive"`
	// Stub is true if some of Value is made up.
	Stub bool `json:"stub,omitempty"`
}

// Outputs holds outputs by name. As in `terraform output`, those that are null are absent.
type Outputs map[string]Output

// ParseOutputs reads the JSON that `output -json`, the apply stream and a state file share.
func ParseOutputs(encoded string) (Outputs, error) {
	outputs := Outputs{}
	if err := jsonvalue.Decode([]byte(encoded), &outputs); err != nil {
		return nil, fmt.Errorf("reading the outputs: %w", err)
	}
	maps.DeleteFunc(outputs, func(_ string, output Output) bool { return output.Value == nil && !output.Sensitive })
	return outputs, nil
}

func (o Outputs) addShown(outputs gjson.Result) {
	for name, shown := range outputs.Map() {
		o.set(
			name,
			Output{
				Value:     plain(shown.Get("value")),
				Type:      plain(shown.Get("type")),
				Sensitive: shown.Get("sensitive").Bool(),
			},
		)
	}
}

// ArchivedOutputs returns the outputs as they will be after the plan, with typed stubs for what is unknown.
func ArchivedOutputs(archive *planfile.Archive) (Outputs, error) {
	outputs := Outputs{}
	// A targeted plan leaves out the outputs that it does not touch.
	if prior := gjson.GetBytes(archive.State, "outputs"); prior.IsObject() {
		var err error
		outputs, err = ParseOutputs(prior.Raw)
		if err != nil {
			return nil, err
		}
	}
	for name, planned := range archive.Outputs {
		outputs.set(name, Output{
			Value:     jsonvalue.Plain(planned.Value, StubOf),
			Type:      plainType(planned.Value.Type()),
			Sensitive: planned.Sensitive,
			Stub:      !planned.Value.IsWhollyKnown(),
		})
	}
	return outputs, nil
}

// shownOutputs is ArchivedOutputs for `show -json`, which gives no type for an unknown value.
func shownOutputs(document gjson.Result) Outputs {
	outputs := Outputs{}
	for _, path := range []string{"prior_state.values.outputs", "planned_values.outputs"} {
		outputs.addShown(document.Get(path))
	}
	for name, change := range document.Get("output_changes").Map() {
		output := outputs[name]
		output.Sensitive = output.Sensitive || change.Get("after_sensitive").Type == gjson.True
		output.Value = replaceMarked(plain(change.Get("after")), plain(change.Get("after_unknown")), func(any) any {
			output.Stub = true
			return StubText
		})
		if output.Stub || output.Type == nil {
			output.Type = impliedType(output.Value)
		}
		outputs.set(name, output)
	}
	return outputs
}

func (o Outputs) set(name string, output Output) {
	if output.Value == nil {
		delete(o, name)
	} else {
		o[name] = output
	}
}

// Fit gives each string stub in a value the type that its consumer declares for that part.
func Fit(value any, kind cty.Type) any {
	return jsonvalue.MapTyped(value, kind, func(leaf any, declared cty.Type) any {
		if leaf == StubText {
			return StubOf(declared)
		}
		return leaf
	})
}

// StubOf makes a value that later tasks can index, loop over and join as they would the real one.
func StubOf(kind cty.Type) any {
	switch {
	case kind == cty.Number:
		return json.Number("0")
	case kind == cty.Bool:
		return false
	case kind.IsListType() || kind.IsSetType():
		return []any{StubOf(kind.ElementType())}
	case kind.IsMapType():
		return map[string]any{}
	case kind.IsTupleType():
		items := []any{}
		for _, item := range kind.TupleElementTypes() {
			items = append(items, StubOf(item))
		}
		return items
	case kind.IsObjectType():
		attributes := map[string]any{}
		for name, attribute := range kind.AttributeTypes() {
			attributes[name] = StubOf(attribute)
		}
		return attributes
	}
	return StubText
}

func impliedType(value any) any {
	typed, err := jsonvalue.Typed(value)
	if err != nil || value == StubText {
		return plainType(cty.DynamicPseudoType)
	}
	return plainType(typed.Type())
}

func plainType(kind cty.Type) (encoded any) {
	_ = jsonvalue.Convert(kind, &encoded) // only capsule types fail, and no plan has one
	return encoded
}

// WithStubs puts the user's own stubs in place of ours. Known outputs stay real.
func (o Outputs) WithStubs(stubs map[string]any) Outputs {
	outputs := Outputs{}
	maps.Copy(outputs, o)
	for name, stub := range stubs {
		if output := outputs[name]; output.Stub {
			output.Value = stub
			outputs[name] = output
		}
	}
	return outputs
}

// WithMissingStubbed adds a string stub for each declared output that has no value yet.
func (o Outputs) WithMissingStubbed(declared []string) Outputs {
	outputs := Outputs{}
	for _, name := range declared {
		outputs[name] = Output{Value: StubText, Type: "dynamic", Stub: true}
	}
	maps.Copy(outputs, o)
	return outputs
}

// WithoutSecrets leaves out the values of sensitive outputs.
func (o Outputs) WithoutSecrets() Outputs {
	outputs := Outputs{}
	for name, output := range o {
		if output.Sensitive {
			output.Value = nil
		}
		outputs[name] = output
	}
	return outputs
}

// FillSecrets gives the sensitive outputs their planned values, and reports whether the plan knew them all.
func (o Outputs) FillSecrets(planned Outputs) bool {
	for _, name := range o.Sensitive() {
		known, isPlanned := planned[name]
		if !isPlanned || known.Stub {
			return false
		}
		o[name] = known
	}
	return true
}

// Typed gives the value with Terraform's own type, so that a set is one. A stub is unknown as a whole.
func (o Output) Typed() cty.Value {
	kind := cty.DynamicPseudoType
	if o.Type != nil && jsonvalue.Convert(o.Type, &kind) != nil {
		kind = cty.DynamicPseudoType
	}
	if o.Stub {
		return cty.UnknownVal(kind)
	}
	implied, _ := jsonvalue.Typed(o.Value) // it is a plain value
	if typed, err := convert.Convert(implied, kind); err == nil {
		return typed
	}
	return implied
}

// AsOne is an object with each output under its name.
func (o Outputs) AsOne() (all Output) {
	values := map[string]any{}
	kinds := map[string]any{}
	for name, output := range o {
		values[name] = output.Value
		kinds[name] = output.Type
		if output.Type == nil {
			kinds[name] = plainType(cty.DynamicPseudoType)
		}
		all.Sensitive = all.Sensitive || output.Sensitive
		all.Stub = all.Stub || output.Stub
	}
	all.Value = values
	all.Type = []any{"object", kinds}
	return all
}

// Stubbed names the outputs that hold a stub.
func (o Outputs) Stubbed() []string { return o.names(func(output Output) bool { return output.Stub }) }

// Sensitive names the sensitive outputs.
func (o Outputs) Sensitive() []string {
	return o.names(func(output Output) bool { return output.Sensitive })
}

func (o Outputs) names(keep func(Output) bool) []string {
	names := []string{}
	for name, output := range o {
		if keep(output) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
