// Package plan says what a plan does and whether that is allowed. It does no I/O.
package plan

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// The actions that a result reports for a resource.
const (
	Create  = "create"
	Update  = "update"
	Delete  = "delete"
	Replace = "replace"
	Read    = "read"
	Import  = "import"
	Move    = "move"
	Forget  = "forget"

	noOp = "no-op"
)

// Change is what a plan does to one resource instance.
type Change struct {
	Address         string
	PreviousAddress string
	Provider        string
	// Operations are Terraform's own actions: a replacement is a delete and a create, in either order.
	Operations []string
	Imported   bool
	// Before and After are JSON, with sensitive parts masked.
	Before, After json.RawMessage
}

// Action names the change in one word.
func (c Change) Action() string {
	switch {
	case c.does(Delete) && c.does(Create):
		return Replace
	case len(c.Operations) > 0 && !c.does(noOp):
		return c.Operations[0]
	case c.Imported:
		return Import
	case c.PreviousAddress != "":
		return Move
	}
	return noOp
}

func (c Change) does(operation string) bool { return slices.Contains(c.Operations, operation) }

// Plan is the content of one Terraform plan.
type Plan struct {
	// HasChanges also covers what no count shows, such as a changed output.
	HasChanges bool
	Changes    []Change
	// ChangedOutputs names the outputs that the plan creates, updates or removes.
	ChangedOutputs []string
	Outputs        Outputs
	Text           string
	// Version is that of the Terraform that made the plan.
	Version string
	// Opaque marks a plan of which we have only the text.
	Opaque bool
}

// Parse reads the output of `show -json`, and adds the sensitive values in it to secrets.
func Parse(shown string, secrets *secret.Set) (*Plan, error) {
	document := gjson.Parse(shown)
	if !gjson.Valid(shown) || !document.Get("planned_values").Exists() {
		return nil, errors.New("`show -json` finds no plan in it; is it a state file?")
	}
	// Strings are cloned so that the plan does not keep the whole document in memory.
	parsed := &Plan{Version: strings.Clone(document.Get("terraform_version").String())}

	document.Get("resource_drift").ForEach(func(_, drift gjson.Result) bool {
		parseChange(drift, secrets) // for its secrets, which the text may show
		return true
	})
	document.Get("resource_changes").ForEach(func(_, resource gjson.Result) bool {
		if change := parseChange(resource, secrets); change.Action() != noOp {
			parsed.Changes = append(parsed.Changes, change)
		}
		return true
	})
	document.Get("output_changes").ForEach(func(name, change gjson.Result) bool {
		if change.Get("actions.0").String() != noOp {
			parsed.ChangedOutputs = append(parsed.ChangedOutputs, strings.Clone(name.String()))
		}
		maskedSide(change, "before", secrets)
		return true
	})
	parsed.Outputs = shownOutputs(document)
	parsed.HasChanges = len(parsed.Changes)+len(parsed.ChangedOutputs) > 0 || document.Get("applyable").Bool()
	return parsed, nil
}

func parseChange(resource gjson.Result, secrets *secret.Set) Change {
	detail := resource.Get("change")
	change := Change{
		Address:         strings.Clone(resource.Get("address").String()),
		PreviousAddress: strings.Clone(resource.Get("previous_address").String()),
		Provider:        strings.Clone(resource.Get("provider_name").String()),
		Imported:        detail.Get("importing").Exists(),
		Before:          maskedSide(detail, "before", secrets),
		After:           maskedSide(detail, "after", secrets),
	}
	for _, action := range detail.Get("actions").Array() {
		change.Operations = append(change.Operations, strings.Clone(action.String()))
	}
	return change
}

// maskedSide returns one side of a change. What is sensitive on either side is masked on both, as Terraform does.
func maskedSide(change gjson.Result, side string, secrets *secret.Set) json.RawMessage {
	value := plain(change.Get(side))
	for _, marks := range []string{"before_sensitive", "after_sensitive"} {
		value = replaceMarked(value, plain(change.Get(marks)), func(sensitive any) any {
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
				if entry = replaceMarked(entry, mark, replace); exists || entry != nil {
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
