package deployment

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

func TestTheSchemaHasTheKeysThatWeRead(t *testing.T) {
	schema, err := os.ReadFile("../../../schemas/deployment.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	for path, keys := range map[string][]string{
		"properties":                         topKeys,
		"definitions.settings.properties":    sharedKeys,
		"definitions.environment.properties": append([]string{"stacks"}, sharedKeys...),
		"definitions.stack.properties":       slices.Concat(stackKeys, sharedKeys),
		"definitions.gitops.properties":      gitopsKeys,
	} {
		got, want := slices.Sorted(maps.Keys(gjson.GetBytes(schema, path).Map())), slices.Sorted(slices.Values(keys))
		if !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", path, got, want)
		}
	}
}
