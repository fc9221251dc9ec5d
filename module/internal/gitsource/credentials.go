package gitsource

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/process"
)

// withCredentials gives git those that the source names.
func withCredentials(git process.Program, source deployment.Git) (process.Program, error) {
	git = git.With(sshCommand(source)...)
	address, err := url.Parse(source.URL)
	if source.PasswordFile == "" || err != nil || !strings.HasPrefix(address.Scheme, "http") {
		return git, nil //nolint:nilerr // an address for ssh need not be a URL
	}
	login, err := document.ReadEntries(source.PasswordFile, "username", "password")
	if err != nil {
		return git, fmt.Errorf("password_auth: %w", err)
	}
	// The helper serves this server alone. An empty one switches off the user's own, which might store the password.
	setting := fmt.Sprintf("credential.%s://%s.helper", address.Scheme, address.Host)
	const helper = `!f() { printf 'username=%s\npassword=%s\n' "$TFGATE_GIT_USER" "$TFGATE_GIT_PASSWORD"; }; f`
	count, _ := strconv.Atoi(git.Env["GIT_CONFIG_COUNT"]) // it is unset unless the user has settings there
	git.Env = maps.Clone(git.Env)
	for i, value := range []string{"", helper} {
		git.Env[fmt.Sprint("GIT_CONFIG_KEY_", count+i)] = setting
		git.Env[fmt.Sprint("GIT_CONFIG_VALUE_", count+i)] = value
	}
	return git.With(
		fmt.Sprint("GIT_CONFIG_COUNT=", count+2),
		"TFGATE_GIT_USER="+login[0],
		"TFGATE_GIT_PASSWORD="+login[1],
	), nil
}

// sshCommand holds ssh to the given key and known hosts. The paths travel in variables, since git hands the command to a shell.
func sshCommand(source deployment.Git) []string {
	if source.SSHKey == "" && source.KnownHosts == "" {
		return nil
	}
	command := "ssh -o BatchMode=yes -o ControlPath=none"
	if source.SSHKey != "" {
		command += ` -o IdentitiesOnly=yes -o IdentityAgent=none -i "$TFGATE_SSH_KEY"`
	}
	if source.KnownHosts != "" {
		command += ` -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o GlobalKnownHostsFile=/dev/null -o "UserKnownHostsFile=\"$TFGATE_KNOWN_HOSTS\""`
	}
	return []string{
		"GIT_SSH_COMMAND=" + command,
		"TFGATE_SSH_KEY=" + source.SSHKey,
		"TFGATE_KNOWN_HOSTS=" + source.KnownHosts,
	}
}
