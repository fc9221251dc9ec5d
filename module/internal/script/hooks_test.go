package script

import (
	"slices"
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

func TestHooksGetValuesAsTheWorkerSpellsThem(t *testing.T) {
	old, current, encoded := deployment.WorkerHooks{
		Old: true,
	}, deployment.WorkerHooks{}, deployment.WorkerHooks{
		Base64: true,
	}
	for _, c := range []struct {
		how   deployment.WorkerHooks
		value any
		want  string
	}{
		{old, "a b", "ab"},
		{old, []any{"a", "<b>"}, "[a,<b>]"},
		{current, "it's", `'it'"'"'s'`},
		{current, true, "TRUE"},
		{encoded, "a b", "YSBi"},
	} {
		d := &deployment.Definition{Variables: map[string]any{"my-name": c.value}}
		d.WorkerHooks = &c.how
		if got := hookEnvironment(d, nil); !slices.Equal(got, []string{"TF_VAR_MY_NAME=" + c.want}) {
			t.Errorf("%+v, %v: got %q, want %s", c.how, c.value, got, c.want)
		}
	}
}
