package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const (
	longestNote      = 1_000_000
	longestTargetURL = 255
)

type gitLab struct {
	client  *client
	project string
}

func newGitLab(c *client, repo string) dialect {
	return gitLab{c, c.api + "/projects/" + url.PathEscape(repo)}
}

func (g gitLab) self(ctx context.Context) (string, error) { return g.client.user(ctx) }

// head names the source project and branch, since a merge request shows only the statuses of those.
func (g gitLab) head(ctx context.Context, pull int) (commit, error) {
	var answer struct {
		SHA     string
		Branch  string `json:"source_branch"`
		Project int64  `json:"source_project_id"`
	}
	err := g.client.call(ctx, http.MethodGet, fmt.Sprint(g.project, "/merge_requests/", pull), nil, &answer)
	return commit{sha: answer.SHA, branch: answer.Branch, project: answer.Project}, err
}

func (g gitLab) thread(pull int) thread {
	list := fmt.Sprint(g.project, "/merge_requests/", pull, "/notes")
	return notes{g.client, list, list + "/", http.MethodPut, longestNote}
}

func (g gitLab) setStatus(ctx context.Context, on commit, post Post) error {
	project := g.project
	if on.project != 0 {
		project = fmt.Sprint(g.client.api, "/projects/", on.project)
	}
	status := fields{"state": post.State, "name": post.Key, "description": post.Description, "ref": on.branch}
	if post.State == "failure" {
		status["state"] = "failed"
	}
	if len(post.URL) <= longestTargetURL {
		status["target_url"] = post.URL
	}
	err := g.client.call(ctx, http.MethodPost, project+"/statuses/"+on.sha, status, nil)
	if refusedWith(err, http.StatusBadRequest) &&
		strings.Contains(err.Error(), "Cannot transition status via :enqueue") {
		return nil // it is pending already
	}
	return err
}
