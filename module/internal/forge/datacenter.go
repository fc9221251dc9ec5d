package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const dataCenterAPI = "/rest/api/1.0"

// dataCenter is Bitbucket Data Center.
type dataCenter struct {
	client       *client
	server, repo string
}

func newDataCenter(c *client, repo string) dialect {
	project, name, _ := strings.Cut(repo, "/")
	return dataCenter{c, strings.TrimSuffix(c.api, dataCenterAPI), c.api + "/projects/" + project + "/repos/" + name}
}

// self reads a header that every answer has, since the API has no resource for the token's user.
func (d dataCenter) self(ctx context.Context) (string, error) {
	header, err := d.client.exchange(ctx, http.MethodGet, d.repo, nil, nil)
	if err != nil {
		return "", err
	}
	name, err := url.PathUnescape(header.Get("X-AUSERNAME"))
	if name == "" || err != nil {
		return "", errors.New(
			"the forge names no user for the token; check --api and --forge, and that the token is valid",
		)
	}
	return strings.ToLower(name), nil
}

func (d dataCenter) head(ctx context.Context, pull int) (commit, error) {
	var answer struct{ FromRef struct{ LatestCommit string } }
	err := d.client.call(ctx, http.MethodGet, fmt.Sprint(d.repo, "/pull-requests/", pull), nil, &answer)
	return commit{sha: answer.FromRef.LatestCommit}, err
}

func (d dataCenter) setStatus(ctx context.Context, on commit, post Post) error {
	return d.client.call(
		ctx,
		http.MethodPost,
		d.server+"/rest/build-status/1.0/commits/"+on.sha,
		buildStatus(post, d.server),
		nil,
	)
}

func (d dataCenter) thread(pull int) thread {
	return dataCenterThread{d.client, fmt.Sprint(d.repo, "/pull-requests/", pull)}
}

type dataCenterThread struct {
	client *client
	pull   string
}

func (dataCenterThread) form() form { return form{limit: 32_768, showsHTML: true} }

// page goes through the activities, since the list of comments is only for those on a file.
func (t dataCenterThread) page(ctx context.Context, query string) (comments []comment, next string, err error) {
	var answer struct {
		IsLastPage    bool
		NextPageStart *int
		Values        []struct {
			CommentAction string
			Comment       struct {
				ID, Version int64
				Text        string
				Author      struct{ Name string }
			}
		}
	}
	err = t.client.call(ctx, http.MethodGet, t.pull+"/activities?limit=100"+query, nil, &answer)
	for _, activity := range answer.Values {
		if added := activity.Comment; activity.CommentAction == "ADDED" {
			comments = append(
				comments,
				comment{added.ID, strings.ToLower(added.Author.Name), added.Text, added.Version},
			)
		}
	}
	if !answer.IsLastPage && answer.NextPageStart != nil {
		next = fmt.Sprint("&start=", *answer.NextPageStart)
	}
	return comments, next, err
}

func (t dataCenterThread) create(ctx context.Context, body string) error {
	return t.client.call(ctx, http.MethodPost, t.pull+"/comments", fields{"text": body}, nil)
}

func (t dataCenterThread) edit(ctx context.Context, old comment, body string) error {
	return t.client.call(
		ctx,
		http.MethodPut,
		fmt.Sprint(t.pull, "/comments/", old.id),
		fields{"text": body, "version": old.part},
		nil,
	)
}

func (t dataCenterThread) remove(ctx context.Context, old comment) error {
	return t.client.call(
		ctx,
		http.MethodDelete,
		fmt.Sprint(t.pull, "/comments/", old.id, "?version=", old.part),
		nil,
		nil,
	)
}
