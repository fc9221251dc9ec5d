package planfile

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/encoding/protowire"
)

func realPlans(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("testdata/*.zip")
	plans := map[string][]byte{}
	for _, path := range paths {
		plans[path], _ = os.ReadFile(path)
	}
	if len(plans) != 3 {
		t.Fatalf("found %d plans in testdata", len(plans))
	}
	return plans
}

func TestReadsEveryToolsPlan(t *testing.T) {
	for path, data := range realPlans(t) {
		archive, err := Read(data)
		if err != nil {
			t.Fatal(path, err)
		}
		ids := archive.Outputs["ids"]
		name := archive.Outputs["name"]
		if archive.Backend.Type != "local" || archive.Workspace != "default" || archive.Destroy || archive.Quiet ||
			archive.Variables["name"].AsString() != "web" || !name.Sensitive ||
			ids.Value.IsKnown() || !ids.Value.Type().Equals(cty.List(cty.String)) {
			t.Errorf("%s: %+v", path, archive)
		}
	}
}

func encodedPlan(data []byte) []byte {
	zipped, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	encoded, _ := readEntry(zipped, "tfplan")
	return encoded
}

// A cut between two fields leaves a valid message. Any other must be an error, and never a plan that looks empty.
func TestAPlanThatIsCutWithinAFieldIsAnError(t *testing.T) {
	for path, data := range realPlans(t) {
		encoded := encodedPlan(data)
		boundaries := map[int]bool{}
		for end := 0; end < len(encoded); {
			_, _, size := protowire.ConsumeField(encoded[end:])
			end += size
			boundaries[end] = true
		}
		for size := range len(encoded) {
			if _, err := decodePlan(encoded[:size]); err == nil && !boundaries[size] {
				t.Fatalf("%s cut to %d bytes was read", path, size)
			}
		}
		for size := 2; size < len(data); size++ {
			if !CutShort(data[:size]) || CutShort(data) {
				t.Fatalf("%s cut to %d bytes is not noticed", path, size)
			}
		}
	}
}

func TestWithBackendChangesOnlyTheBackend(t *testing.T) {
	backend := Backend{Type: "s3", Config: map[string]any{"bucket": "b", "encrypt": true, "profile": nil}}
	for path, data := range realPlans(t) {
		rebound, err := WithBackend(data, backend, "dev")
		if err != nil {
			t.Fatal(err)
		}
		want, _ := Read(data)
		want.Backend = backend
		want.Workspace = "dev"
		if got, err := Read(rebound); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", path, got, err)
		}
	}
}

// Whatever can be read can be bound to another backend, and that changes nothing else.
func checkRebinding(t *testing.T, data []byte) {
	want, err := Read(data)
	if err != nil {
		return
	}
	if CutShort(data) {
		t.Fatal("a plan that is read counts as cut short")
	}
	want.Backend = Backend{Type: "http", Config: map[string]any{"address": "a"}}
	want.Workspace = "dev"
	rebound, err := WithBackend(data, want.Backend, want.Workspace)
	if err != nil {
		return // another entry of the zip is damaged
	}
	if got, err := Read(rebound); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%+v became %+v, %v", want, got, err)
	}
}

func FuzzArchive(f *testing.F) {
	for _, data := range realPlans(f) {
		f.Add(data)
	}
	f.Fuzz(checkRebinding)
}

// The zip's checksums stop most mutations, so this target mutates the protobuf inside.
func FuzzProtobuf(f *testing.F) {
	plans := realPlans(f)
	for _, data := range plans {
		f.Add(encodedPlan(data))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		data, _ := rewrite(
			plans["testdata/tofu-1.11.5.zip"],
			"tfplan",
			func([]byte) ([]byte, error) { return encoded, nil },
		)
		checkRebinding(t, data)
	})
}
