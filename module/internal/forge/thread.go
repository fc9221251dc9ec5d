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
type thread interface {
	form() form
	// page gives some of them, from the start if query is empty. next is empty after the last.
	page(ctx context.Context, query string) (comments []comment, next string, err error)
	create(ctx context.Context, body string) error
	edit(ctx context.Context, old comment, body string) error
	remove(ctx context.Context, old comment) error
}

// form is what a forge takes as a comment.
type form struct {
	// limit is in bytes, which is on the safe side of a limit in characters.
	limit int
	// showsHTML says that tags are printed as they are, a hidden marker too.
	showsHTML bool
}

type comment struct {
	id           int64
	author, body string
	// part is the comment's id within its thread on Azure, and its version on Bitbucket Data Center.
	part int64
}

// put leaves the author with one comment under the post's key: the oldest, if there are several.
func put(ctx context.Context, t thread, author string, post Post) (created bool, err error) {
	own, err := find(ctx, t, author, post.marker(t.form()))
	if err != nil {
		return false, err
	}
	body := post.comment(t.form())
	if len(own) == 0 {
		return true, t.create(ctx, body)
	}
	if own[0].body != body {
		if err := t.edit(ctx, own[0], body); err != nil {
			return false, err
		}
	}
	for _, extra := range own[1:] {
		if err := t.remove(ctx, extra); err != nil && !refusedWith(err, http.StatusNotFound) {
			return false, err
		}
	}
	return false, nil
}

const mostPages = 1000

// find checks the author too: anyone can copy a marker, and a token may have the right to edit others' comments.
func find(ctx context.Context, t thread, author, marker string) (own []comment, err error) {
	query := ""
	for range mostPages {
		var page []comment
		page, query, err = t.page(ctx, query)
		if err != nil {
			return nil, err
		}
		own = append(own, slices.DeleteFunc(page, func(c comment) bool {
			return c.author != author || !strings.HasPrefix(c.body, marker)
		})...)
		if query == "" {
			// A comment is on two pages if another arrives between them, and must not count as its own copy.
			slices.SortFunc(own, func(a, b comment) int { return cmp.Compare(a.id, b.id) })
			return slices.CompactFunc(own, func(a, b comment) bool { return a.id == b.id }), nil
		}
	}
	return nil, fmt.Errorf("the pull request has more than %d pages of comments", mostPages)
}
