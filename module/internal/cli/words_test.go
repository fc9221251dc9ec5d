package cli

import "testing"

func TestAdviceIsInTheCommandsOwnWords(t *testing.T) {
	ofFile, ofFolder := &source{}, &source{Project: &project{}}
	for _, c := range []struct {
		source        *source
		message, want string
	}{
		{ofFile, "use state: absent", "use tfgate destroy"},
		{ofFile, "set init_reconfigure", "set init_reconfigure"},
		{ofFolder, "set init_reconfigure", "give --reconfigure"},
		{ofFolder, "the task failed\nError: the task\n  the task", "the command failed\nError: the task\n  the task"},
	} {
		if got := c.source.inOwnWords(c.message); got != c.want {
			t.Errorf("%q became %q, want %q", c.message, got, c.want)
		}
	}
}
