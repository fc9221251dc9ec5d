// Package planfile is the only reader of Terraform's private plan archive.
//
// The archive is a zip. Its entry "tfplan" is protobuf that holds msgpack values, and "tfstate" is the state
// that the plan starts from. It has what `show -json` lacks: the backend, and the types of unknown outputs.
// It also spares that command, which costs as much as a plan, since it loads each provider's schema.
// Encrypted and remote plans are not such archives, so every caller has another path for an error.
package planfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// Field numbers of Terraform's planfile.proto, and the one format version that has them.
const (
	formatVersion = 3

	planVersion, planVariables, planOutputs, planBackend, planMode = 1, 2, 4, 13, 17
	backendType, backendConfig, backendWorkspace                   = 1, 2, 3
	outputName, outputChange, outputSensitive                      = 1, 2, 3
	changeAction, changeValues                                     = 1, 2
	entryKey, entryValue                                           = 1, 2
	valueMsgpack                                                   = 1

	planChanges, planTargets, planRelease, planReplace, planApplyable, planActions = 3, 5, 14, 16, 25, 30
	resourceChange, resourceAddress, resourcePreviousAddress, changeImporting      = 9, 13, 14, 5

	modeNormal, modeDestroy = 0, 1
	actionNone              = 0
	actionCreate            = 1
	actionDelete            = 5
)

// An entry's size is only what the file claims, so no more than largestGuess is reserved for it.
const largestEntry, largestGuess = 1 << 30, 1 << 24

// Backend is where state lives.
type Backend struct {
	Type   string         `json:"type"`
	Config map[string]any `json:"config"`
}

// Output is an output's planned value, which may have unknown parts. A removed output is null.
type Output struct {
	Value     cty.Value
	Sensitive bool
}

// Archive is what tfgate uses of a plan file.
type Archive struct {
	Backend   Backend
	Workspace string
	Destroy   bool
	Variables map[string]cty.Value
	Outputs   map[string]Output
	// Version is that of the Terraform that made the plan.
	Version          string
	Targets, Replace []string
	// Quiet says that the plan is sure to do nothing.
	Quiet   bool
	Changes Changes
	// Stored is the JSON of the state as the backend had it, and State is that with what the plan read.
	Stored, State []byte
	// LockFile is the dependency lock file that the plan was made with. Terraform 0.13 has none.
	LockFile []byte
}

// Read parses the bytes of a plan file.
func Read(data []byte) (archive *Archive, err error) {
	defer func() {
		// cty panics on some malformed values.
		if cause := recover(); cause != nil {
			archive = nil
			err = fmt.Errorf("malformed value in the plan: %v", cause)
		}
	}()
	zipped, err := openZip(data)
	if err != nil {
		return nil, err
	}
	encoded, err := readEntry(zipped, "tfplan")
	if err != nil {
		return nil, err
	}
	archive, err = decodePlan(encoded)
	if err != nil {
		return nil, err
	}
	archive.State, err = readEntry(zipped, "tfstate")
	if err != nil {
		return nil, err
	}
	archive.Stored, err = readEntry(zipped, "tfstate-prev")
	if err != nil {
		archive.Stored = archive.State // Terraform before 0.15.4 keeps only one
	}
	archive.LockFile, _ = readEntry(zipped, ".terraform.lock.hcl")
	return archive, nil
}

// CutShort reports whether data is the start of a plan, without its end.
func CutShort(data []byte) bool {
	_, err := openZip(data)
	return len(data) == 0 || bytes.HasPrefix(data, []byte("PK")) && err != nil
}

func readEntry(zipped *zip.Reader, name string) ([]byte, error) {
	for _, file := range zipped.File {
		if file.Name != name {
			continue
		}
		if file.UncompressedSize64 > largestEntry {
			return nil, fmt.Errorf("the plan's entry %s is over 1 GiB", name)
		}
		entry, err := file.Open()
		if err != nil {
			return nil, err
		}
		defer entry.Close()
		content := bytes.NewBuffer(make([]byte, 0, min(file.UncompressedSize64, largestGuess)+bytes.MinRead))
		_, err = content.ReadFrom(entry)
		return content.Bytes(), err
	}
	return nil, fmt.Errorf("the plan has no entry %s", name)
}

func decodePlan(encoded []byte) (*Archive, error) {
	var wire reader
	top := wire.message(encoded)
	if version := top.number(planVersion); version != formatVersion {
		return nil, errors.Join(wire.err, fmt.Errorf("the plan has format %d, not %d", version, formatVersion))
	}
	backend := wire.message(top.last(planBackend))
	archive := &Archive{
		Backend:   Backend{Type: string(backend.last(backendType))},
		Workspace: string(backend.last(backendWorkspace)),
		Destroy:   top.number(planMode) == modeDestroy,
		Version:   string(top.last(planRelease)), Targets: top.texts(planTargets), Replace: top.texts(planReplace),
		Quiet:     wire.isQuiet(top),
		Changes:   wire.changes(top),
		Variables: map[string]cty.Value{},
		Outputs:   map[string]Output{},
	}
	packed := wire.packed(backend.last(backendConfig))
	if wire.err == nil {
		configType, err := msgpack.ImpliedType(packed)
		if err != nil {
			return nil, fmt.Errorf("reading the plan's backend: %w", err)
		}
		archive.Backend.Config, _ = jsonvalue.Plain(wire.value(backend.last(backendConfig), configType), nil).(map[string]any)
	}

	for _, encoded := range top.all(planVariables) {
		entry := wire.message(encoded)
		archive.Variables[string(entry.last(entryKey))] = wire.value(entry.last(entryValue), cty.DynamicPseudoType)
	}
	for _, encoded := range top.all(planOutputs) {
		output := wire.message(encoded)
		change := wire.message(output.last(outputChange))
		value := cty.NullVal(cty.DynamicPseudoType)
		if change.number(changeAction) != actionDelete {
			value = wire.value(change.last(changeValues), cty.DynamicPseudoType)
		}
		archive.Outputs[string(output.last(outputName))] = Output{value, output.number(outputSensitive) == 1}
	}
	return archive, wire.err
}

func (r *reader) isQuiet(top message) bool {
	if mode := top.number(planMode); mode != modeNormal && mode != modeDestroy || top.number(planApplyable) != 0 ||
		len(top.all(planActions)) > 0 {
		return false
	}
	for _, encoded := range top.all(planChanges) {
		resource := r.message(encoded)
		change := r.message(resource.last(resourceChange))
		previous := resource.last(resourcePreviousAddress)
		moved := len(previous) > 0 && !bytes.Equal(previous, resource.last(resourceAddress))
		if change.number(changeAction) != actionNone || len(change.all(changeImporting)) > 0 || moved {
			return false
		}
	}
	// Terraform 0.13 plans every output anew, each time.
	if bytes.HasPrefix(top.last(planRelease), []byte("0.13.")) {
		return true
	}
	for _, encoded := range top.all(planOutputs) {
		if r.message(r.message(encoded).last(outputChange)).number(changeAction) != actionNone {
			return false
		}
	}
	return true
}
