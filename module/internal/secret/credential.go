package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var credentialKey = regexp.MustCompile(
	`(?i)secret$|secret_(key|id)$|passw(or)?d$|token$|credentials$|access_key|private_key|encryption_key|customer_key|key_material|authorization|^conn_str$|^http_auth$|^client_key$`)

// IsCredential reports whether a backend or provider setting of this name holds a credential.
func IsCredential(key string) bool {
	return credentialKey.MatchString(key)
}

// AddCredentials registers the credentials among backend or provider settings, those inside URLs too.
func (s *Set) AddCredentials(settings map[string]any) {
	for key, setting := range settings {
		if IsCredential(key) {
			s.Add(setting)
		}
		if text, isText := setting.(string); isText && key == "http_auth" {
			_, password, _ := strings.Cut(text, ":")
			s.Add(password)
		}
		switch value := setting.(type) {
		case map[string]any:
			s.AddCredentials(value)
		case string:
			s.AddURL(value)
		}
	}
}

// A shorter value is more likely a placeholder than a credential, and masking it would garble ordinary words.
const shortestInherited = 8

// AddEnvironment registers the credentials among environment variables. A path to a file of them is none.
func (s *Set) AddEnvironment(env map[string]string) {
	for name, value := range env {
		if IsCredentialVariable(name) && len(value) >= shortestInherited && !strings.HasPrefix(value, "/") {
			s.Add(value)
		}
		if strings.Contains(value, "://") {
			s.AddURL(value)
		}
	}
}

// IsCredentialVariable reports whether an environment variable of this name holds a credential.
func IsCredentialVariable(name string) bool {
	return IsCredential(name) || credentialVariable.MatchString(name)
}

var credentialVariable = regexp.MustCompile(`^TF_TOKEN_|^TF_ENCRYPTION$|_CONN_STR$|_HTTP_AUTH$|_API_KEY$|_CLIENT_KEY(_DATA)?$|_PASSPHRASE$`)

// Public copies settings without their credentials.
func Public(settings map[string]any) map[string]any {
	public := map[string]any{}
	for key, setting := range settings {
		switch value := setting.(type) {
		case nil:
			continue
		case map[string]any:
			setting = Public(value)
		case string:
			setting = WithoutCredentials(value)
		}
		// A connection string holds the address too.
		if !IsCredential(key) && key != "headers" || key == "conn_str" {
			public[key] = setting
		}
	}
	return public
}

var passwordPair = regexp.MustCompile(`\s*\b(ssl)?password\s*=\s*('(\\.|[^'])*'|\S+)`)

// WithoutCredentials takes the password and any token out of an address, or out of a PostgreSQL connection string.
func WithoutCredentials(address string) string {
	if !strings.Contains(address, "://") {
		return strings.TrimSpace(passwordPair.ReplaceAllString(address, ""))
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return userPart.ReplaceAllString(address, "://")
	}
	if strings.HasPrefix(parsed.Scheme, "http") || parsed.User == nil {
		parsed.User = nil
	} else {
		parsed.User = url.User(parsed.User.Username())
	}
	query := parsed.Query()
	for key := range query {
		if IsCredential(key) {
			query.Del(key)
			parsed.RawQuery = query.Encode()
		}
	}
	return parsed.String()
}

var userPart = regexp.MustCompile(`://.*@`)

var rawPassword = regexp.MustCompile(`^\w[\w+]*://[^/:@]*:([^/]*)@`)

// AddURL registers the password and any token in an address.
func (s *Set) AddURL(address string) {
	if match := rawPassword.FindStringSubmatch(address); match != nil {
		s.Add(match[1])
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return
	}
	if password, isSet := parsed.User.Password(); isSet {
		s.Add(password)
	} else if strings.HasPrefix(parsed.Scheme, "http") {
		s.Add(parsed.User.Username()) // git hosts take a token in place of the user
	}
	for key, values := range parsed.Query() {
		for _, value := range values {
			if IsCredential(key) {
				s.Add([]any{value, url.QueryEscape(value)})
			}
		}
	}
}
