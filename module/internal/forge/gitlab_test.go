package forge

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

// gitLabModel has a project in a subgroup, and a merge request from its fork, project 43.
func gitLabModel(t *testing.T) *model {
	const request = "/api/v4/projects/acme%2Fops%2Finfra/merge_requests/7"
	m := newModel(t, "gitlab", "acme/ops/infra")
	m.mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"username": m.self})
	})
	m.mux.HandleFunc("GET "+request, func(w http.ResponseWriter, _ *http.Request) {
		answer(
			w,
			200,
			object{"sha": m.head, "source_branch": "change", "source_project_id": 43, "target_project_id": 42},
		)
	})
	m.mux.HandleFunc("GET "+request+"/notes", func(w http.ResponseWriter, r *http.Request) {
		all := []object{}
		for _, n := range slices.Backward(m.notes) {
			all = append(all, object{"id": n.id, "body": n.body, "author": object{"username": n.author}})
		}
		m.page(w, r, all, 20)
	})
	m.writes(request+"/notes", "PUT", request+"/notes/{id}", 1_000_000, 400)
	m.mux.HandleFunc("POST /api/v4/projects/{project}/statuses/{sha}", func(w http.ResponseWriter, r *http.Request) {
		status := m.fields(r, "state", "name", "context", "ref", "description", "target_url")
		status["project"] = r.PathValue("project")
		status["sha"] = r.PathValue("sha")
		address, hasAddress := status["target_url"]
		switch last := len(m.statuses) - 1; {
		case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, status["state"]):
			answer(w, 400, object{"error": "state does not have a valid value"})
		case len(address) > 255, hasAddress && address == "", len([]rune(status["description"])) > 255:
			answer(w, 400, object{"message": object{"target_url": []string{"is invalid"}}})
		case status["state"] == "pending" && last >= 0 && m.statuses[last]["state"] == "pending":
			refuse(
				w,
				400,
				`Cannot transition status via :enqueue from :pending (Reason(s): Status cannot transition via "enqueue")`,
			)
		default:
			m.statuses = append(m.statuses, status)
			answer(w, 201, status)
		}
	})
	return m
}

func TestGitLabStatuses(t *testing.T) {
	m := gitLabModel(t)
	m.once(
		"POST",
		"/statuses/",
		func(w http.ResponseWriter, _ *http.Request) { refuse(w, 409, "Another update is in progress") },
	)
	m.publish(Post{Pull: 7, State: "pending", URL: "https://ci.example/1"})
	m.config.API += "/api/v4/"
	m.publish(Post{Pull: 7, State: "pending"})
	m.publish(
		Post{
			Commits: []string{otherSHA, headSHA},
			State:   "failure",
			URL:     "https://ci.example/" + strings.Repeat("x", 255),
		},
	)
	want(t, "statuses", m.statuses, []map[string]string{
		{
			"project":    "43",
			"sha":        headSHA,
			"ref":        "change",
			"name":       "tfgate",
			"state":      "pending",
			"target_url": "https://ci.example/1",
		},
		{"project": "acme/ops/infra", "sha": otherSHA, "name": "tfgate", "state": "failed"},
	})
	want(t, "warnings", m.warnings, nil)
}
