package engine

import (
	"testing"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
)

func planWith(changes, drift []plan.Change) *stack.Planned {
	return &stack.Planned{Plan: &plan.Plan{Changes: changes, Drift: drift}}
}

func TestWhenAPlanOnlyRepeatsTheAppliedOne(t *testing.T) {
	always := []plan.Change{{Address: "a.always"}}
	other := []plan.Change{{Address: "a.other"}}
	mark := &ledger.Mark{Changes: changesOf(planWith(always, nil))}
	for name, c := range map[string]struct {
		planned *stack.Planned
		want    bool
	}{
		"nothing":           {planWith(nil, nil), true},
		"the same resource": {planWith(always, nil), true},
		"another resource":  {planWith(other, nil), false},
		"drift in the same": {planWith(always, always), false},
	} {
		if onlyRepeats(c.planned, mark) != c.want {
			t.Error(name)
		}
	}
}

func TestWhatLosesTheFormerPath(t *testing.T) {
	const part = "/work/d/a/files/"
	change := func(address, before, after string) []plan.Change {
		return []plan.Change{{Address: address, Before: []byte(before), After: []byte(after)}}
	}
	for name, c := range map[string]struct {
		changes []plan.Change
		want    string
	}{
		"a value":           {change("a.b", `"/x`+part+`app"`, `"/app"`), "a.b"},
		"a key":             {change(`a.b["`+part+`"]`, `{}`, `null`), `a.b["` + part + `"]`},
		"one that it keeps": {change("a.b", `["`+part+`", 1]`, `["`+part+`", 2]`), ""},
		"another change":    {change("a.b", `1`, `2`), ""},
	} {
		if got := losing(planWith(c.changes, nil), part); got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}
