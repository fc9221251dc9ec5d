package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tfgate/tfgate/module/internal/process"
)

// The s3 backend asks STS who calls before it touches its bucket, and names an account that it does not allow.
const accountProbe = `terraform {
  backend "s3" {
    bucket                 = "none"
    key                    = "none"
    region                 = %q
    skip_region_validation = true
    allowed_account_ids    = ["none"]
  }
}
`

var refusedAccount = regexp.MustCompile(`account ID not allowed: (\d{12})`)

// AWSAccount gives the account of the credentials that the program finds. It takes 1.6 or later.
func AWSAccount(ctx context.Context, program process.Program) (string, error) {
	dir, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	region := cmp.Or(program.Env["AWS_REGION"], program.Env["AWS_DEFAULT_REGION"], "us-east-1")
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), fmt.Appendf(nil, accountProbe, region), 0o600); err != nil {
		return "", err
	}
	program.Dir = dir
	program.Env = program.Env.Without("TF_CLI_ARGS", "TF_DATA_DIR", "TF_WORKSPACE")
	run, err := program.Run(ctx, nil, "init", "-input=false", "-no-color")
	if found := refusedAccount.FindStringSubmatch(run.Stderr); found != nil {
		return found[1], nil
	}
	return "", fmt.Errorf("asking AWS for the account: %w", cmp.Or(err, errors.New("it gave none")))
}
