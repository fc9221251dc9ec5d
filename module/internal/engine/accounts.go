package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// checkAccounts refuses the whole run if any stack's credentials lead to another AWS account than its own.
func checkAccounts(ctx context.Context, c *common) error {
	if c.OnlyReads {
		return nil
	}
	byCredentials := map[string]string{}
	for _, n := range c.selected() {
		if len(n.Accounts) == 0 || n.isUnconfigured {
			continue
		}
		key := credentialsOf(n.config.Env)
		if byCredentials[key] == "" {
			account, err := accountOf(ctx, n.config)
			if err != nil {
				return n.Node.Errorf("%s: %w", n.ID, err)
			}
			byCredentials[key] = account
		}
		if account := byCredentials[key]; !slices.Contains(n.Accounts, account) {
			return n.Node.Errorf(
				"%s belongs in the AWS account %s, and the credentials are of %s; use others, or leave it out",
				n.ID,
				strings.Join(n.Accounts, " or "),
				account,
			)
		}
	}
	return nil
}

// credentialsOf is the same for environments in which AWS's SDK finds the same ones.
func credentialsOf(env process.Env) string {
	var entries []string
	for _, entry := range env.Without("AWS_REGION", "AWS_DEFAULT_REGION").List() {
		if strings.HasPrefix(entry, "AWS_") || strings.HasPrefix(entry, "HOME=") {
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return digest.OfValues(entries)
}

func accountOf(ctx context.Context, config stack.Config) (string, error) {
	release, err := config.Release(ctx)
	if err != nil {
		return "", err
	}
	if !release.AtLeast("1.6.0") {
		return "", fmt.Errorf("checking its AWS account takes Terraform 1.6, and this is %s; "+
			"set allowed_account_ids in its aws provider instead", release.Version)
	}
	path, err := terraform.Find(config.Binary, config.Env)
	if err != nil {
		return "", err
	}
	ctx, cancel := process.WithTimeout(ctx, "init", config.Timeouts.Init.Duration)
	defer cancel()
	return terraform.AWSAccount(ctx, process.Program{Path: path, Env: config.Env})
}
