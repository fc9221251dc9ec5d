package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type gitHub struct {
	client *client
	repo   string
	limit  int
}

func newGitHub(c *client, repo string) dialect {
	return gitHub{c, c.api + "/repos/" + repo, 65_536}
}

// self asks GraphQL if /user is refused, as it is for an app's installation token.
func (g gitHub) self(ctx context.Context) (string, error) {
	name, err := g.client.user(ctx)
	if !refusedWith(err, http.StatusForbidden) {
		return name, err
	}
	var answer struct {
		Data   struct{ Viewer account }
		Errors []struct{ Type string }
	}
	// Enterprise Server has /api/graphql beside /api/v3.
	address := strings.TrimSuffix(g.client.api, "/v3") + "/graphql"
	header, viewerErr := g.client.exchange(ctx, http.MethodPost, address, fields{"query": "{viewer{login}}"}, &answer)
	switch login := answer.Data.Viewer.Login; {
	case viewerErr != nil:
		return "", viewerErr
	case login != "":
		// GraphQL gives some bots' names without the ending that REST has.
		return strings.TrimSuffix(login, "[bot]") + "[bot]", nil
	case len(answer.Errors) > 0 && strings.HasPrefix(answer.Errors[0].Type, "RATE_LIMIT"):
		wait, _ := askedWait(header)
		return "", &outage{errors.New("POST " + address + ": the rate limit is reached"), max(wait, time.Minute)}
	}
	return "", err
}

func (g gitHub) head(ctx context.Context, pull int) (commit, error) {
	var answer struct{ Head struct{ SHA string } }
	err := g.client.call(ctx, http.MethodGet, fmt.Sprint(g.repo, "/pulls/", pull), nil, &answer)
	return commit{sha: answer.Head.SHA}, err
}

func (g gitHub) thread(pull int) thread {
	return notes{
		g.client,
		fmt.Sprint(g.repo, "/issues/", pull, "/comments"),
		g.repo + "/issues/comments/",
		http.MethodPatch,
		g.limit,
	}
}

func (g gitHub) setStatus(ctx context.Context, on commit, post Post) error {
	status := fields{"state": post.State, "context": post.Key, "description": post.Description, "target_url": post.URL}
	return g.client.call(ctx, http.MethodPost, g.repo+"/statuses/"+on.sha, status, nil)
}
