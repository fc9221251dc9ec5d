package plan

import (
	"fmt"
	"testing"

	"github.com/tfgate/tfgate/module/internal/secret"
)

func TestWhatAValueWasBeforeItsRotation(t *testing.T) {
	var secrets secret.Set
	secrets.Add("NEW-pw")
	for _, c := range []struct {
		before, after any
		want          string
	}{
		{"pg://app:OLD@db", "pg://app:NEW-pw@db", "[OLD]"},
		{"pg://app:NEW-pw@one", "pg://app:NEW-pw@two", "[]"},
		{[]any{"--safe", "--replicas=3", "OLD"}, []any{"--replicas=3", "NEW-pw"}, "[--safe OLD]"},
		{"login OLD\nmake deploy\nexit", "login NEW-pw\nmake test\nexit", "[OLD]"},
		{map[string]any{"a": "x", "b": "OLD"}, map[string]any{"a": "y", "b": "NEW-pw"}, "[OLD]"},
	} {
		if got := fmt.Sprint(replacedBySecrets(c.before, c.after, &secrets)); got != c.want {
			t.Errorf("%v to %v gave %s, want %s", c.before, c.after, got, c.want)
		}
	}
}
