// Package awsrole makes all that a program does in AWS happen as one role. It needs no SDK: it writes a profile,
// and the program's own SDK assumes the role, and renews it.
package awsrole

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/process"
)

// Profiles keeps the files, which hold credentials, in a private folder. The zero value is ready. Close it after use.
type Profiles struct {
	mutex sync.Mutex
	dir   string
}

// Close removes the files.
func (p *Profiles) Close() error { return os.RemoveAll(p.dir) }

const profileStart = "tfgate-role"

// Assume returns the environment in which the credentials of env serve only to assume the role, or the first of those
// that it lists in "through".
func (p *Profiles) Assume(env process.Env, role map[string]any) (process.Env, error) {
	through, _ := role["through"].([]any)
	for i, earlier := range through {
		settings, _ := earlier.(map[string]any)
		var err error
		env, err = p.assumeAs(fmt.Sprint(profileStart, "-", i+1), env, settings)
		if err != nil {
			return nil, err
		}
	}
	return p.assumeAs(profileStart, env, role)
}

const sourceProfile = "tfgate-source"

func (p *Profiles) assumeAs(roleProfile string, env process.Env, role map[string]any) (process.Env, error) {
	setting := func(name string) string {
		if role[name] == nil {
			return ""
		}
		return fmt.Sprint(role[name])
	}
	duration, _ := time.ParseDuration(cmp.Or(setting("duration"), "1h")) // AWS refuses a zero
	own, _ := os.ReadFile(cmp.Or(env["AWS_CONFIG_FILE"], filepath.Join(env["HOME"], ".aws", "config")))
	profile := readProfile(env, string(own))
	origin, source := originOf(env, profile)
	lines := slices.Concat([]string{
		"[profile " + roleProfile + "]",
		"role_arn = " + setting("role_arn"),
		"role_session_name = " + cmp.Or(setting("session_name"), "tfgate"),
		fmt.Sprint("duration_seconds = ", int(duration.Seconds())),
		"external_id = " + setting("external_id"),
		origin,
	}, profile.settings)
	if source != nil {
		lines = slices.Concat(lines, []string{"[profile " + sourceProfile + "]"}, source, profile.settings)
	}
	text := string(own) + "\n"
	for _, line := range lines {
		if strings.ContainsAny(line, "\r\n") {
			return nil, errors.New("a setting of the role, or a credential, has a line end in it")
		}
		if !strings.HasSuffix(line, " = ") {
			text += line + "\n"
		}
	}
	path, err := p.write(text)
	// Each of these would beat the profile.
	env = env.Without(
		"AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_DEFAULT_PROFILE",
	)
	// The aws provider assumes a profile's role before it reads the endpoint that all services share.
	if endpoint := cmp.Or(env["AWS_ENDPOINT_URL_STS"], env["AWS_ENDPOINT_URL"]); endpoint != "" {
		env = env.With("AWS_ENDPOINT_URL_STS=" + endpoint)
	}
	return env.With("AWS_CONFIG_FILE="+path, "AWS_PROFILE="+roleProfile, "AWS_SDK_LOAD_CONFIG=1"), err
}

// originOf follows the order in which AWS's SDK for Go looks for credentials.
func originOf(env process.Env, active profile) (origin string, source []string) {
	key := cmp.Or(env["AWS_ACCESS_KEY_ID"], env["AWS_ACCESS_KEY"])
	secret := cmp.Or(env["AWS_SECRET_ACCESS_KEY"], env["AWS_SECRET_KEY"])
	switch {
	case key != "" && secret != "":
		source = []string{
			"aws_access_key_id = " + key,
			"aws_secret_access_key = " + secret,
			"aws_session_token = " + env["AWS_SESSION_TOKEN"],
		}
	case env["AWS_WEB_IDENTITY_TOKEN_FILE"] != "":
		source = []string{
			"role_arn = " + env["AWS_ROLE_ARN"], "web_identity_token_file = " + env["AWS_WEB_IDENTITY_TOKEN_FILE"],
			"role_session_name = " + env["AWS_ROLE_SESSION_NAME"],
		}
	// The SDK itself refuses a profile that is named and is not there.
	case active.hasCredentials || !active.exists && active.name != defaultProfile:
		return "source_profile = " + active.name, nil
	case env["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"]+env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] != "":
		return "credential_source = EcsContainer", nil
	default:
		return "credential_source = Ec2InstanceMetadata", nil
	}
	return "source_profile = " + sourceProfile, source
}

func (p *Profiles) write(text string) (path string, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.dir == "" {
		p.dir, err = os.MkdirTemp("", "tfgate-")
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(p.dir, digest.Of([]byte(p.dir + text))[:16])
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, os.WriteFile(path, []byte(text), 0o600)
}
