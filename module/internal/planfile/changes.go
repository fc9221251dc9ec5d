package planfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// ErrNeedsSchema is the answer for a change that only the provider's schema can describe, or of a kind that we do not know.
var ErrNeedsSchema = errors.New("the plan's file alone does not describe it")

// Field numbers of a resource's change.
const (
	planDrift, planRelevant, planDeferred, planDeferredActions = 18, 15, 27, 31
	resourceDeposed, resourceProvider                          = 7, 8
	resourceReplacePaths, resourceReason                       = 11, 12
	changeBeforeSensitive, changeAfterSensitive                = 3, 4
	relevantResource                                           = 1
)

var actionsByNumber = map[uint64]tfjson.Actions{
	actionNone:   {tfjson.ActionNoop},
	actionCreate: {tfjson.ActionCreate},
	2:            {tfjson.ActionRead},
	3:            {tfjson.ActionUpdate},
	actionDelete: {tfjson.ActionDelete},
	6:            {tfjson.ActionDelete, tfjson.ActionCreate},
	7:            {tfjson.ActionCreate, tfjson.ActionDelete},
}

// The other reasons change nothing that tfgate does.
var reasonsByNumber = map[uint64]tfjson.ActionReason{
	1:  tfjson.ActionReasonReplaceBecauseTainted,
	2:  tfjson.ActionReasonReplaceByRequest,
	9:  tfjson.ActionReasonReplaceByTriggers,
	13: tfjson.ActionReasonReadBecauseCheckNested,
}

// Changes is what a plan does, as `show -json` gives it.
type Changes struct {
	// Outputs names those that change, and Relevant the resources whose attributes lead to a change.
	Outputs, Relevant []string
	Applyable         bool

	resources, drift [][]byte
	hasOtherKinds    bool
}

func (r *reader) changes(top message) Changes {
	changes := Changes{
		Applyable: top.number(planApplyable) != 0, resources: top.all(planChanges), drift: top.all(planDrift),
		hasOtherKinds: len(top.all(planActions))+len(top.all(planDeferred))+len(top.all(planDeferredActions)) > 0,
	}
	if mode := top.number(planMode); mode != modeNormal && mode != modeDestroy {
		changes.hasOtherKinds = true
	}
	for _, encoded := range top.all(planRelevant) {
		changes.Relevant = append(changes.Relevant, string(r.message(encoded).last(relevantResource)))
	}
	for _, encoded := range top.all(planOutputs) {
		output := r.message(encoded)
		if r.message(output.last(outputChange)).number(changeAction) != actionNone {
			changes.Outputs = append(changes.Outputs, string(output.last(outputName)))
		}
	}
	slices.Sort(changes.Outputs)
	return changes
}

// EachChange decodes the resources' changes one at a time. text is the plan as Terraform printed it.
func (a *Archive) EachChange(text string, use func(tfjson.ResourceChange) error) error {
	if a.Changes.hasOtherKinds {
		return ErrNeedsSchema
	}
	numerals := &numerals{text: text, state: a.State}
	return eachResource(a.Changes.resources, func(resource tfjson.ResourceChange) error {
		if detail := resource.Change; !detail.Actions.NoOp() || detail.Importing != nil ||
			resource.PreviousAddress != "" {
			detail.Before = numerals.settle(detail.Before)
			detail.After = numerals.settle(detail.After)
		}
		if numerals.isInDoubt {
			return ErrNeedsSchema
		}
		return use(resource)
	})
}

// EachDrift does that for what has changed outside Terraform. A number among its values may come as a string.
func (a *Archive) EachDrift(use func(tfjson.ResourceChange) error) error {
	return eachResource(a.Changes.drift, func(resource tfjson.ResourceChange) error {
		if resource.Change.Actions.NoOp() {
			return nil
		}
		return use(resource)
	})
}

type addressed struct {
	address instanceAddress
	encoded []byte
}

func eachResource(all [][]byte, use func(tfjson.ResourceChange) error) error {
	var wire reader
	sorted := make([]addressed, len(all))
	for i, encoded := range all {
		address, err := parseAddress(string(wire.message(encoded).last(resourceAddress)))
		if err != nil {
			return err
		}
		sorted[i] = addressed{address, encoded}
	}
	slices.SortFunc(sorted, func(a, b addressed) int { return a.address.compare(b.address) })
	for _, one := range sorted {
		// OpenTofu lists that it opens one, in every plan. Nothing of it lasts.
		if one.address.mode == "ephemeral" {
			continue
		}
		resource, err := wire.resource(one)
		err = cmp.Or(wire.err, err)
		if err != nil {
			return err
		}
		if resource.Mode == tfjson.DataResourceMode && resource.Change.Actions.Delete() {
			continue
		}
		if err := use(resource); err != nil {
			return err
		}
	}
	return nil
}

var providerSource = regexp.MustCompile(`provider\["([^"]+)"\]`)

func (r *reader) resource(one addressed) (tfjson.ResourceChange, error) {
	encoded := r.message(one.encoded)
	resource := tfjson.ResourceChange{
		Address: string(encoded.last(resourceAddress)), Mode: one.address.mode, Type: one.address.kind,
		ActionReason: reasonsByNumber[encoded.number(resourceReason)],
	}
	if previous := string(encoded.last(resourcePreviousAddress)); previous != resource.Address {
		resource.PreviousAddress = previous
	}
	change := r.message(encoded.last(resourceChange))
	actions := actionsByNumber[change.number(changeAction)]
	provider := providerSource.FindSubmatch(encoded.last(resourceProvider))
	values := change.all(changeValues)
	if actions == nil || provider == nil || len(values) == 0 || len(encoded.last(resourceDeposed)) > 0 {
		return resource, fmt.Errorf("%s: %w", resource.Address, ErrNeedsSchema)
	}
	resource.ProviderName = string(provider[1])
	detail := &tfjson.Change{
		Actions:         actions,
		BeforeSensitive: marksOf(r.paths(change.all(changeBeforeSensitive))),
		AfterSensitive:  marksOf(r.paths(change.all(changeAfterSensitive))),
	}
	if !actions.Create() {
		detail.Before = r.untyped(values[0])
	}
	if !actions.Delete() {
		detail.After = r.untyped(values[len(values)-1])
	}
	for _, path := range r.paths(encoded.all(resourceReplacePaths)) {
		detail.ReplacePaths = append(detail.ReplacePaths, path)
	}
	if len(change.all(changeImporting)) > 0 {
		detail.Importing = &tfjson.Importing{}
	}
	resource.Change = detail
	return resource, nil
}
