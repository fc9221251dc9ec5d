package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/forge"
)

// commentCommand takes an empty flag as not given, so that a pipeline can pass variables that may be unset.
func commentCommand(flags *pflag.FlagSet) func(ctx context.Context, args []string) error {
	var config forge.Config
	var post forge.Post
	flags.StringVar(
		&config.Kind,
		"forge",
		"",
		strings.Join(forge.Kinds(), ", ")+"; the token is read from "+forge.TokenVariable,
	)
	flags.StringVar(&config.API, "api", "", "the `URL` of the API (default: that of the public service)")
	flags.StringVar(&config.Repo, "repo", "", "the repository, as `OWNER/NAME`; on Azure, ORGANIZATION/PROJECT/NAME")
	pull := flags.String("pull", "", "the pull request's `NUMBER`; without it, only a status is set")
	flags.StringArrayVar(&post.Commits, "commit", nil, "a full `SHA` that the build may be of; can be repeated")
	flags.StringVar(&post.State, "state", "", "pending, success or failure (default: success)")
	flags.StringVar(&post.Description, "description", "", "the status's `TEXT` (default: the report's first heading)")
	flags.StringVar(&post.URL, "url", "", "the `URL` of the build")
	flags.StringVar(&post.Key, "key", "", "the `NAME` of the comment and the status (default: tfgate)")

	return func(ctx context.Context, args []string) error {
		if len(args) != 1 {
			return errors.New("comment takes one report in Markdown; see tfgate comment --help")
		}
		if *pull != "" {
			var err error
			post.Pull, err = strconv.Atoi(*pull)
			if err != nil || post.Pull < 1 {
				return fmt.Errorf("--pull must be a pull request's number, not %q", *pull)
			}
		}
		config.Token = os.Getenv(forge.TokenVariable)
		target, err := forge.New(config, func(message string) { fmt.Fprintln(os.Stderr, "warning:", message) })
		if err != nil {
			return err
		}
		report, err := os.ReadFile(args[0])
		if err != nil {
			return fmt.Errorf("reading the report: %w", err)
		}
		post.Report = string(report)
		return target.Publish(ctx, post)
	}
}
