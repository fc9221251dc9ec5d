package forge

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

// gitHubModel is an Enterprise Server. The token is an app's if self ends in "[bot]".
func gitHubModel(t *testing.T) *model {
	const repo = "/api/v3/repos/acme/infra"
	m := newModel(t, "github", "acme/infra")
	m.mux.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasSuffix(m.self, "[bot]") {
			refuse(w, 403, "Resource not accessible by integration")
			return
		}
		answer(w, 200, object{"login": m.self})
	})
	m.mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) {
		want(t, "query", m.fields(r, "query")["query"], "{viewer{login}}")
		answer(w, 200, object{"data": object{"viewer": object{"login": m.self}}})
	})
	m.mux.HandleFunc("GET "+repo+"/pulls/7", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"head": object{"sha": m.head}, "base": object{"sha": otherSHA}})
	})
	m.mux.HandleFunc("GET "+repo+"/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		all := []object{{"id": 0, "body": "by a deleted account", "user": nil}}
		for _, n := range m.notes {
			all = append(all, object{"id": n.id, "body": n.body, "user": object{"login": n.author}})
		}
		m.page(w, r, all, 30)
	})
	m.writes(repo+"/issues/7/comments", "PATCH", repo+"/issues/comments/{id}", 65536, 422)
	m.mux.HandleFunc("POST "+repo+"/statuses/{sha}", func(w http.ResponseWriter, r *http.Request) {
		status := m.fields(r, "state", "context", "description", "target_url")
		description := []rune(status["description"])
		if !slices.Contains([]string{"error", "failure", "pending", "success"}, status["state"]) ||
			len(description) > 140 || slices.ContainsFunc(description, func(r rune) bool { return r > 0xFFFF }) {
			refuse(w, 422, "Validation Failed")
			return
		}
		status["sha"] = r.PathValue("sha")
		m.statuses = append(m.statuses, status)
		answer(w, 201, status)
	})
	m.config.API += "/api/v3"
	return m
}

func TestGitHubStatus(t *testing.T) {
	m := gitHubModel(t)
	m.publish(
		Post{
			Pull:        7,
			State:       "failure",
			Key:         "prod",
			URL:         "https://ci.example/1",
			Description: "🔥 a\n" + strings.Repeat("é", 200),
		},
	)
	want(t, "statuses", m.statuses, []map[string]string{{
		"sha": headSHA, "state": "failure", "context": "prod", "target_url": "https://ci.example/1",
		"description": "a " + strings.Repeat("é", 137) + "…",
	}})
}

func TestAnAppEditsOnlyItsOwnComment(t *testing.T) {
	m := gitHubModel(t)
	m.self = "ci[bot]"
	m.add("other[bot]", marked+"theirs")
	m.add("ci", marked+"a namesake's")
	m.publish(Post{Pull: 7, Report: "one"})
	m.publish(Post{Pull: 7, Report: "two"})
	want(
		t,
		"notes",
		m.notes,
		[]note{
			{1, "other[bot]", marked + "theirs"},
			{2, "ci", marked + "a namesake's"},
			{3, "ci[bot]", marked + "two"},
		},
	)
}
