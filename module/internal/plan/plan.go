// Package plan says what a plan does and whether that is allowed. It does no I/O.
package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// The actions that a result reports for a resource.
const (
	Create  = string(tfjson.ActionCreate)
	Update  = string(tfjson.ActionUpdate)
	Delete  = string(tfjson.ActionDelete)
	Read    = string(tfjson.ActionRead)
	Forget  = string(tfjson.ActionForget)
	Replace = "replace"
	Import  = "import"
	Move    = "move"
	// Invoke is the call of an `action` block.
	Invoke = "invoke"

	noOp = string(tfjson.ActionNoop)
)

// Change is what a plan does to one resource instance.
type Change struct {
	Address         string
	PreviousAddress string
	Type, Provider  string
	// Operations are Terraform's own actions: a replacement is a delete and a create, in either order.
	Operations tfjson.Actions
	Imported   bool
	// Cause says what forces a replacement.
	Cause string
	// Before and After are JSON, with sensitive parts masked.
	Before, After json.RawMessage
}

// Action names the change in one word.
func (c Change) Action() string {
	switch {
	case c.does(Delete) && c.does(Create):
		return Replace
	case len(c.Operations) > 0 && !c.does(noOp):
		return string(c.Operations[0])
	case c.Imported:
		return Import
	case c.PreviousAddress != "":
		return Move
	}
	return noOp
}

func (c Change) does(operation string) bool {
	return slices.Contains(c.Operations, tfjson.Action(operation))
}

// Plan is the content of one Terraform plan.
type Plan struct {
	// HasChanges also covers what no count shows, such as a changed output.
	HasChanges bool
	Changes    []Change
	// Drift holds what has changed outside Terraform, and matters to the plan.
	Drift []Change
	// ChangedOutputs names the outputs that the plan creates, updates or removes.
	ChangedOutputs []string
	// Outputs holds them as they will be, and Present as they are.
	Outputs, Present Outputs
	Text             string
	// Version is that of the Terraform that made the plan.
	Version string
	// Opaque marks a plan of which we have only the text.
	Opaque bool
	// Told is what that text counts, if it does.
	Told *Summary
	// Addresses holds every instance in the plan, changed or not, and Providers theirs.
	Addresses, Providers []string
	// Existing counts the resources that the state had before the plan.
	Existing int
	// ChecksData says that a check block reads a data source, which Terraform takes for a change in every plan.
	ChecksData bool
}

// Count is how many changes have this operation.
func (p *Plan) Count(operation string) (count int) {
	for _, change := range p.Changes {
		if change.does(operation) {
			count++
		}
	}
	return count
}

// Deleted gives the first resource that the plan deletes or replaces, if there is one.
func (p *Plan) Deleted() (_ Change, found bool) {
	for _, change := range p.Changes {
		if change.does(Delete) {
			return change, true
		}
	}
	return Change{}, false
}

// Growth is how many more managed resources there are after the plan than before.
func (p *Plan) Growth() (growth int) {
	for _, change := range p.Changes {
		if change.does(Create) || change.Imported {
			growth++
		}
		if change.does(Delete) && !change.Imported || change.does(Forget) {
			growth--
		}
	}
	return growth
}

// Parse reads the output of `show -json`, and adds the sensitive values in it to secrets.
func Parse(shown string, secrets *secret.Set) (*Plan, error) {
	document := gjson.Parse(shown)
	if !gjson.Valid(shown) || !document.Get("planned_values").Exists() {
		return nil, errors.New("`show -json` finds no plan in it; is it a state file?")
	}
	// Decoding a whole tfjson.Plan would take twice the memory, and round large numbers.
	header := tfjson.Plan{FormatVersion: document.Get("format_version").String()}
	if err := header.Validate(); err != nil {
		return nil, err
	}
	parsed := &Plan{
		Version: strings.Clone(document.Get("terraform_version").String()),
		Outputs: shownOutputs(document),
		Present: Outputs{},
	}
	parsed.Present.addShown(document.Get("prior_state.values.outputs"))
	err := errors.Join(
		// The plan's text may show the secrets of what has drifted.
		each(
			document,
			"resource_drift",
			func(drift tfjson.ResourceChange) { parsed.Drift = append(parsed.Drift, changeOf(drift, secrets)) },
		),
		each(document, "resource_changes", func(resource tfjson.ResourceChange) { parsed.add(resource, secrets) }),
		each(document, "action_invocations", func(action tfjson.ActionInvocation) {
			masked(action.ConfigValues, secrets, action.ConfigSensitive)
			parsed.Changes = append(
				parsed.Changes,
				Change{Address: action.Address, Provider: action.ProviderName, Operations: tfjson.Actions{Invoke}},
			)
		}),
	)
	for name, encoded := range document.Get("output_changes").ForEach {
		var change tfjson.Change
		err = errors.Join(err, jsonvalue.Decode([]byte(encoded.Raw), &change))
		if !change.Actions.NoOp() {
			parsed.ChangedOutputs = append(parsed.ChangedOutputs, strings.Clone(name.String()))
		}
		masked(change.Before, secrets, change.BeforeSensitive, change.AfterSensitive)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the plan's JSON: %w", err)
	}
	var relevant []string
	for _, address := range document.Get("relevant_attributes.#.resource").ForEach {
		relevant = append(relevant, address.String())
	}
	parsed.finish(relevant, document.Get("applyable").Bool(), secrets)
	return parsed, nil
}

// finish follows the last change.
func (p *Plan) finish(relevant []string, isApplyable bool, secrets *secret.Set) {
	p.keepRelevantDrift(relevant)
	// Terraform hides only the old values of what it knows to be secret.
	if untracked := secrets.ByOrigin(); !untracked.IsEmpty() {
		secrets.AddByOrigin(p.FormerValues(untracked))
	}
	p.HasChanges = len(p.Changes)+len(p.ChangedOutputs) > 0 || isApplyable && !p.ChecksData
}

// keepRelevantDrift drops what leads to no change, such as a counter that the provider reads anew each time.
func (p *Plan) keepRelevantDrift(addresses []string) {
	if len(p.Drift) == 0 {
		return
	}
	relevant := map[string]bool{}
	for _, change := range p.Changes {
		relevant[change.Address] = true
	}
	for _, address := range addresses {
		relevant[address] = true
	}
	p.Drift = slices.DeleteFunc(p.Drift, func(drift Change) bool {
		return !drift.does(Delete) && (!drift.does(Update) || !relevant[drift.Address])
	})
}

// each decodes the items of a list one at a time.
func each[T any](document gjson.Result, key string, use func(T)) error {
	for _, encoded := range document.Get(key).ForEach {
		var item T
		if err := jsonvalue.Decode([]byte(encoded.Raw), &item); err != nil {
			return err
		}
		use(item)
	}
	return nil
}

func (p *Plan) add(resource tfjson.ResourceChange, secrets *secret.Set) {
	// OpenTofu lists that it opens one, in every plan. Nothing of it lasts.
	if resource.Mode == "ephemeral" {
		return
	}
	if !slices.Contains(p.Providers, resource.ProviderName) {
		p.Providers = append(p.Providers, resource.ProviderName)
	}
	if resource.Mode == tfjson.ManagedResourceMode && resource.Change != nil && resource.Change.Before != nil &&
		resource.Change.Importing == nil {
		p.Existing++
	}
	p.Addresses = append(p.Addresses, resource.Address)
	change := changeOf(resource, secrets)
	if resource.ActionReason == tfjson.ActionReasonReadBecauseCheckNested {
		p.ChecksData = true
	} else if change.Action() != noOp {
		p.Changes = append(p.Changes, change)
	}
}

func changeOf(resource tfjson.ResourceChange, secrets *secret.Set) Change {
	change := Change{
		Address:         resource.Address,
		PreviousAddress: resource.PreviousAddress,
		Type:            resource.Type,
		Provider:        resource.ProviderName,
	}
	detail := resource.Change
	if detail == nil {
		return change
	}
	change.Operations = detail.Actions
	change.Imported = detail.Importing != nil
	// What is sensitive on either side is masked on both, as Terraform does.
	change.Before = masked(detail.Before, secrets, detail.BeforeSensitive, detail.AfterSensitive)
	change.After = masked(detail.After, secrets, detail.BeforeSensitive, detail.AfterSensitive)
	if change.Action() == Replace {
		change.Cause = causeOf(resource)
	}
	return change
}

var replacementReasons = map[tfjson.ActionReason]string{
	tfjson.ActionReasonReplaceBecauseTainted: "it is tainted",
	tfjson.ActionReasonReplaceByRequest:      "the option replace",
	tfjson.ActionReasonReplaceByTriggers:     "replace_triggered_by",
}

func causeOf(resource tfjson.ResourceChange) string {
	var attributes []string
	for _, path := range resource.Change.ReplacePaths {
		var steps []string
		list, _ := path.([]any)
		for _, step := range list {
			steps = append(steps, fmt.Sprint(step))
		}
		attributes = append(attributes, strings.Join(steps, "."))
	}
	if len(attributes) == 0 {
		return replacementReasons[resource.ActionReason]
	}
	return strings.Join(attributes, ", ")
}

// masked encodes a value without the parts that any of the marks call sensitive, and adds those to secrets.
func masked(value any, secrets *secret.Set, marks ...any) json.RawMessage {
	for _, mark := range marks {
		value = replaceMarked(value, mark, func(sensitive any) any {
			if sensitive == nil || sensitive == secret.Mask {
				return sensitive
			}
			secrets.Add(sensitive)
			return secret.Mask
		})
	}
	encoded, _ := json.Marshal(value) // a plain value always encodes
	return encoded
}

// replaceMarked edits value where marks, which mirrors its shape, holds true.
func replaceMarked(value, marks any, replace func(any) any) any {
	switch marks := marks.(type) {
	case bool:
		if marks {
			return replace(value)
		}
	case map[string]any:
		if entries, isMap := value.(map[string]any); isMap {
			for key, mark := range marks {
				entry, exists := entries[key]
				entry = replaceMarked(entry, mark, replace)
				if exists || entry != nil {
					entries[key] = entry
				}
			}
		}
	case []any:
		items, _ := value.([]any)
		for i := range min(len(items), len(marks)) {
			items[i] = replaceMarked(items[i], marks[i], replace)
		}
	}
	return value
}

func plain(result gjson.Result) (value any) {
	_ = jsonvalue.Decode([]byte(result.Raw), &value) // the document is valid, and a missing part is nil
	return value
}
