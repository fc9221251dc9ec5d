package tree

import "testing"

func TestContains(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		want      bool
	}{
		{"/a", "/a", true},
		{"/a", "/a/b", true},
		{"/", "/a", true},
		{"/a", "/ab", false},
		{"/a/b", "/a", false},
	} {
		if got := Contains(c.dir, c.path); got != c.want {
			t.Errorf("%s in %s: got %v", c.path, c.dir, got)
		}
	}
}
