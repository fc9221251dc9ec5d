package deployment

import (
	"bytes"
	goflag "flag"
	"os"
	"slices"
	"testing"
)

var update = goflag.Bool("update", false, "write schemas/deployment.schema.json")

func TestTheSchemaIsDerivedFromTheKeys(t *testing.T) {
	const path = "../../../schemas/deployment.schema.json"
	derived, err := Schema()
	if err == nil && *update {
		err = os.WriteFile(path, derived, 0o644)
	}
	if stored, _ := os.ReadFile(path); err != nil || !bytes.Equal(stored, derived) {
		t.Errorf("run `go test ./module/internal/deployment -update` (%v)", err)
	}
}

func TestTheManualNamesEveryKey(t *testing.T) {
	var manual []byte
	for _, page := range []string{"deployment-file", "gitops", "moving"} {
		content, _ := os.ReadFile("../../../docs/" + page + ".md")
		manual = append(manual, content...)
	}
	for _, name := range names(slices.Concat(topKeys, settingKeys, stackKeys, sourceKeys, gitopsKeys)) {
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
