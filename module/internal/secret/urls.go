package secret

import (
	"net/url"
	"regexp"
	"strings"
)

// A URL is known by its form, so its credentials are masked wherever it comes from: a module's source, a provider's error.

const noneOf = `[^\s"'<>\\`

var (
	wholeURL = regexp.MustCompile(`://[^\s"'<>]+`)
	// A password may have an @ in it that nobody has escaped.
	userAndPassword = regexp.MustCompile(`://(` + noneOf + `/:@]*)(?::(` + noneOf + `/]*))?@`)
	parameter       = regexp.MustCompile(`([?&;#]|\\u0026)([\w.-]+)=(` + noneOf + `&;#]+)`)
	parameterName   = regexp.MustCompile(`(?i)^(sig|sshkey|pwd)$|signature$|credential$`)
	// A short value of these, or a path, more likely names a state.
	vagueName   = regexp.MustCompile(`(?i)^(key|code|auth|pass)$`)
	plainName   = regexp.MustCompile(`^[a-z]+([-._][a-z]+\d{0,4})*$`)
	anyPassword = regexp.MustCompile(`^[\w+:]+://[^/:@]*:(.*)@`)
)

// A git host takes a token in place of the user. None is shorter, and none is a row of words.
const shortestToken = 20

// replaceInURLs gives text with each credential of a URL changed.
func replaceInURLs(text string, change func(credential string) string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return wholeURL.ReplaceAllStringFunc(text, func(address string) string {
		return replaceInQuery(replaceInUser(address, change), change)
	})
}

func replaceInUser(address string, change func(string) string) string {
	return userAndPassword.ReplaceAllStringFunc(address, func(found string) string {
		parts := userAndPassword.FindStringSubmatch(found)
		user := parts[1]
		password := parts[2]
		if len(user) >= shortestToken && !plainName.MatchString(user) || password == "x-oauth-basic" {
			user = change(user)
		}
		if password == "" {
			return "://" + user + "@"
		}
		return "://" + user + ":" + change(password) + "@"
	})
}

func replaceInQuery(address string, change func(string) string) string {
	return parameter.ReplaceAllStringFunc(address, func(found string) string {
		parts := parameter.FindStringSubmatch(found)
		name := parts[2]
		isOpaque := len(parts[3]) >= shortestToken && !strings.ContainsAny(parts[3], "/.")
		if isCredentialParameter(name) || vagueName.MatchString(name) && isOpaque {
			return parts[1] + name + "=" + change(parts[3])
		}
		return found
	})
}

func isCredentialParameter(name string) bool {
	return IsCredential(name) || furtherKey.MatchString(name) || parameterName.MatchString(name)
}

func markInURLs(text string) string {
	return replaceInURLs(text, func(string) string { return marker })
}

// AddURL registers the credentials in an address, which a message may quote apart from it.
func (s *Set) AddURL(address string) {
	replaceInURLs(address, func(credential string) string {
		unescaped, _ := url.PathUnescape(credential) // one that is not escaped well is used as it is
		s.Add([]any{credential, unescaped})
		return credential
	})
	parsed, err := url.Parse(address)
	if err != nil {
		// Such as one whose password has a slash in it, and which the error will quote.
		if match := anyPassword.FindStringSubmatch(address); match != nil {
			s.Add(match[1])
		}
		return
	}
	password, _ := parsed.User.Password()
	s.Add(password)
	if password == "" && strings.HasPrefix(parsed.Scheme, "http") {
		s.Add(parsed.User.Username())
	}
}
