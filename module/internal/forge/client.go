package forge

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/secret"
)

const (
	requestTimeout = 30 * time.Second
	largestAnswer  = 128 << 20
	mostRedirects  = 5
)

// client sends JSON, with the token, to one server and to no other.
type client struct {
	http http.Client
	api  string
	// authorization is the header with the token.
	authorization string
	secrets       *secret.Set
}

func newClient(api, authorization string, secrets *secret.Set) *client {
	return &client{http.Client{Timeout: requestTimeout, CheckRedirect: checkRedirect}, api, authorization, secrets}
}

// checkRedirect is stricter than net/http, which gives the token to subdomains and other ports, and turns a write into a GET.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method ||
		len(via) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

var nextLink = regexp.MustCompile(`<[^>?]*\?([^>#]*)[^>]*>[^,<]*;\s*rel="?next\b`)

// nextQuery takes only the query from the link to the next page, whose host may be another, as it is behind a proxy.
func nextQuery(header http.Header) string {
	if match := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); match != nil {
		return match[1]
	}
	return ""
}

// fields is the JSON object of a request.
type fields map[string]any

func bearer(token string) string { return "Bearer " + token }

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func (c *client) call(ctx context.Context, method, address string, sent fields, answer any) error {
	_, err := c.exchange(ctx, method, address, sent, answer)
	return err
}

// exchange sends the fields that are not empty, once, and decodes the answer unless that is nil.
func (c *client) exchange(ctx context.Context, method, address string, sent fields, answer any) (http.Header, error) {
	request, err := c.request(ctx, method, address, sent)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, &outage{cause: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	switch {
	case err != nil:
		return nil, &outage{cause: fmt.Errorf("%s %s: %w", method, address, err)}
	case response.StatusCode/100 != 2:
		// Masked before it is shortened, which could leave half of the token.
		return nil, failure(response, shortLine(c.secrets.Redact(explanation(body))))
	case answer != nil && json.Unmarshal(body, answer) != nil:
		return nil, fmt.Errorf(
			"%s %s: the answer is not that of the forge's API; check --api and --forge",
			method,
			address,
		)
	}
	return response.Header, nil
}

func (c *client) request(ctx context.Context, method, address string, sent fields) (*http.Request, error) {
	var body bytes.Buffer
	if sent != nil {
		given := fields{}
		for name, value := range sent {
			if value != "" {
				given[name] = value
			}
		}
		if err := json.NewEncoder(&body).Encode(given); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", c.authorization)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tfgate")
	// Without these, Bitbucket may take a write for a forged one, and Azure answers a bad token with its login page.
	request.Header.Set("X-Atlassian-Token", "no-check")
	request.Header.Set("X-TFS-FedAuthRedirect", "Suppress")
	return request, nil
}

// user gives the name of the token's account.
func (c *client) user(ctx context.Context) (string, error) {
	var user account
	err := c.call(ctx, http.MethodGet, c.api+"/user", nil, &user)
	if err == nil && user.name() == "" {
		err = errors.New("the forge names no user for the token; check --api and --forge")
	}
	return user.name(), err
}
