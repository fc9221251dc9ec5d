package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/dialect"
	"github.com/tfgate/tfgate/module/internal/dialect/terragrunt"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/jinja"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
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
		if err := i.take(flags, args); err != nil {
			return err
		}
		i.keepsJinja = i.ExtraVars == nil
		if !i.keepsJinja {
			if err := i.render(ctx); err != nil {
				return err
			}
		}
		return i.withTemplates(ctx, func() (map[string]app.StackTemplates, error) {
			secrets := &secret.Set{}
			opened, err := i.open(secrets)
			if err != nil {
				return opened.templates.Missing, i.masked(secrets, err)
			}
			i.session = opened
			return nil, i.masked(secrets, inspect(ctx, i))
		})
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
		text, err := i.converted()
		fmt.Print(text)
		return err
	})
}

func (i *inspection) converted() (string, error) {
	top, err := i.parse()
	if err != nil {
		return "", err
	}
	setting := i.Setting(i.File, i.reading(), app.Deployment{Environments: i.Environments, Stacks: i.Stacks})
	if i.keepsJinja {
		setting.Render = nil
	}
	translated, err := dialect.Translate(top, setting)
	if err != nil {
		return "", err
	}
	if original, _ := json.Marshal(top.Plain()); i.keepsJinja &&
		jinja.Needed(string(original)) { // plain data always encodes
		return dialect.PrintTemplate(translated)
	}
	return dialect.Print(translated, i.Env)
}

func validateCommand(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(ctx context.Context, i *inspection) error {
		if err := i.Validate(ctx, i.target); errors.Is(err, app.ErrRenderLater) {
			i.Warn("the stacks have templates, so their variables and outputs are checked only when they run")
		} else if errors.Is(err, engine.ErrCannotFetch) {
			i.Warn(
				"a source is a module, and there is no Terraform to fetch it; so variables and outputs are checked only in a run",
			)
		} else if err != nil {
			return err
		}
		fmt.Printf("%s is valid: %d stacks\n", i.target.Name, len(i.target.Deployment.Stacks))
		return nil
	})
}
