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

// commit is where a status goes.
type commit struct {
	// sha is short on Bitbucket Cloud.
	sha string
	// Only GitLab has these for it.
	branch  string
	project int64
}

type kind struct {
	publicAPI, apiPath string
	repoForm           repoForm
	open               func(c *client, repo string) dialect
	authorize          func(token string) string
}

type repoForm struct {
	pattern *regexp.Regexp
	words   string
}

const namePattern = `\.*[\w-][\w.-]*`

var (
	ownerAndName = repoForm{
		regexp.MustCompile(`^~?` + namePattern + `/` + namePattern + `$`),
		"OWNER/NAME, with subgroups only on GitLab",
	}
	withSubgroups = repoForm{
		regexp.MustCompile(`^` + namePattern + `(/` + namePattern + `)+$`),
		"GROUP/NAME, with any subgroups",
	}
	inProject = repoForm{regexp.MustCompile(`^[^/.][^/]*(/[^/.][^/]*){2}$`), "ORGANIZATION/PROJECT/NAME"}

	kinds = map[string]kind{
		"github":       {"https://api.github.com", "", ownerAndName, newGitHub, bearer},
		"gitlab":       {"https://gitlab.com", "/api/v4", withSubgroups, newGitLab, bearer},
		"gitea":        {"", "/api/v1", ownerAndName, newGitea, bearer},
		"bitbucket":    {"https://api.bitbucket.org", "/2.0", ownerAndName, newBitbucket, authorizeOnBitbucket},
		"bitbucket-dc": {"", dataCenterAPI, ownerAndName, newDataCenter, bearer},
		"azure":        {"https://dev.azure.com", "", inProject, newAzure, authorizeOnAzure},
	}
	tokenText = regexp.MustCompile(`^[!-~]+$`)
)

// Kinds names the forges.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds)) }

// New checks the configuration, and sends nothing.
func New(config Config, warn func(string)) (*Forge, error) {
	token := strings.TrimSpace(config.Token)
	kind, known := kinds[config.Kind]
	switch {
	case config.Kind == "":
		return nil, errors.New("--forge is required: " + strings.Join(Kinds(), ", "))
	case !known:
		return nil, fmt.Errorf("--forge: there is no forge %q%s", config.Kind, suggest.Hint(config.Kind, Kinds()))
	case !kind.repoForm.pattern.MatchString(config.Repo):
		return nil, errors.New("--repo must be " + kind.repoForm.words)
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
	secrets.Add([]any{token, token[strings.Index(token, ":")+1:]})
	return &Forge{kind.open(newClient(api, kind.authorize(token), secrets), config.Repo), secrets, warn, sleep}, nil
}

func webAddress(text string) (address *url.URL, valid bool) {
	address, err := url.Parse(text)
	return address, err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" &&
		address.User == nil
}

// Publish posts the comment and the status. If the forge is down, or the pull request has moved on, it only warns.
func (f *Forge) Publish(ctx context.Context, post Post) error {
	post.Report = f.secrets.Redact(post.Report)
	post.Description = f.secrets.Redact(post.Description)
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
	built := slices.IndexFunc(post.Commits, func(sha string) bool { return strings.HasPrefix(sha, head.sha) })
	if built >= 0 {
		head.sha = post.Commits[built]
	}
	if len(post.Commits) > 0 && built < 0 {
		f.warn(
			fmt.Sprintf(
				"pull request %d has moved on to %s, so this build's report and status are not posted",
				post.Pull,
				head.sha,
			),
		)
		return nil
	}
	author, err := f.dialect.self(ctx)
	if err != nil {
		return err
	}
	thread := f.dialect.thread(post.Pull)
	created, err := put(ctx, thread, author, post)
	if err == nil && created && again {
		// An earlier attempt that seemed to fail may have landed since the list was read.
		_, err = put(ctx, thread, author, post)
	}
	if err != nil {
		return err
	}
	return f.dialect.setStatus(ctx, head, post)
}
