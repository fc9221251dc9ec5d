package awsrole

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

const defaultProfile = "default"

// profile is the one that is active without the role.
type profile struct {
	name                   string
	exists, hasCredentials bool
	// settings holds its lines that do not say who calls, such as the region. No profile inherits them from its source.
	settings []string
}

var (
	sectionHeader = regexp.MustCompile(`^\s*\[\s*(?:profile\s+)?"?([^\]"]*?)"?\s*\]`)
	givesIdentity = regexp.MustCompile(
		`(?i)^\s*(aws_access_key_id|role_arn|credential_process|sso_\w+|login_session)\s*[=:]`,
	)
	ofIdentity = regexp.MustCompile(`(?i)^\s*(aws_(secret_access_key|session_token|security_token|account_id)|` +
		`role_session_name|source_profile|credential_source|web_identity_token_file|external_id|mfa_serial|duration_seconds)\s*[=:]`)
)

// readProfile takes the file of credentials too, whose settings beat those of the configuration.
func readProfile(env process.Env, config string) profile {
	p := profile{name: cmp.Or(env["AWS_PROFILE"], env["AWS_DEFAULT_PROFILE"], defaultProfile)}
	credentials, _ := os.ReadFile(
		cmp.Or(env["AWS_SHARED_CREDENTIALS_FILE"], filepath.Join(env["HOME"], ".aws", "credentials")),
	)
	for _, text := range []string{config, string(credentials)} {
		isOurs := false
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, " \t\r\n")
			switch header := sectionHeader.FindStringSubmatch(line); {
			case header != nil:
				isOurs = header[1] == p.name
				p.exists = p.exists || isOurs
			case !isOurs || line == "" || ofIdentity.MatchString(line):
			case givesIdentity.MatchString(line):
				p.hasCredentials = true
			default:
				p.settings = append(p.settings, line)
			}
		}
	}
	return p
}
