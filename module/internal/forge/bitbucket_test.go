package forge

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func (m *model) serveBuildStatus(pattern string, longestKey int) {
	m.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		status := m.fields(r, "state", "key", "name", "description", "url")
		status["sha"] = r.PathValue("sha")
		isState := slices.Contains([]string{"INPROGRESS", "SUCCESSFUL", "FAILED"}, status["state"])
		if !isState || status["url"] == "" || status["key"] == "" || len(status["key"]) > longestKey {
			answer(w, 400, object{"type": "error", "error": object{"message": "Bad request"}})
			return
		}
		m.statuses = append(m.statuses, status)
		w.WriteHeader(204)
	})
}

// bitbucketModel has an access token, which may not ask who it is, unless a test gives it a person's.
func bitbucketModel(t *testing.T) *model {
	const repo = "/2.0/repositories/acme/infra"
	const comments = repo + "/pullrequests/7/comments"
	m := newModel(t, "bitbucket", "acme/infra")
	account := func(name string) object {
		return object{"uuid": "{" + name + "}", "type": map[bool]string{true: "app_user", false: "user"}[name == "bot"]}
	}
	m.mux.HandleFunc("GET /2.0/user", func(w http.ResponseWriter, _ *http.Request) {
		if m.self == "bot" {
			refuse(w, 403, "This API is not accessible by this authentication mechanism")
			return
		}
		answer(w, 200, account(m.self))
	})
	m.mux.HandleFunc("GET "+repo+"/pullrequests/7", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"source": object{"commit": object{"hash": m.head[:12]}}})
	})
	m.mux.HandleFunc("GET "+comments, func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.FormValue("page"))
		from := 100 * max(number-1, 0)
		values := []object{
			{"id": 0, "deleted": true, "user": account("bot"), "content": object{"raw": m.marked("tfgate")}},
		}
		for _, n := range m.notes[from:min(from+100, len(m.notes))] {
			values = append(values, object{"id": n.id, "user": account(n.author), "content": object{"raw": n.body}})
		}
		page := object{"values": values}
		if from+100 < len(m.notes) {
			page["next"] = fmt.Sprint("https://api.bitbucket.example", comments, "?pagelen=100&page=", from/100+2)
		}
		answer(w, 200, page)
	})
	write := func(w http.ResponseWriter, r *http.Request) {
		m.write(w, r, m.sent(r).Get("content.raw").String(), 200_000)
	}
	m.mux.HandleFunc("POST "+comments, write)
	m.mux.HandleFunc("PUT "+comments+"/{id}", write)
	m.mux.HandleFunc("DELETE "+comments+"/{id}", m.delete)
	m.serveBuildStatus("POST "+repo+"/commit/{sha}/statuses/build", 40)
	return m
}

func dataCenterModel(t *testing.T) *model {
	const repo = "/bitbucket/rest/api/1.0/projects/OPS/repos/infra"
	const pull = repo + "/pull-requests/7"
	m := newModel(t, "bitbucket-dc", "OPS/infra")
	m.config.API += "/bitbucket"
	versions := map[string]int{}
	m.mux.HandleFunc("GET "+repo, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-AUSERNAME", m.self)
		answer(w, 200, object{})
	})
	m.mux.HandleFunc("GET "+pull, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"fromRef": object{"latestCommit": m.head}})
	})
	m.mux.HandleFunc("GET "+pull+"/activities", func(w http.ResponseWriter, r *http.Request) {
		all := []object{}
		for _, n := range slices.Backward(m.notes) {
			added := object{
				"id":      n.id,
				"version": versions[strconv.Itoa(n.id)],
				"text":    n.body,
				"author":  object{"name": n.author},
			}
			all = append(all, object{"action": "COMMENTED", "commentAction": "ADDED", "comment": added})
		}
		all = append(all, object{"action": "OPENED"})
		start, _ := strconv.Atoi(r.FormValue("start"))
		end := min(start+100, len(all))
		answer(w, 200, object{"values": all[start:end], "isLastPage": end == len(all), "nextPageStart": end})
	})
	m.mux.HandleFunc("POST "+pull+"/comments", func(w http.ResponseWriter, r *http.Request) {
		m.write(w, r, m.sent(r).Get("text").String(), 32_768)
	})
	m.mux.HandleFunc("PUT "+pull+"/comments/{id}", func(w http.ResponseWriter, r *http.Request) {
		sent := m.sent(r, "version")
		want(t, "version", int(sent.Get("version").Int()), versions[r.PathValue("id")])
		versions[r.PathValue("id")]++
		m.write(w, r, sent.Get("text").String(), 32_768)
	})
	m.mux.HandleFunc("DELETE "+pull+"/comments/{id}", func(w http.ResponseWriter, r *http.Request) {
		want(t, "version", r.FormValue("version"), strconv.Itoa(versions[r.PathValue("id")]))
		m.delete(w, r)
	})
	m.serveBuildStatus("POST /bitbucket/rest/build-status/1.0/commits/{sha}", 255)
	return m
}

func TestBitbucketGetsNoHTMLAndAWholeStatus(t *testing.T) {
	const folded = "<details><summary>a &amp; b</summary>\n\n```\nplan\n```\n\n</details>\n"
	for _, m := range []*model{bitbucketModel(t), dataCenterModel(t)} {
		for _, report := range []string{"one", "# Plan\n\n" + strings.Repeat(folded, 5000), folded} {
			m.publish(
				Post{
					Pull:    7,
					Commits: []string{otherSHA, headSHA},
					Key:     strings.Repeat("k", 41),
					State:   "pending",
					Report:  report,
				},
			)
		}
		want(
			t,
			"notes",
			m.notes,
			[]note{{1, "bot", m.marked(strings.Repeat("k", 41)) + "### `a & b`\n\n```\nplan\n```"}},
		)
		want(t, "status", []string{m.statuses[2]["sha"], m.statuses[2]["state"]}, []string{headSHA, "INPROGRESS"})
	}
}

func TestAPersonsTokenOnBitbucket(t *testing.T) {
	m := bitbucketModel(t)
	m.self = "kim"
	m.config.Token = "kim@example.com:" + token
	m.authorization = "Basic a2ltQGV4YW1wbGUuY29tOnRvay0wMTIzNDU2Nzg5"
	m.add("bot", m.marked("tfgate")+"an app's")
	m.publish(Post{Pull: 7, Report: "one"})
	m.publish(Post{Pull: 7, Report: "two"})
	want(
		t,
		"notes",
		m.notes,
		[]note{{1, "bot", m.marked("tfgate") + "an app's"}, {2, "kim", m.marked("tfgate") + "two"}},
	)
}
