package process

import (
	"maps"
	"strings"
	"testing"
)

func TestAQuotedWordReachesAShellAsItIs(t *testing.T) {
	for _, word := range []string{"", "plain", "a b", "it's", `"$HOME"`, "`id`", "*", "~", "a\nb", "é;#"} {
		run, err := Program{Path: "/bin/sh"}.Run(t.Context(), nil, "-c", "printf '[%s]' "+Quote(word))
		if err != nil || run.Stdout != "["+word+"]" {
			t.Errorf("%q arrived as %q, %v", word, run.Stdout, err)
		}
	}
}

func TestWithChangesNoEnvironmentInPlace(t *testing.T) {
	for entry, want := range map[string]string{"B=x=y": "A=1 B=x=y EMPTY=", "A=": "EMPTY=", "EMPTY=": "A=1", "A=1": "A=1 EMPTY="} {
		env := Env{"A": "1", "EMPTY": ""}
		if got := strings.Join(env.With(entry).List(), " "); got != want ||
			!maps.Equal(env, Env{"A": "1", "EMPTY": ""}) {
			t.Errorf("%s gave %q and left %v, want %q", entry, got, env, want)
		}
	}
}
