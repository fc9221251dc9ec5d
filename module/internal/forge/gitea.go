package forge

import "context"

// gitea has GitHub's API, but no apps.
type gitea struct{ gitHub }

// Gitea sets no limit to a comment, so it has GitLab's.
func newGitea(c *client, repo string) dialect {
	return gitea{gitHub{c, c.api + "/repos/" + repo, longestNote}}
}

func (g gitea) self(ctx context.Context) (string, error) { return g.client.user(ctx) }
