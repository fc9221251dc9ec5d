package gitops

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
)

// Request holds the options of one uri task.
type Request struct {
	// Purpose names it in messages, since its address may be a secret.
	Purpose string            `json:"purpose"`
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body,omitempty"`
	TLS
}

// TLS holds the files of a connection, under the names that the uri module has for them.
type TLS struct {
	CACert     string `json:"ca_path,omitempty"`
	ClientCert string `json:"client_cert,omitempty"`
	ClientKey  string `json:"client_key,omitempty"`
}

func tlsOf(auth deployment.Auth) TLS { return TLS{auth.CACert, auth.ClientCert, auth.ClientKey} }

type login struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

// readLogin returns nil if there is no password file.
func readLogin(auth deployment.Auth) (*login, error) {
	if auth.PasswordFile == "" {
		return nil, nil
	}
	top, err := document.ReadFile(auth.PasswordFile)
	if err != nil {
		return nil, fmt.Errorf("password_auth: %w", err)
	}
	var r document.Reader
	read := &login{r.String(r.Need(top, "username")), r.String(r.Need(top, "password"))}
	return read, r.Err
}

func (l *login) basic() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.Name+":"+l.Password))
}

// Answer is what a uri task registers for one item of its loop.
type Answer struct {
	Skipped bool
	Status  int
	Msg     string
	JSON    map[string]any
}

// lastAnswer returns the answer to the last request that was sent, or why there is none.
func lastAnswer(answers []Answer) (last Answer, err error) {
	for _, answer := range answers {
		if !answer.Skipped {
			last = answer
		}
	}
	if last.Status != 200 {
		refusal, _ := last.JSON["message"].(string)
		return last, errors.New(cmp.Or(refusal, last.Msg, "it was not asked; use the role terraform_gitops"))
	}
	return last, nil
}

func wholeSeconds(duration time.Duration) int { return int(math.Ceil(duration.Seconds())) }
