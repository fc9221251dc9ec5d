package modulesource

import (
	"testing"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

func TestAnApprovedPinBeatsTheRange(t *testing.T) {
	for pin, want := range map[string]string{"1.4.2@abc": "1.4.2", "@abc": "~> 1.4", "": "~> 1.4"} {
		if got := Pinned(deployment.Module{Version: "~> 1.4"}, pin).Version; got != want {
			t.Errorf("%q gives %q, want %q", pin, got, want)
		}
	}
}

func TestANewTokenKeepsThePackage(t *testing.T) {
	key := func(source string) string { return Key(deployment.Module{Source: source}) }
	if key("https://me:old@example.com/m") != key("https://me:new@example.com/m") || key("a/b/c") == key("a/b/d") {
		t.Error("the key must follow the address, and not its credentials")
	}
}
