package plan

import (
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Making is how a plan was made.
type Making struct {
	Release terraform.Release
	// Text is the plan as Terraform printed it.
	Text string
	// Refreshed says that Terraform has read the resources anew.
	Refreshed bool
}

// FromArchive is Parse for a plan's own file. It fails if that may lack anything that `show -json` has.
//
// The danger is a value that only the provider's schema calls sensitive. Terraform marks those in the file when it
// refreshes or plans a resource, and in the state when it writes that.
func FromArchive(archive *planfile.Archive, making Making, secrets *secret.Set) (*Plan, error) {
	if !making.Release.IsProven() {
		return nil, planfile.ErrNeedsSchema
	}
	parsed := &Plan{Version: archive.Version, ChangedOutputs: archive.Changes.Outputs}
	if err := parsed.addArchivedOutputs(archive, secrets); err != nil {
		return nil, err
	}
	writer := terraform.Release{Version: gjson.GetBytes(archive.Stored, "terraform_version").String()}
	err := archive.EachDrift(func(drift tfjson.ResourceChange) error {
		// The old values are marked only as the state had them.
		if !drift.Change.Actions.Update() || !writer.MarksSchemaSecrets() {
			return planfile.ErrNeedsSchema
		}
		parsed.Drift = append(parsed.Drift, changeOf(drift, secrets))
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = archive.EachChange(making.Text, func(resource tfjson.ResourceChange) error {
		isUnrefreshed := resource.Change.Before != nil && !making.Refreshed
		// OpenTofu does not mark the arguments of a data source that it reads during the apply.
		if isUnrefreshed || making.Release.OpenTofu && resource.Change.Actions.Read() {
			return planfile.ErrNeedsSchema
		}
		parsed.add(resource, secrets)
		return nil
	})
	if err != nil {
		return nil, err
	}
	parsed.finish(archive.Changes.Relevant, archive.Changes.Applyable, secrets)
	return parsed, nil
}

func (p *Plan) addArchivedOutputs(archive *planfile.Archive, secrets *secret.Set) (err error) {
	p.Present, err = ParseOutputs(terraform.State{Content: archive.Stored}.OutputsJSON())
	if err != nil {
		return err
	}
	// What becomes sensitive now has been a secret before.
	for name, output := range archive.Outputs {
		if output.Sensitive {
			secrets.Add(p.Present[name].Value)
		}
	}
	p.Outputs, err = ArchivedOutputs(archive)
	return err
}
