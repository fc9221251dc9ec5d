package deployment

import (
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/document"
)

func TestSelection(t *testing.T) {
	top, err := document.Parse("d.yml", []byte(`
name: d
environments: {dev: {}, prod: {after: [dev]}}
stacks:
  dns: {path: s, scope: global}
  net: {path: s, after: dns}
  db: {path: s, after: net}
  app: {path: s, inputs: {x: db.outputs.x}}
`))
	if err != nil {
		t.Fatal(err)
	}
	d, err := Load(top, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		environments, stacks string
		destroy              bool
		want                 string
	}{
		{"", "dev/net+", false, "dev/net dev/db dev/app"},
		{"", "+prod/db", false, "dns prod/net prod/db"},
		{"dev", "+db+", false, "dns dev/net dev/db dev/app"},
		{"dev", "dns+", false, "dns dev/net dev/db dev/app"},
		{"dev", "+db", true, "dev/net dev/db"},
		{"dev", "dns", true, "dns"},
		{"prod", "", true, "prod/net prod/db prod/app"},
	} {
		selected, err := d.Select(strings.Fields(c.environments), strings.Fields(c.stacks), c.destroy)
		var ids []string
		for _, s := range selected {
			ids = append(ids, s.ID)
		}
		if got := strings.Join(ids, " "); got != c.want || err != nil {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
