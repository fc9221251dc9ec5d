package extravars

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhichVariablesAreUnused(t *testing.T) {
	const withJinja = `release: "{{ release | default('v1') }}"`
	shared := filepath.Join(t.TempDir(), "vars.yml")
	for _, c := range []struct{ file, argument, inShared, want string }{
		{withJinja, "release=v2", "", ""},
		{withJinja, "relese=v2", "", "did you mean release?"},
		{withJinja, `{"relese": 2}`, "", "did you mean release?"},
		{withJinja, "colour=red", "", "does not use the variable colour"},
		{withJinja, `release="{{ tag }}" tag=v2`, "", ""},
		{withJinja, `release="a b=c"`, "", ""},
		{withJinja, "ansible_user=me", "", ""},
		{withJinja, "tf_stack=a", "", "did you mean tf_stacks?"},
		{withJinja, "stacks=a", "", "did you mean tf_stacks?"},
		{withJinja, "{tf_stacks: a, terraform_stacks_stacks: b}", "", "are one setting"},
		{withJinja, "@" + shared, "colour: red", ""},
		{withJinja, "@" + shared, "{state: started, terraform_state_key: a}", ""},
		{withJinja, "@" + shared, "stacks: app", "did you mean tf_stacks?"},
		{withJinja, "@" + shared, "relese: v2", "did you mean release?"},
		{withJinja, "@" + shared, "tf_colour: red", "no use for the variable tf_colour"},
		{"release: v1", "release=v2", "", "does not use the variable release"},
		{"{% include 'more.yml' %}", "colour=red", "", ""},
	} {
		file := filepath.Join(t.TempDir(), "deployment.yml")
		_ = os.WriteFile(file, []byte(c.file), 0o600)
		_ = os.WriteFile(shared, []byte(c.inShared), 0o600)
		reader := Reader{
			File:      file,
			Takes:     []string{"tf_stacks", "tf_state", "tf_state_dir"},
			RoleTakes: []string{"terraform_stacks_stacks"},
		}
		got := strings.Join(OnCommandLine([]string{c.argument}).Unused(reader), "\n")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s with %s %s: got %q, want %q", c.file, c.argument, c.inShared, got, c.want)
		}
	}
}
