package gitsource

import "testing"

func TestARefMeansWhatItDoesToGit(t *testing.T) {
	const listed = "head\tHEAD\nbranch\trefs/heads/v1\nnote\trefs/tags/v1\ntagged\trefs/tags/v1^{}\nmain\trefs/heads/main\n"
	for ref, want := range map[string]string{"HEAD": "head", "v1": "tagged", "refs/heads/v1": "branch", "main": "main", "none": ""} {
		if got := pointsAt(listed, ref); got != want {
			t.Errorf("%s points at %q, want %q", ref, got, want)
		}
	}
}

func TestRepositoryName(t *testing.T) {
	for _, url := range []string{"https://example.com/a/infra.git/", "git@example.com:infra", "/srv/infra/.git"} {
		if got := repositoryName(url); got != "infra" {
			t.Errorf("%s is named %q", url, got)
		}
	}
}
