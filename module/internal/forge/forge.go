// Package forge puts a report on a pull request, as one comment that edits itself, and a status on its commit.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// TokenVariable is the environment variable that holds the token.
const TokenVariable = "TFGATE_FORGE_TOKEN"

// Config says where a repository is. Errors name its fields as the flags that set them.
type Config struct {
	Kind, API, Repo, Token string
}

// Forge is one repository on one server. Its errors and warnings never hold the token.
type Forge struct {
	dialect dialect
	secrets *secret.Set
	warn    func(string)
	sleep   func(context.Context, time.Duration) error
}

// dialect is what differs between the forges.
type dialect interface {
	// self gives the name under which the token's comments appear.
	self(ctx context.Context) (string, error)
	head(ctx context.Context, pull int) (commit, error)
	thread(pull int) thread
	setStatus(ctx context.Context, on commit, post Post) error
}

// commit is where a status goes. Only GitLab has a project and a branch for it.
type commit struct {
	sha, branch string
	project     int64
}

type kind struct {
	publicAPI, apiPath string
	open               func(c *client, repo string) dialect
}

var (
	kinds = map[string]kind{
		"github": {"https://api.github.com", "", newGitHub},
		"gitlab": {"https://gitlab.com", "/api/v4", newGitLab},
		"gitea":  {"", "/api/v1", newGitea},
	}
	repoName  = regexp.MustCompile(`^\.*[\w-][\w.-]*(/\.*[\w-][\w.-]*)+$`)
	tokenText = regexp.MustCompile(`^[!-~]+$`)
)

// New checks the configuration, and sends nothing.
func New(config Config, warn func(string)) (*Forge, error) {
	token := strings.TrimSpace(config.Token)
	kind, known := kinds[config.Kind]
	switch {
	case config.Kind == "":
		return nil, errors.New("--forge is required: github, gitlab or gitea")
	case !known:
		return nil, fmt.Errorf("--forge: there is no forge %q%s", config.Kind, suggest.Hint(config.Kind, slices.Sorted(maps.Keys(kinds))))
	case !repoName.MatchString(config.Repo), config.Kind != "gitlab" && strings.Count(config.Repo, "/") > 1:
		return nil, errors.New("--repo must be OWNER/NAME, with subgroups only on GitLab")
	case config.API == "" && kind.publicAPI == "":
		return nil, fmt.Errorf("--api is required for %s: give the server's address", config.Kind)
	case token == "":
		return nil, fmt.Errorf("%s is not set; put the forge's token in it", TokenVariable)
	case !tokenText.MatchString(token):
		return nil, fmt.Errorf("%s has a space or a character that no token has", TokenVariable)
	}
	root, valid := webAddress(cmp.Or(config.API, kind.publicAPI))
	if !valid || root.RawQuery != "" || root.Fragment != "" {
		return nil, errors.New("--api must be an http or https address, with no login and no query")
	}
	api := strings.TrimSuffix(strings.TrimRight(root.String(), "/"), kind.apiPath) + kind.apiPath
	secrets := &secret.Set{}
	secrets.Add(token)
	return &Forge{kind.open(newClient(api, token, secrets), config.Repo), secrets, warn, sleep}, nil
}

func webAddress(text string) (address *url.URL, valid bool) {
	address, err := url.Parse(text)
	return address, err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" && address.User == nil
}

// Publish posts the comment and the status. If the forge is down, or the pull request has moved on, it only warns.
func (f *Forge) Publish(ctx context.Context, post Post) error {
	post.Report, post.Description = f.secrets.Redact(post.Report), f.secrets.Redact(post.Description)
	post, err := post.complete()
	if err == nil {
		err = f.retry(ctx, func(again bool) error { return f.publish(ctx, post, again) })
	}
	if err == nil {
		return nil
	}
	message := f.secrets.Redact(err.Error())
	if _, isDown := errors.AsType[*outage](err); isDown {
		f.warn("the forge is not available, so the comment or the status may be missing or old: " + message)
		return nil
	}
	return errors.New(message)
}

// publish is safe to repeat. Each attempt asks for the head anew, since it can move during a wait.
func (f *Forge) publish(ctx context.Context, post Post, again bool) error {
	if post.Pull == 0 {
		return f.dialect.setStatus(ctx, commit{sha: post.Commits[0]}, post)
	}
	head, err := f.dialect.head(ctx, post.Pull)
	if err != nil {
		return err
	}
	if head.sha == "" {
		return fmt.Errorf("the forge names no head commit for pull request %d; check --api and --forge", post.Pull)
	}
	if len(post.Commits) > 0 && !slices.Contains(post.Commits, head.sha) {
		f.warn(fmt.Sprintf("pull request %d has moved on to %s, so this build's report and status are not posted", post.Pull, head.sha))
		return nil
	}
	author, err := f.dialect.self(ctx)
	if err != nil {
		return err
	}
	thread := f.dialect.thread(post.Pull)
	created, err := thread.put(ctx, author, post)
	if err == nil && created && again {
		// An earlier attempt that seemed to fail may have landed since the list was read.
		_, err = thread.put(ctx, author, post)
	}
	if err != nil {
		return err
	}
	return f.dialect.setStatus(ctx, head, post)
}
