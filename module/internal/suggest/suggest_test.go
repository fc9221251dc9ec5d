package suggest

import (
	"strings"
	"testing"
)

func TestWhatWasMeant(t *testing.T) {
	known := []string{"targets", "workspace", "env", "instance_type"}
	for _, c := range []struct{ given, near, slip string }{
		{"tagets", "targets", "targets"},
		{"tragets", "targets", "targets"},
		{"Workspace", "workspace", "workspace"},
		{"instance_tp", "instance_type", "instance_type"},
		{"key", "", ""},
		{"ena", "env", "env"},
		{"tarts", "targets", ""},
		{"region", "", ""},
	} {
		if near, slip := Near(c.given, known), Slip(c.given, known); near != c.near || slip != c.slip {
			t.Errorf("%s is near %q and a slip for %q, want %q and %q", c.given, near, slip, c.near, c.slip)
		}
	}
}

func TestHint(t *testing.T) {
	for want, known := range map[string][]string{
		`; did you mean "region"?`: {"region", "zone"},
		"; choose from a, b":       {"b", "a"},
		"":                         strings.Split("abcdefghijklm", ""),
	} {
		if got := Hint("regoin", known); got != want {
			t.Errorf("among %q: got %q, want %q", known, got, want)
		}
	}
}
