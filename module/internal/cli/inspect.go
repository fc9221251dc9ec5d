package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terragrunt"
	"github.com/tfgate/tfgate/module/internal/tree"
)

const unrendered = "Jinja is rendered only with --extra-vars. Without, {{ name }} stays as it is."

type inspection struct {
	source
	*session
	format string
}

// inspecting declares a command that reads one file. The three share their flags.
func inspecting(flags *pflag.FlagSet, inspect func(context.Context, *inspection) error) runner {
	i := &inspection{}
	i.declareReading(flags)
	flags.StringVarP(&i.format, "format", "f", "text", "for graph: text, json or mermaid")
	return func(ctx context.Context, args []string) error {
		err := i.take(flags, args)
		if err == nil && i.ExtraVars != nil {
			err = i.render(ctx)
		}
		if err != nil {
			return err
		}
		secrets := &secret.Set{}
		i.session, err = i.open(secrets)
		if err == nil {
			err = inspect(ctx, i)
		}
		return i.masked(secrets, err)
	}
}

func graphCommand(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(ctx context.Context, i *inspection) error {
		selected, err := i.Select(ctx, i.target)
		if err != nil {
			return err
		}
		return printGraph(narrowed(i.target.Deployment, selected), i.format, i.Secrets)
	})
}

func convertCommand(flags *pflag.FlagSet) runner {
	convertFile := fileConverter(flags)
	return func(ctx context.Context, args []string) error {
		if len(args) != 1 || !tree.IsDir(args[0]) {
			return convertFile(ctx, args)
		}
		if flags.NFlag() > 0 {
			return usageError("converting a Terragrunt tree takes no flag")
		}
		text, warnings, err := terragrunt.Convert(ctx, args[0], process.Inherited())
		for _, warning := range warnings {
			fmt.Fprintln(os.Stderr, "warning:", warning)
		}
		fmt.Print(text)
		return err
	}
}

func fileConverter(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(_ context.Context, i *inspection) error {
		top, err := i.parse()
		if err == nil {
			top, err = deployment.Translate(top, i.options())
		}
		if err != nil {
			return err
		}
		encoder := yaml.NewEncoder(os.Stdout)
		encoder.SetIndent(2)
		return errors.Join(encoder.Encode(top), encoder.Close())
	})
}

func validateCommand(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(ctx context.Context, i *inspection) error {
		if err := i.Validate(ctx, i.target); errors.Is(err, app.ErrRenderLater) {
			i.Warn("the stacks have templates, so their variables and outputs are checked only when they run")
		} else if errors.Is(err, engine.ErrCannotFetch) {
			i.Warn("a source is a module, and there is no Terraform to fetch it; so variables and outputs are checked only in a run")
		} else if err != nil {
			return err
		}
		fmt.Printf("%s is valid: %d stacks\n", i.target.Name, len(i.target.Deployment.Stacks))
		return nil
	})
}
