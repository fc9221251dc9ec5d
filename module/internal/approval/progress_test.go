package approval

import (
	"testing"

	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

func TestWhichEarlierTaskATaskWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		earlier         done
		destroys, waits bool
	}{
		"no change":                        {done{}, false, false},
		"a change of resources alone":      {done{Changed: true}, false, false},
		"a change of outputs":              {done{ChangesOutputs: true}, false, true},
		"a file":                           {done{MayWrite: true}, false, true},
		"a deferred one":                   {done{entry: entry{Waits: true}}, true, true},
		"a destroy after a destroy":        {done{ChangesOutputs: true, Destroys: true}, true, false},
		"an apply after a destroy":         {done{ChangesOutputs: true, Destroys: true}, false, true},
		"a destroy after changing outputs": {done{ChangesOutputs: true}, true, true},
	} {
		c.earlier.Name = "earlier"
		run := progress{Done: []done{c.earlier}}
		if waits := run.firstBefore(c.destroys, done.changesValues) != ""; waits != c.waits {
			t.Errorf("%s: waits is %v", name, waits)
		}
	}
}

func TestWhenAnUnsavedStateHasArrived(t *testing.T) {
	unsaved := unsavedState{Unsaved: stack.Unsaved{Lineage: "a", Serial: 5}}
	for name, c := range map[string]struct {
		stored terraform.State
		want   bool
	}{
		"the older one": {terraform.State{Lineage: "a", Serial: 4, Resources: 1}, false},
		"pushed":        {terraform.State{Lineage: "a", Serial: 5}, true},
		"none":          {terraform.State{}, false},
		"built anew":    {terraform.State{Lineage: "b", Serial: 1, Resources: 1}, true},
	} {
		if got := unsaved.isIn(c.stored); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
