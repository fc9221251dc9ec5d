package forge

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
)

const marked = "<!-- tfgate: tfgate -->\n\n"

func TestTheCommentIsFoundByMarkerAndAuthorOnAnyPage(t *testing.T) {
	onEach(t, func(t *testing.T, m *model) {
		marked := m.marked("tfgate")
		chat := func() {
			for range 150 {
				m.add("someone", marked+"a copy")
			}
		}
		chat()
		m.publish(Post{Pull: 7, Key: "a --> b", Report: marked + "quoted"})
		m.publish(Post{Pull: 7, Report: "one"})
		chat()
		m.publish(Post{Pull: 7, Report: "two"})
		want(t, "count", len(m.notes), 302)
		want(t, "notes", m.notes[149:152], []note{
			{
				150,
				"someone",
				marked + "a copy",
			},
			{151, "bot", m.marked("a+--%3E+b") + marked + "quoted"},
			{152, "bot", marked + "two"},
		})
	})
}

func TestACommentOnTwoPagesIsNotItsOwnCopy(t *testing.T) {
	m := gitLabModel(t)
	m.add("bot", marked+"old")
	m.once("GET", "/notes", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", `<?page=1>; rel="next"`)
		answer(w, 200, []object{{"id": 1, "body": marked + "old", "author": object{"username": "bot"}}})
	})
	m.publish(Post{Pull: 7, Report: "new"})
	want(t, "notes", m.notes, []note{{1, "bot", marked + "new"}})
}

func TestARetryLeavesOneComment(t *testing.T) {
	onEach(t, func(t *testing.T, m *model) {
		marked := m.marked("tfgate")
		m.once("POST", "/7/", func(w http.ResponseWriter, r *http.Request) {
			m.mux.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(502)
		})
		m.publish(Post{Pull: 7, Report: "landed"})
		want(t, "comments made", m.lastID, 1)

		m.notes = nil
		m.once("POST", "/7/", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(504)
			m.once("POST", "/7/", func(w http.ResponseWriter, r *http.Request) {
				m.add("bot", marked+"landed late")
				m.mux.ServeHTTP(w, r)
			})
		})
		m.publish(Post{Pull: 7, Report: "landed late"})
		want(t, "notes", m.notes, []note{{2, "bot", marked + "landed late"}})
		want(t, "statuses", len(m.statuses), 2)
	})
}

func TestTheHeadMayMoveDuringAWait(t *testing.T) {
	onEach(t, func(t *testing.T, m *model) {
		m.once("POST", "/7/", func(w http.ResponseWriter, _ *http.Request) {
			m.head = otherSHA
			w.WriteHeader(429)
		})
		m.publish(Post{Pull: 7, Commits: []string{strings.ToUpper(headSHA)}})
		want(t, "posted", len(m.notes)+len(m.statuses), 0)
		want(
			t,
			"warns",
			strings.HasPrefix(strings.Join(m.warnings, ""), "pull request 7 has moved on to "+otherSHA[:12]),
			true,
		)
	})
}

func TestWaits(t *testing.T) {
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	s := time.Second
	for name, c := range map[string]struct {
		status  int
		message string
		header  map[string]string
		waits   []time.Duration
	}{
		"down":            {status: 503, waits: []time.Duration{s, 2 * s, 4 * s}},
		"seconds":         {429, "", map[string]string{"Retry-After": "50"}, []time.Duration{50 * s, 50 * s}},
		"a date":          {503, "", map[string]string{"Retry-After": now.Add(70 * s).Format(http.TimeFormat)}, []time.Duration{70 * s}},
		"too long":        {403, "", map[string]string{"Retry-After": "3600"}, nil},
		"primary limit":   {403, "", map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": strconv.FormatInt(now.Unix()+90, 10)}, []time.Duration{90 * s}},
		"too quickly":     {422, "was submitted too quickly", nil, []time.Duration{10 * s, 10 * s, 10 * s}},
		"secondary limit": {403, "You have exceeded a secondary rate limit", nil, []time.Duration{60 * s, 60 * s}},
	} {
		t.Run(name, func(t *testing.T) {
			m := gitHubModel(t)
			m.before = func(w http.ResponseWriter, _ *http.Request) bool {
				w.Header().Set("Date", now.Format(http.TimeFormat))
				for name, value := range c.header {
					w.Header().Set(name, value)
				}
				refuse(w, c.status, c.message)
				return true
			}
			m.publish(Post{Pull: 7})
			want(t, "waits", m.waits, c.waits)
			want(t, "warnings", len(m.warnings), 1)
		})
	}
}

func TestAnInterruptIsNoOutage(t *testing.T) {
	f, _ := New(gitHubModel(t).config, func(message string) { t.Error(message) })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, f.Publish(ctx, Post{Pull: 7}), "canceled")
}

func TestRefusalsNameTheCauseAndNotTheToken(t *testing.T) {
	onEach(t, func(t *testing.T, m *model) {
		for status, cause := range map[int]string{401: "has expired", 403: "lacks a permission", 404: "check --api, --repo"} {
			m.once("POST", "", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("X-RateLimit-Remaining", "4999")
				w.Header().Set("X-RateLimit-Reset", "1")
				refuse(w, status, strings.Repeat("x", 130)+token)
			})
			err := m.try(Post{Pull: 7})
			wantError(t, err, cause)
			want(t, "shows the token", strings.Contains(err.Error(), token[:6]), false)
		}
		want(t, "waits", m.waits, nil)
		m.publish(Post{Pull: 7, Report: "# " + token})
		want(t, "posts the token", strings.Contains(m.notes[0].body+m.statuses[0]["description"], token), false)
	})
}

func TestTheTokenStaysWithItsServer(t *testing.T) {
	elsewhere := httptest.NewServer(
		http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("reached %s", r.URL) }),
	)
	defer elsewhere.Close()
	m := gitHubModel(t)
	m.add("bot", marked+"old")
	m.once("GET", "/comments", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "<"+elsewhere.URL+`/comments?page=1>; rel="next"`)
		answer(w, 200, []object{})
	})
	m.publish(Post{Pull: 7, Report: "new"})
	want(t, "notes", m.notes, []note{{1, "bot", marked + "new"}})

	redirect := func(method, host string, status int) error {
		m.once(
			method,
			"",
			func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, host+r.URL.Path+"?"+token, status) },
		)
		return m.try(Post{Pull: 7})
	}
	err := redirect("GET", elsewhere.URL, 302)
	wantError(t, err, "is not followed")
	want(t, "shows the token", strings.Contains(err.Error(), token), false)
	wantError(t, redirect("POST", "", 301), "is not followed")
	want(t, "a redirect within the server", redirect("POST", "", 307), nil)
}

func TestBadFlags(t *testing.T) {
	for cause, spoil := range map[string]func(*Config, *Post){
		"--forge is required": func(c *Config, _ *Post) { c.Kind = "" },
		`no forge "githab"`:   func(c *Config, _ *Post) { c.Kind = "githab" },
		"--api is required": func(c *Config, _ *Post) {
			c.Kind = "gitea"
			c.API = ""
		},
		"--api must":     func(c *Config, _ *Post) { c.API = strings.Replace(c.API, "//", "//me:password@", 1) },
		"--repo must":    func(c *Config, _ *Post) { c.Repo = "../user" },
		"only on GitLab": func(c *Config, _ *Post) { c.Repo = "a/b/c" },
		"no token has":   func(c *Config, _ *Post) { c.Token = "two\nlines" },
		"give --pull": func(_ *Config, p *Post) {
			p.Pull = 0
			p.Commits = []string{""}
		},
		"no full SHA":  func(_ *Config, p *Post) { p.Commits = []string{"abc1234"} },
		"--state must": func(_ *Config, p *Post) { p.State = "ok" },
		"--key must":   func(_ *Config, p *Post) { p.Key = "a\nb" },
		"--url must":   func(_ *Config, p *Post) { p.URL = "job/1" },
	} {
		m := gitHubModel(t)
		post := Post{Pull: 7}
		spoil(&m.config, &post)
		wantError(t, m.try(post), cause)
	}
}
