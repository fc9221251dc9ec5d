package terraform

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// State is a state's JSON, with its outline. The zero value is a state that was never written.
type State struct {
	Content []byte
	Lineage string
	Serial  uint64
	// Resources counts the instances of managed resources, and not data sources.
	Resources, Outputs int
	// Sealed says that the content is encrypted or damaged, so the counts are not known.
	Sealed bool
	// MovedTo is set in what a move leaves at the old address.
	MovedTo string
	// essence outlives Content.
	essence string
}

// Outline is the state without its content.
func (s State) Outline() State {
	if s.Content != nil {
		var ids []string
		for _, instances := range gjson.GetBytes(s.Content, `resources.#(mode=="managed")#.instances`).ForEach {
			for _, instance := range instances.ForEach {
				ids = append(ids, instance.Get("attributes.id").String()+instance.Get("status").String())
			}
		}
		slices.Sort(ids)
		s.essence = digest.OfValues(ids, gjson.GetBytes(s.Content, "outputs").Value())
	}
	s.Content = nil
	return s
}

// Mark changes whenever the state moves, and cannot be guessed without its ids and outputs.
// A plan's copy of the state has the same, though a provider may have upgraded its attributes.
func (s State) Mark() string {
	if s.Lineage == "" {
		return ""
	}
	return digest.OfValues(s.Lineage, s.Serial, s.Outline().essence)
}

// ParseState reads the JSON of a state.
func ParseState(content []byte) State {
	if len(content) == 0 {
		return State{}
	}
	fields := gjson.GetManyBytes(
		content,
		"lineage",
		"serial",
		`resources.#(mode=="managed")#.instances.#`,
		"outputs",
		"resources",
	)
	state := State{
		Content: content,
		Lineage: fields[0].String(),
		Serial:  fields[1].Uint(),
		Outputs: len(fields[3].Map()),
	}
	for _, count := range fields[2].Array() {
		state.Resources += int(count.Int())
	}
	state.Sealed = !gjson.ValidBytes(content) || !fields[4].Exists()
	state.MovedTo = fields[3].Get(MovedOutput + ".value").String()
	if state.MovedTo != "" {
		state.Outputs--
	}
	return state
}

// MovedOutput is the one output of a state that has moved away. It holds the new address.
const MovedOutput = "tfgate_moved_to"

// Empty reports whether the state holds nothing that could be lost.
func (s State) Empty() bool { return s.Resources+s.Outputs == 0 && !s.Sealed }

// Addresses lists the instances of the managed resources.
func (s State) Addresses() (addresses []string) {
	for _, resource := range gjson.GetBytes(s.Content, `resources.#(mode=="managed")#`).ForEach {
		address := strings.TrimPrefix(
			fmt.Sprintf("%s.%s.%s", resource.Get("module"), resource.Get("type"), resource.Get("name")),
			".",
		)
		for _, instance := range resource.Get("instances").ForEach {
			addresses = append(addresses, strings.TrimSuffix(address+"["+instance.Get("index_key").Raw+"]", "[]"))
		}
	}
	return addresses
}

// OutputsJSON is the outputs, as `output -json` gives them.
func (s State) OutputsJSON() string {
	if outputs := gjson.GetBytes(s.Content, "outputs"); outputs.IsObject() {
		return outputs.Raw
	}
	return "{}"
}

// Digest covers the resources and the outputs. A copy has the same, though a backend may give it a new lineage.
func (s State) Digest() string {
	parts := gjson.GetManyBytes(s.Content, "resources.#.instances.#.attributes", "outputs.@values.#.value")
	return digest.Short(digest.OfValues(parts[0].Value(), parts[1].Value()))
}

// After gives the state the lineage of another, and its next serial. Terraform then pushes it over that one alone.
func (s State) After(other State) (State, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(s.Content, &fields); err != nil {
		return State{}, err
	}
	fields["lineage"], _ = json.Marshal(other.Lineage) // a text always encodes
	fields["serial"] = fmt.Append(nil, other.Serial+1)
	content, err := json.Marshal(fields)
	return ParseState(content), err
}

// Next makes the state that follows this one, and holds these outputs and nothing else.
func (s State) Next(lineage string, outputs map[string]string) State {
	typed := map[string]any{}
	for name, value := range outputs {
		typed[name] = map[string]string{"value": value, "type": "string"}
	}
	if s.Lineage != "" {
		lineage = s.Lineage
	}
	content, _ := json.Marshal(map[string]any{ // plain data always encodes
		"version":           4,
		"terraform_version": oldestVersion,
		"serial":            s.Serial + 1,
		"lineage":           lineage,
		"outputs":           typed,
		"resources":         []any{},
	})
	return ParseState(content)
}
