package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Azure DevOps Server has this one since 2022.
const azureVersion = "?api-version=7.0"

// azure is Azure DevOps. On a server of one's own, the organization is a collection.
type azure struct {
	client             *client
	organization, repo string
}

func newAzure(c *client, repo string) dialect {
	names := strings.Split(repo, "/")
	organization := c.api + "/" + url.PathEscape(names[0])
	return azure{
		c,
		organization,
		organization + "/" + url.PathEscape(names[1]) + "/_apis/git/repositories/" + url.PathEscape(names[2]),
	}
}

// authorizeOnAzure tells Entra's and a pipeline's tokens, which have three parts, from a personal one.
func authorizeOnAzure(token string) string {
	if strings.Count(token, ".") == 2 {
		return bearer(token)
	}
	return basic(":" + token)
}

func (a azure) self(ctx context.Context) (string, error) {
	var answer struct{ AuthenticatedUser struct{ ID string } }
	err := a.client.call(
		ctx,
		http.MethodGet,
		a.organization+"/_apis/connectionData"+azureVersion+"-preview",
		nil,
		&answer,
	)
	if err == nil && answer.AuthenticatedUser.ID == "" {
		err = errors.New("the forge names no user for the token; check --api and --forge")
	}
	return answer.AuthenticatedUser.ID, err
}

func (a azure) pullRequest(number int) string { return fmt.Sprint(a.repo, "/pullRequests/", number) }

type azureCommit struct{ CommitID string }

func (a azure) head(ctx context.Context, pull int) (commit, error) {
	var answer struct{ LastMergeSourceCommit azureCommit }
	err := a.client.call(ctx, http.MethodGet, a.pullRequest(pull)+azureVersion, nil, &answer)
	return commit{sha: answer.LastMergeSourceCommit.CommitID}, err
}

// setStatus prefers the pull request to its commit, since a branch policy reads only that.
func (a azure) setStatus(ctx context.Context, on commit, post Post) error {
	states := map[string]string{"pending": "pending", "success": "succeeded", "failure": "failed"}
	status := fields{
		"state":       states[post.State],
		"description": post.Description,
		"targetUrl":   post.URL,
		"context":     fields{"name": post.Key},
	}
	if post.Pull == 0 {
		return a.client.call(ctx, http.MethodPost, a.repo+"/commits/"+on.sha+"/statuses"+azureVersion, status, nil)
	}
	var iterations struct {
		Value []struct {
			ID              int
			SourceRefCommit azureCommit
		}
	}
	if err := a.client.call(
		ctx,
		http.MethodGet,
		a.pullRequest(post.Pull)+"/iterations"+azureVersion,
		nil,
		&iterations,
	); err != nil {
		return err
	}
	// With that, the status does not stand for a later push.
	for _, iteration := range iterations.Value {
		if iteration.SourceRefCommit.CommitID == on.sha {
			status["iterationId"] = iteration.ID
		}
	}
	return a.client.call(ctx, http.MethodPost, a.pullRequest(post.Pull)+"/statuses"+azureVersion, status, nil)
}

func (a azure) thread(pull int) thread {
	return azureThreads{a.client, a.pullRequest(pull) + "/threads"}
}

// azureThreads takes the first comment of each.
type azureThreads struct {
	client *client
	list   string
}

func (azureThreads) form() form { return form{limit: 150_000} }

func (t azureThreads) page(ctx context.Context, _ string) (comments []comment, next string, err error) {
	var answer struct {
		Value []struct {
			ID       int64
			Comments []struct {
				ID        int64
				Content   string
				IsDeleted bool
				Author    struct{ ID string }
			}
		}
	}
	err = t.client.call(ctx, http.MethodGet, t.list+azureVersion, nil, &answer)
	for _, thread := range answer.Value {
		if len(thread.Comments) > 0 && !thread.Comments[0].IsDeleted {
			first := thread.Comments[0]
			comments = append(comments, comment{thread.ID, first.Author.ID, first.Content, first.ID})
		}
	}
	return comments, "", err
}

// create closes the thread, which would otherwise keep a policy from letting the pull request merge.
func (t azureThreads) create(ctx context.Context, body string) error {
	first := fields{"parentCommentId": 0, "content": body, "commentType": "text"}
	return t.client.call(
		ctx,
		http.MethodPost,
		t.list+azureVersion,
		fields{"status": "closed", "comments": []fields{first}},
		nil,
	)
}

func (t azureThreads) item(c comment) string {
	return fmt.Sprint(t.list, "/", c.id, "/comments/", c.part, azureVersion)
}

func (t azureThreads) edit(ctx context.Context, old comment, body string) error {
	return t.client.call(ctx, http.MethodPatch, t.item(old), fields{"content": body}, nil)
}

func (t azureThreads) remove(ctx context.Context, old comment) error {
	return t.client.call(ctx, http.MethodDelete, t.item(old), nil, nil)
}
