package awsrole

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/process"
)

const config = `
[default]
region = eu-west-1
[profile team]
region = eu-north-1
sso_session = work
[profile only-region]
region = us-west-2
`

func TestWhoCallsAndInWhichRegion(t *testing.T) {
	for _, c := range []struct{ env, origin, region string }{
		{"", "credential_source = Ec2InstanceMetadata", "eu-west-1"},
		{"AWS_PROFILE=team", "source_profile = team", "eu-north-1"},
		{"AWS_DEFAULT_PROFILE=team", "source_profile = team", "eu-north-1"},
		{"AWS_PROFILE=missing", "source_profile = missing", ""},
		{"AWS_PROFILE=team AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=s", "aws_access_key_id = k", "eu-north-1"},
		{"AWS_PROFILE=team AWS_ACCESS_KEY_ID=k", "source_profile = team", "eu-north-1"},
		{"AWS_PROFILE=only-region AWS_WEB_IDENTITY_TOKEN_FILE=/t", "web_identity_token_file = /t", "us-west-2"},
		{"AWS_PROFILE=only-region AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/c", "credential_source = EcsContainer", "us-west-2"},
	} {
		env := process.Env{"HOME": t.TempDir()}.With(strings.Fields(c.env)...)
		active := readProfile(env, config)
		origin, source := originOf(env, active)
		if origin != c.origin && !slices.Contains(source, c.origin) {
			t.Errorf("%s: the caller is %q %q, want %q", c.env, origin, source, c.origin)
		}
		if got := strings.TrimPrefix(strings.Join(active.settings, "\n"), "region = "); got != c.region {
			t.Errorf("%s: the settings are %q, want the region %q", c.env, got, c.region)
		}
	}
}
