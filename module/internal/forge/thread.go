package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// thread is the comments of one pull request.
type thread struct {
	client *client
	// list is the address of them all, and item with an id is that of one.
	list, item string
	editMethod string
	// limit is in bytes, which is on the safe side of a limit in characters.
	limit int
}

// comment has a user on GitHub and Gitea, and an author on GitLab.
type comment struct {
	ID     int64
	Body   string
	User   account
	Author account
}

type account struct{ Login, Username string }

func (a account) name() string { return cmp.Or(a.Login, a.Username) }

// put leaves the author with one comment under the post's key: the oldest, if there are several.
func (t thread) put(ctx context.Context, author string, post Post) (created bool, err error) {
	own, err := t.find(ctx, author, post.marker())
	if err != nil {
		return false, err
	}
	fields := map[string]string{"body": post.comment(t.limit)}
	if len(own) == 0 {
		return true, t.client.call(ctx, http.MethodPost, t.list, fields, nil)
	}
	if own[0].Body != fields["body"] {
		if err := t.client.call(ctx, t.editMethod, fmt.Sprint(t.item, own[0].ID), fields, nil); err != nil {
			return false, err
		}
	}
	for _, extra := range own[1:] {
		err := t.client.call(ctx, http.MethodDelete, fmt.Sprint(t.item, extra.ID), nil, nil)
		if err != nil && !refusedWith(err, http.StatusNotFound) {
			return false, err
		}
	}
	return false, nil
}

const mostPages = 1000

// find checks the author too: anyone can copy a marker, and a token may have the right to edit others' comments.
func (t thread) find(ctx context.Context, author, marker string) (own []comment, err error) {
	query := "per_page=100"
	for range mostPages {
		var page []comment
		header, err := t.client.exchange(ctx, http.MethodGet, t.list+"?"+query, nil, &page)
		if err != nil {
			return nil, err
		}
		own = append(own, slices.DeleteFunc(page, func(c comment) bool {
			return cmp.Or(c.User, c.Author).name() != author || !strings.HasPrefix(c.Body, marker)
		})...)
		if query = nextQuery(header); query == "" {
			// A comment is on two pages if another arrives between them, and must not count as its own copy.
			slices.SortFunc(own, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) })
			return slices.CompactFunc(own, func(a, b comment) bool { return a.ID == b.ID }), nil
		}
	}
	return nil, fmt.Errorf("%s has more than %d pages", t.list, mostPages)
}
