package state

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgate/tfgate/module/internal/locate"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

func TestPresence(t *testing.T) {
	for name, c := range map[string]struct {
		state terraform.State
		want  locate.Presence
	}{
		"never written":     {terraform.State{}, locate.Missing},
		"made by a plan":    {terraform.State{Lineage: "a", Serial: 1}, locate.Missing},
		"destroyed":         {terraform.State{Lineage: "a", Serial: 3}, locate.Empty},
		"with a resource":   {terraform.State{Lineage: "a", Serial: 1, Resources: 1}, locate.Holds},
		"with outputs only": {terraform.State{Lineage: "a", Serial: 1, Outputs: 1}, locate.Holds},
		"moved away":        {terraform.State{MovedTo: "there"}, locate.Closed},
	} {
		if got := Describe(InFile("/state"), c.state).Presence; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyTheCopiedSerialIsRetired(t *testing.T) {
	for name, c := range map[string]struct {
		copied terraform.State
		want   error
	}{
		"the same":        {terraform.State{Lineage: "a", Serial: 2}, nil},
		"written since":   {terraform.State{Lineage: "a", Serial: 1}, ErrChanged},
		"another lineage": {terraform.State{Lineage: "b", Serial: 2}, ErrChanged},
	} {
		path := filepath.Join(t.TempDir(), "terraform.tfstate")
		if err := os.WriteFile(
			path,
			[]byte(`{"version": 4, "lineage": "a", "serial": 2, "resources": [], "outputs": {}}`),
			0o600,
		); err != nil {
			t.Fatal(err)
		}
		err := Store{}.Retire(t.Context(), InFile(path), c.copied, terraform.Address{Name: "/there"})
		left, _ := ReadFile(path)
		if !errors.Is(err, c.want) || (left.MovedTo == "/there") != (c.want == nil) {
			t.Errorf("%s: got %v, and left %+v", name, err, left)
		}
	}
}
