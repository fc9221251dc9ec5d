package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
)

// notes is the thread of GitHub, GitLab and Gitea.
type notes struct {
	client *client
	// list is the address of them all, and item with an id is that of one.
	list, item string
	editMethod string
	limit      int
}

type account struct{ Login, Username string }

func (a account) name() string { return cmp.Or(a.Login, a.Username) }

func (n notes) form() form { return form{limit: n.limit} }

func (n notes) page(ctx context.Context, query string) (comments []comment, next string, err error) {
	var answer []struct {
		ID   int64
		Body string
		// GitHub and Gitea name a user, and GitLab an author.
		User, Author account
	}
	header, err := n.client.exchange(ctx, http.MethodGet, n.list+"?"+cmp.Or(query, "per_page=100"), nil, &answer)
	for _, note := range answer {
		comments = append(
			comments,
			comment{id: note.ID, author: cmp.Or(note.User, note.Author).name(), body: note.Body},
		)
	}
	return comments, nextQuery(header), err
}

func (n notes) create(ctx context.Context, body string) error {
	return n.client.call(ctx, http.MethodPost, n.list, fields{"body": body}, nil)
}

func (n notes) edit(ctx context.Context, old comment, body string) error {
	return n.client.call(ctx, n.editMethod, fmt.Sprint(n.item, old.id), fields{"body": body}, nil)
}

func (n notes) remove(ctx context.Context, old comment) error {
	return n.client.call(ctx, http.MethodDelete, fmt.Sprint(n.item, old.id), nil, nil)
}
