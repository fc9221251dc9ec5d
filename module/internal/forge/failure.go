package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// outage is a failure that may pass.
type outage struct {
	cause error
	// wait is how long the forge asks to be left alone, if it does.
	wait time.Duration
}

func (o *outage) Error() string { return o.cause.Error() }

// refusal is an answer that will not change.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refusedWith(err error, status int) bool {
	r, isRefusal := errors.AsType[*refusal](err)
	return isRefusal && r.status == status
}

var advice = map[int]string{
	http.StatusUnauthorized: "; the token in " + TokenVariable + " is wrong or has expired",
	http.StatusForbidden:    "; the token lacks a permission or a scope",
	http.StatusNotFound:     "; check --api, --repo, --pull and --commit, and that the token can see the repository",
}

// GitHub names no time for its limit on new comments.
const tooQuickly = 10 * time.Second

// failure sorts an answer that is no success.
func failure(response *http.Response, reason string) error {
	status := response.StatusCode
	header := response.Header
	message := strings.TrimSuffix(
		fmt.Sprintf(
			"%s %s: %d %s: %s",
			response.Request.Method,
			response.Request.URL,
			status,
			http.StatusText(status),
			reason,
		),
		": ",
	)
	wait, asked := askedWait(header)
	switch {
	// GitHub throttles with 403 too, and wants a minute where it names no time.
	case status == http.StatusTooManyRequests,
		status == http.StatusForbidden && (asked || strings.Contains(reason, "rate limit")):
		if !asked {
			wait = time.Minute
		}
		return &outage{errors.New(message), wait}
	case status == http.StatusUnprocessableEntity && strings.Contains(reason, "submitted too quickly"):
		return &outage{errors.New(message), max(wait, tooQuickly)}
	// GitLab answers 409 while another status of the commit is being written.
	case status >= 500, status == http.StatusConflict, status == http.StatusRequestTimeout:
		return &outage{errors.New(message), wait}
	case status/100 == 3:
		return &refusal{
			status,
			fmt.Sprintf(
				"%s; the redirect to %q is not followed, so correct --api or --repo",
				message,
				header.Get("Location"),
			),
		}
	}
	return &refusal{status, message + advice[status]}
}

// askedWait measures dates by the server's clock.
func askedWait(header http.Header) (wait time.Duration, asked bool) {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return date.Sub(now), true
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil &&
		header.Get("X-RateLimit-Remaining") == "0" {
		return time.Unix(reset, 0).Sub(now), true
	}
	return 0, false
}

// explanation gives the forge's own words, and nothing for a proxy's page of HTML.
func explanation(body []byte) string {
	var fields map[string]any
	if json.Unmarshal(body, &fields) != nil {
		return ""
	}
	var parts []string
	for _, name := range []string{"message", "errors", "error", "error_description"} {
		if fields[name] != nil {
			parts = append(parts, fmt.Sprint(fields[name]))
		}
	}
	return strings.Join(parts, ": ")
}
