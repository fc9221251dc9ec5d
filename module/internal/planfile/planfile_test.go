package planfile

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/zclconf/go-cty/cty"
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
		ids, name := archive.Outputs["ids"], archive.Outputs["name"]
		if archive.Backend.Type != "local" || archive.Workspace != "default" || archive.Destroy ||
			archive.Variables["name"].AsString() != "web" || !name.Sensitive ||
			ids.Value.IsKnown() || !ids.Value.Type().Equals(cty.List(cty.String)) {
			t.Errorf("%s: %+v", path, archive)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	for path, data := range realPlans(t) {
		for size := range len(data) {
			if _, err := Read(data[:size]); err == nil {
				t.Fatalf("%s cut to %d bytes was read", path, size)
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
		want.Backend, want.Workspace = backend, "dev"
		if got, err := Read(rebound); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", path, got, err)
		}
	}
}

func FuzzArchive(f *testing.F) {
	for _, data := range realPlans(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if archive, err := Read(data); (archive == nil) == (err == nil) {
			t.Fatalf("archive %v with error %v", archive, err)
		}
	})
}

// The zip's checksums stop most mutations, so this target mutates the protobuf inside.
func FuzzProtobuf(f *testing.F) {
	plans := realPlans(f)
	for _, data := range plans {
		zipped, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		encoded, _ := readEntry(zipped, "tfplan")
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		data, _ := rewrite(plans["testdata/tofu-1.11.5.zip"], "tfplan", func([]byte) ([]byte, error) { return encoded, nil })
		if archive, err := Read(data); (archive == nil) == (err == nil) {
			t.Fatalf("archive %v with error %v", archive, err)
		}
	})
}
