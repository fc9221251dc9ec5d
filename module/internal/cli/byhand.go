package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/stack"
)

func execCommand(flags *pflag.FlagSet) runner {
	var from source
	from.declareRunning(flags)
	return func(ctx context.Context, args []string) error {
		if flags.ArgsLenAtDash() != 2 || len(args) == 2 || flags.Changed("stack") {
			return usageError(
				"exec takes a file, one stack, and after -- Terraform's arguments, as in: tfgate exec deployment.yml dev/app -- state list",
			)
		}
		if strings.HasPrefix(args[2], "-") {
			return usageError("Terraform's command comes first after --, and not %s", args[2])
		}
		if err := from.take(flags, args[:1]); err != nil {
			return err
		}
		var code int
		err := from.use(ctx, func(s *session) (err error) {
			code, err = s.Exec(ctx, s.target, args[1], args[2:])
			return err
		})
		if err == nil && code != 0 {
			return ExitError{Code: code}
		}
		return err
	}
}

func lockCommand(flags *pflag.FlagSet) runner {
	var from source
	var how stack.Locking
	from.declareRunning(flags)
	flags.BoolVar(&how.Upgrade, "upgrade", false, "take the newest versions that the configuration allows")
	flags.StringSliceVar(&how.Platforms, "platform", nil, "add the checksums of this `OS_ARCH`, such as darwin_arm64")
	flags.StringVar(
		&how.Mirror,
		"mirror",
		"",
		"with --platform: a `FOLDER` or a URL that has the packages, in place of their registries",
	)
	return func(ctx context.Context, args []string) (err error) {
		if err := from.take(flags, args); err != nil {
			return err
		}
		if how.Mirror != "" && !strings.Contains(how.Mirror, "://") {
			how.Mirror, err = filepath.Abs(how.Mirror)
			if err != nil {
				return err
			}
		}
		return from.use(ctx, func(s *session) error {
			written, err := s.LockProviders(ctx, s.target, how)
			for _, path := range written {
				relative, _ := filepath.Rel(s.target.Base, path) // both are absolute
				fmt.Println("Wrote", relative)
			}
			if err == nil && written == nil {
				fmt.Println("No lock file has changed")
			}
			return err
		})
	}
}
