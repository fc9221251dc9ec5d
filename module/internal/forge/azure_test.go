package forge

import (
	"net/http"
	"strings"
	"testing"
)

func azureModel(t *testing.T) *model {
	const repo = "/acme/Our%20Platform/_apis/git/repositories/infra"
	const pull = repo + "/pullRequests/7"
	m := newModel(t, "azure", "acme/Our Platform/infra")
	m.authorization = "Basic OnRvay0wMTIzNDU2Nzg5"
	handle := func(pattern string, serve http.HandlerFunc) {
		m.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			version := r.FormValue("api-version")
			if version == "" || strings.HasSuffix(pattern, "connectionData") && !strings.Contains(version, "-preview") {
				refuse(w, 400, "The version is missing, or is under preview")
				return
			}
			serve(w, r)
		})
	}
	handle("GET /acme/_apis/connectionData", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"authenticatedUser": object{"id": m.self}})
	})
	handle("GET "+pull, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"lastMergeSourceCommit": object{"commitId": m.head}})
	})
	handle("GET "+pull+"/iterations", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"value": []object{
			{
				"id":              1,
				"sourceRefCommit": object{"commitId": strings.Repeat("c", 40)},
			},
			{"id": 2, "sourceRefCommit": object{"commitId": m.head}},
		}})
	})
	handle("GET "+pull+"/threads", func(w http.ResponseWriter, _ *http.Request) {
		threads := []object{
			{"id": 0, "comments": []object{{"id": 1, "isDeleted": true, "author": object{"id": "bot"}}}},
		}
		for _, n := range m.notes {
			threads = append(
				threads,
				object{
					"id":       n.id,
					"comments": []object{{"id": 1, "content": n.body, "author": object{"id": n.author}}},
				},
			)
		}
		answer(w, 200, object{"value": threads})
	})
	handle("POST "+pull+"/threads", func(w http.ResponseWriter, r *http.Request) {
		sent := m.sent(r, "comments.0.commentType")
		want(t, "the thread's status", sent.Get("status").String(), "closed")
		m.write(w, r, sent.Get("comments.0.content").String(), 150_000)
	})
	handle("PATCH "+pull+"/threads/{id}/comments/1", func(w http.ResponseWriter, r *http.Request) {
		m.write(w, r, m.sent(r).Get("content").String(), 150_000)
	})
	handle("DELETE "+pull+"/threads/{id}/comments/1", m.delete)
	setStatus := func(w http.ResponseWriter, r *http.Request) {
		sent := m.sent(r, "context.name", "state")
		m.statuses = append(m.statuses, map[string]string{
			"on": r.PathValue("sha") + sent.Get("iterationId").String(), "state": sent.Get("state").String(),
			"description": sent.Get("description").String(),
		})
		answer(w, 200, object{})
	}
	handle("POST "+pull+"/statuses", setStatus)
	handle("POST "+repo+"/commits/{sha}/statuses", setStatus)
	return m
}

func TestAzureStatuses(t *testing.T) {
	m := azureModel(t)
	m.publish(Post{Pull: 7, Report: "# Plan"})
	m.config.Token = "a.signed.token"
	m.authorization = "Bearer a.signed.token"
	m.publish(Post{Commits: []string{otherSHA}, State: "failure"})
	want(t, "statuses", m.statuses, []map[string]string{
		{
			"on":          "2",
			"state":       "succeeded",
			"description": "Plan",
		},
		{"on": otherSHA, "state": "failed", "description": ""},
	})
}

func TestACopyOfTheCommentIsRemoved(t *testing.T) {
	onEach(t, func(t *testing.T, m *model) {
		m.add("bot", m.marked("tfgate")+"old")
		m.add("bot", m.marked("tfgate")+"a copy")
		m.publish(Post{Pull: 7, Report: "new"})
		want(t, "notes", m.notes, []note{{1, "bot", m.marked("tfgate") + "new"}})
	})
}
