package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// bitbucket is Bitbucket Cloud.
type bitbucket struct {
	client     *client
	repo, page string
}

func newBitbucket(c *client, repo string) dialect {
	return bitbucket{c, c.api + "/repositories/" + repo, "https://bitbucket.org/" + repo}
}

// authorizeOnBitbucket takes EMAIL:TOKEN for a person's API token, and anything else for an access token.
func authorizeOnBitbucket(token string) string {
	if strings.Contains(token, ":") {
		return basic(token)
	}
	return bearer(token)
}

// An access token has an account of this type, and may not ask which. No person can write as one.
const appUser = "app_user"

type bitbucketAccount struct{ UUID, Type string }

func (a bitbucketAccount) name() string {
	if a.Type == appUser {
		return appUser
	}
	return a.UUID
}

// self comes after head, which a bad token does not get past.
func (b bitbucket) self(ctx context.Context) (string, error) {
	var user bitbucketAccount
	err := b.client.call(ctx, http.MethodGet, b.client.api+"/user", nil, &user)
	isRefused := refusedWith(err, http.StatusForbidden) || refusedWith(err, http.StatusUnauthorized)
	if isRefused && strings.HasPrefix(b.client.authorization, bearer("")) {
		return appUser, nil
	}
	return user.name(), err
}

func (b bitbucket) head(ctx context.Context, pull int) (commit, error) {
	var answer struct {
		Source struct{ Commit struct{ Hash string } }
	}
	err := b.client.call(ctx, http.MethodGet, fmt.Sprint(b.repo, "/pullrequests/", pull), nil, &answer)
	return commit{sha: answer.Source.Commit.Hash}, err
}

func (b bitbucket) setStatus(ctx context.Context, on commit, post Post) error {
	return b.client.call(
		ctx,
		http.MethodPost,
		b.repo+"/commit/"+on.sha+"/statuses/build",
		buildStatus(post, b.page),
		nil,
	)
}

// buildStatus serves Data Center too. Both need a link.
func buildStatus(post Post, fallback string) fields {
	const longestKey = 40
	key := post.Key
	if len(key) > longestKey {
		key = digest.Of([]byte(key))[:longestKey]
	}
	states := map[string]string{"pending": "INPROGRESS", "success": "SUCCESSFUL", "failure": "FAILED"}
	return fields{
		"state":       states[post.State],
		"key":         key,
		"name":        post.Key,
		"description": post.Description,
		"url":         cmp.Or(post.URL, fallback),
	}
}

func (b bitbucket) thread(pull int) thread {
	return bitbucketThread{b.client, fmt.Sprint(b.repo, "/pullrequests/", pull, "/comments")}
}

type bitbucketThread struct {
	client *client
	list   string
}

func (bitbucketThread) form() form { return form{limit: 200_000, showsHTML: true} }

func (t bitbucketThread) page(ctx context.Context, query string) (comments []comment, next string, err error) {
	var answer struct {
		Next   string
		Values []struct {
			ID      int64
			Deleted bool
			User    bitbucketAccount
			Content struct{ Raw string }
		}
	}
	err = t.client.call(ctx, http.MethodGet, t.list+"?"+cmp.Or(query, "pagelen=100"), nil, &answer)
	for _, value := range answer.Values {
		if !value.Deleted {
			comments = append(comments, comment{id: value.ID, author: value.User.name(), body: value.Content.Raw})
		}
	}
	_, next, _ = strings.Cut(answer.Next, "?")
	return comments, next, err
}

func (t bitbucketThread) create(ctx context.Context, body string) error {
	return t.client.call(ctx, http.MethodPost, t.list, fields{"content": fields{"raw": body}}, nil)
}

func (t bitbucketThread) edit(ctx context.Context, old comment, body string) error {
	return t.client.call(
		ctx,
		http.MethodPut,
		fmt.Sprint(t.list, "/", old.id),
		fields{"content": fields{"raw": body}},
		nil,
	)
}

func (t bitbucketThread) remove(ctx context.Context, old comment) error {
	return t.client.call(ctx, http.MethodDelete, fmt.Sprint(t.list, "/", old.id), nil, nil)
}
