package planfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"slices"

	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// A dry run plans a workspace that does not exist against an empty stand-in backend, so as not to create it.
// These two edits make such a plan fit the real workspace. The first also gives a plan the task's credentials. Neither touches a planned change.

// WithBackend returns the plan, bound to another backend.
func WithBackend(data []byte, backend Backend, workspace string) ([]byte, error) {
	config, err := jsonvalue.Typed(backend.Config)
	if err != nil {
		return nil, err
	}
	packed, err := msgpack.Marshal(config, config.Type())
	if err != nil {
		return nil, err
	}
	replacement := field(planBackend, slices.Concat(
		field(backendType, []byte(backend.Type)),
		field(backendConfig, field(valueMsgpack, packed)),
		field(backendWorkspace, []byte(workspace)),
	))
	// Protobuf merges a repeated message, and the later fields win.
	return rewrite(data, "tfplan", func(encoded []byte) ([]byte, error) { return append(encoded, replacement...), nil })
}

// WithStart returns the plan as if it had started from this version of a state.
func WithStart(data []byte, lineage string, serial uint64) ([]byte, error) {
	return rewrite(data, "tfstate", func(encoded []byte) ([]byte, error) {
		var state map[string]any
		if err := jsonvalue.Decode(encoded, &state); err != nil {
			return nil, err
		}
		state["lineage"] = lineage
		state["serial"] = serial
		return json.Marshal(state)
	})
}

func field(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func rewrite(data []byte, name string, edit func([]byte) ([]byte, error)) ([]byte, error) {
	zipped, err := openZip(data)
	if err != nil {
		return nil, err
	}
	content, err := readEntry(zipped, name)
	if err != nil {
		return nil, err
	}
	content, err = edit(content)
	if err != nil {
		return nil, err
	}
	return withEntry(zipped, name, content)
}

// withEntry adds an entry, in the place of any that has its name.
func withEntry(zipped *zip.Reader, name string, content []byte) ([]byte, error) {
	var result bytes.Buffer
	writer := zip.NewWriter(&result)
	for _, file := range zipped.File {
		if file.Name != name {
			if err := writer.Copy(file); err != nil {
				return nil, err
			}
		}
	}
	entry, err := writer.Create(name)
	if err != nil {
		return nil, err
	}
	if _, err := entry.Write(content); err != nil {
		return nil, err
	}
	err = writer.Close()
	return result.Bytes(), err
}
