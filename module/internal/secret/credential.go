package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var credentialKey = regexp.MustCompile(
	`(?i)secret$|secret_(key|id)$|passw(or)?d$|token$|credentials$|access_key|private_key|encryption_key|customer_key|key_material|authorization|^conn_str$`)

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
		switch value := setting.(type) {
		case map[string]any:
			s.AddCredentials(value)
		case string:
			s.AddURL(value)
		}
	}
}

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
