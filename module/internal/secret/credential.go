package secret

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

var credentialKey = regexp.MustCompile(
	`(?i)secret$|secret_(key|id)$|passw(or)?d$|token$|credentials$|access_key|private_key|encryption_key|customer_key|key_material|authorization|^conn_str$|^http_auth$|^client_key$`,
)

// IsCredential reports whether a backend or provider setting of this name holds a credential.
func IsCredential(key string) bool {
	return credentialKey.MatchString(key)
}

// AddCredentials registers the credentials among backend or provider settings, those inside URLs too.
func (s *Set) AddCredentials(settings map[string]any) {
	for key, setting := range settings {
		if IsCredential(key) || furtherKey.MatchString(key) {
			s.Add(setting)
		}
		switch value := setting.(type) {
		case map[string]any:
			s.AddCredentials(value)
		case []any:
			for _, item := range value {
				s.AddCredentials(map[string]any{"": item})
			}
		case string:
			s.AddURL(value)
			s.addParts(key, value)
		}
	}
}

// These are masked too. They stay part of a state's address, which must not change between releases.
var furtherKey = regexp.MustCompile(`(?i)api[-_]?key$|passphrase$`)

// addParts registers a credential that a message may quote without the text around it.
func (s *Set) addParts(key, text string) {
	switch strings.ToLower(key) {
	case "http_auth":
		_, password, _ := strings.Cut(text, ":")
		s.Add(password)
	case "authorization":
		_, token, _ := strings.Cut(text, " ")
		s.Add(token)
	case "conn_str":
		for _, pair := range passwordPair.FindAllStringSubmatch(text, -1) {
			s.Add(strings.Trim(pair[2], "'"))
		}
	}
}

// A shorter value is more likely a placeholder than a credential, and masking it would garble ordinary words.
const shortestInherited = 8

// AddEnvironment registers the credentials among environment variables. A path to a file of them is none.
func (s *Set) AddEnvironment(env map[string]string) {
	for name, value := range env {
		if IsInherited(name, value) {
			s.Add(value)
		}
		if strings.Contains(value, "://") {
			s.AddURL(value)
		}
	}
}

// IsInherited reports whether a variable of the environment is a secret.
func IsInherited(name, value string) bool {
	return IsCredentialVariable(name) && len(value) >= shortestInherited && !strings.HasPrefix(value, "/")
}

// IsCredentialVariable reports whether an environment variable of this name holds a credential.
func IsCredentialVariable(name string) bool {
	verdict, isKnown := verdicts.Load(name)
	if !isKnown {
		verdict = IsCredential(name) || credentialVariable.MatchString(name)
		verdicts.Store(name, verdict)
	}
	return verdict == true
}

// verdicts holds that answer by name, since each stack asks about the whole environment.
var verdicts sync.Map

var credentialVariable = regexp.MustCompile(
	`^TF_TOKEN_|^TF_ENCRYPTION$|_CONN_STR$|_HTTP_AUTH$|_API_KEY$|_CLIENT_KEY(_DATA)?$|_PASSPHRASE$`,
)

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
		if isCredentialParameter(key) {
			query.Del(key)
			parsed.RawQuery = query.Encode()
		}
	}
	return parsed.String()
}

var userPart = regexp.MustCompile(`://.*@`)
