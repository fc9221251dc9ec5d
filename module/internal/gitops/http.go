package gitops

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
)

const (
	requestTimeout = 30 * time.Second
	largestAnswer  = 1 << 20
)

// client reaches one kind of server. Its errors never quote an address, which may be a secret.
type client struct {
	http http.Client
	// login is nil if there is no password file.
	login *login
}

type login struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

func newClient(auth deployment.Auth, timeout time.Duration) (*client, error) {
	settings := &tls.Config{}
	if auth.CACert != "" {
		authority, err := os.ReadFile(auth.CACert)
		if err != nil {
			return nil, fmt.Errorf("ca_cert: %w", err)
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("ca_cert: %s holds no certificate", auth.CACert)
		}
	}
	if auth.ClientCert != "" {
		key := auth.ClientKey
		if key == "" {
			key = auth.ClientCert
		}
		certificate, err := tls.LoadX509KeyPair(auth.ClientCert, key)
		if err != nil {
			return nil, fmt.Errorf("client_cert: %w", err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	user, err := readLogin(auth.PasswordFile)
	transport := &http.Transport{TLSClientConfig: settings, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	return &client{http.Client{Transport: transport, Timeout: timeout}, user}, err
}

func readLogin(file string) (*login, error) {
	if file == "" {
		return nil, nil
	}
	entries, err := document.ReadEntries(file, "username", "password")
	if err != nil {
		return nil, fmt.Errorf("password_auth: %w", err)
	}
	return &login{entries[0], entries[1]}, nil
}

// badStatus is an answer that is no success. It is worded as Ansible's uri words it.
type badStatus int

func (s badStatus) Error() string { return fmt.Sprint("Status code was ", int(s)) }

// send returns the answer's body, with an error too if its status is no success.
func (c *client) send(
	ctx context.Context,
	method, address string,
	body []byte,
	prepare func(*http.Request),
) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its method or its address is not valid")
	}
	prepare(request)
	response, err := c.http.Do(request)
	if failure, isQuoted := errors.AsType[*url.Error](err); isQuoted {
		return nil, failure.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if response.StatusCode/100 != 2 {
		return answer, badStatus(response.StatusCode)
	}
	return answer, err
}
