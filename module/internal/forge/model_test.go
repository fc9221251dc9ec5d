package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const token = "tok-0123456789"

var headSHA, otherSHA = strings.Repeat("a", 40), strings.Repeat("b", 40)

type object = map[string]any

type note struct {
	id           int
	author, body string
}

// model is what the models of all forges share: pull request 7, on which the token may edit every comment.
// A request that the real forge would not know fails the test.
type model struct {
	t      *testing.T
	config Config
	mux    *http.ServeMux
	mutex  sync.Mutex

	self, head string
	// authorization is the header that it takes.
	authorization string
	notes         []note
	lastID        int
	statuses      []map[string]string
	// before may answer in the model's place.
	before func(w http.ResponseWriter, r *http.Request) (answered bool)

	waits    []time.Duration
	warnings []string
}

func newModel(t *testing.T, kind, repo string) *model {
	m := &model{t: t, mux: http.NewServeMux(), self: "bot", head: headSHA, authorization: "Bearer " + token}
	m.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s has no %s %s", kind, r.Method, r.URL)
		refuse(w, 404, "Not Found")
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		switch {
		case m.before != nil && m.before(w, r):
		case r.Header.Get("Authorization") != m.authorization:
			refuse(w, 401, "Bad credentials")
		default:
			m.mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	m.config = Config{Kind: kind, API: server.URL, Repo: repo, Token: token}
	return m
}

func onEach(t *testing.T, test func(t *testing.T, m *model)) {
	t.Run("github", func(t *testing.T) { test(t, gitHubModel(t)) })
	t.Run("gitlab", func(t *testing.T) { test(t, gitLabModel(t)) })
	t.Run("bitbucket", func(t *testing.T) { test(t, bitbucketModel(t)) })
	t.Run("bitbucket-dc", func(t *testing.T) { test(t, dataCenterModel(t)) })
	t.Run("azure", func(t *testing.T) { test(t, azureModel(t)) })
}

// try publishes, and notes the waits in place of waiting.
func (m *model) try(post Post) error {
	f, err := New(m.config, func(message string) { m.warnings = append(m.warnings, message) })
	if err != nil {
		return err
	}
	f.sleep = func(_ context.Context, wait time.Duration) error {
		m.waits = append(m.waits, wait)
		return nil
	}
	return f.Publish(m.t.Context(), post)
}

func (m *model) publish(post Post) {
	m.t.Helper()
	if err := m.try(post); err != nil {
		m.t.Fatal(err)
	}
}

// once answers the first request with this method and this in its path.
func (m *model) once(method, part string, handle http.HandlerFunc) {
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != method || !strings.Contains(r.URL.Path, part) {
			return false
		}
		m.before = nil
		handle(w, r)
		return true
	}
}

// marked is the start of a comment under a key, as it is escaped.
func (m *model) marked(key string) string {
	if strings.HasPrefix(m.config.Kind, "bitbucket") {
		return "[//]: # (tfgate: " + key + ")\n\n"
	}
	return "<!-- tfgate: " + key + " -->\n\n"
}

// sent gives the request's JSON, which must have these paths.
func (m *model) sent(r *http.Request, needed ...string) gjson.Result {
	body, _ := io.ReadAll(r.Body)
	for _, path := range needed {
		if !gjson.GetBytes(body, path).Exists() {
			m.t.Errorf("%s needs %s, and got %s", r.URL, path, body)
		}
	}
	return gjson.ParseBytes(body)
}

// write creates a comment, or edits the one that the path names.
func (m *model) write(w http.ResponseWriter, r *http.Request, body string, limit int) {
	switch {
	case body == "" || len([]rune(body)) > limit:
		refuse(w, 400, "the body is blank or too long")
	case r.Method == http.MethodPost:
		m.add(m.self, body)
		answer(w, 201, object{"id": m.lastID})
	default:
		m.notes[m.index(r)].body = body
		answer(w, 200, object{})
	}
}

func (m *model) delete(w http.ResponseWriter, r *http.Request) {
	m.notes = slices.Delete(m.notes, m.index(r), m.index(r)+1)
	w.WriteHeader(204)
}

func (m *model) add(author, body string) {
	m.lastID++
	m.notes = append(m.notes, note{m.lastID, author, body})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, object{"message": message})
}

func (m *model) fields(r *http.Request, known ...string) (fields map[string]string) {
	if err := json.NewDecoder(r.Body).
		Decode(&fields); err != nil ||
		r.Header.Get("Content-Type") != "application/json" {
		m.t.Errorf("%s sent no JSON: %v", r.URL, err)
	}
	for name := range fields {
		if !slices.Contains(known, name) {
			m.t.Errorf("%s has no field %q", r.URL, name)
		}
	}
	return fields
}

func (m *model) page(w http.ResponseWriter, r *http.Request, all []object, size int) {
	if asked, err := strconv.Atoi(r.FormValue("per_page")); err == nil {
		size = min(asked, 100)
	}
	number, _ := strconv.Atoi(r.FormValue("page"))
	number = max(number, 1)
	link := func(page int, rel string) string {
		return fmt.Sprintf(`<%s%s?page=%d&per_page=%d>; rel=%q`, m.config.API, r.URL.EscapedPath(), page, size, rel)
	}
	links := []string{link(1, "first")}
	if number*size < len(all) {
		links = append(links, link(number+1, "next"))
	}
	w.Header().Set("Link", strings.Join(links, ", "))
	answer(w, 200, all[min((number-1)*size, len(all)):min(number*size, len(all))])
}

// writes serves creating, editing and deleting, with the forge's answer to a body of the wrong length.
func (m *model) writes(list, editMethod, item string, limit, invalid int) {
	write := func(w http.ResponseWriter, r *http.Request) {
		body := m.fields(r, "body")["body"]
		switch index := m.index(r); {
		case body == "" || len([]rune(body)) > limit:
			refuse(w, invalid, "the body is blank or too long")
		case r.Method == http.MethodPost:
			m.add(m.self, body)
			answer(w, 201, object{"id": m.lastID})
		default:
			m.notes[index].body = body
			answer(w, 200, object{"id": m.notes[index].id})
		}
	}
	m.mux.HandleFunc("POST "+list, write)
	m.mux.HandleFunc(editMethod+" "+item, write)
	m.mux.HandleFunc("DELETE "+item, m.delete)
}

func (m *model) index(r *http.Request) int {
	return slices.IndexFunc(m.notes, func(n note) bool { return strconv.Itoa(n.id) == r.PathValue("id") })
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		t.Errorf("%s: got %#v, want %#v", what, got, wanted)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
