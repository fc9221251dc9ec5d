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
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
)

const unrendered = "Jinja is not rendered here: {{ name }} stays as it is."

// fileFlags say how to read a deployment file, and which of its stacks count.
type fileFlags struct {
	base                 string
	workerOptions        map[string]string
	environments, stacks []string
}

func (f *fileFlags) declare(flags *pflag.FlagSet) {
	flags.StringSliceVarP(&f.environments, "environment", "e", nil, "only these environments")
	flags.StringSliceVarP(&f.stacks, "stack", "s", nil, "only these stacks")
	flags.StringVar(&f.base, "base-path", "", "where the file's relative paths start (default: its folder)")
	flags.StringToStringVar(&f.workerOptions, "worker-option", nil, "one of terraform-worker's options, as name=value")
}

func (f *fileFlags) options() deployment.Options {
	options := deployment.Options{Base: f.base, WorkerOptions: map[string]any{}}
	for name, value := range f.workerOptions {
		options.WorkerOptions[name] = value
	}
	return options
}

// inspection is a file as it is written, with no Jinja rendered.
type inspection struct {
	fileFlags
	format string
	top    *document.Node
	target app.Deployment
}

// inspecting declares a command that reads one file. The three share their flags.
func inspecting(flags *pflag.FlagSet, inspect func(context.Context, *inspection) error) runner {
	i := &inspection{}
	i.declare(flags)
	flags.StringVarP(&i.format, "format", "f", "text", "for graph: text, json or mermaid")
	return func(ctx context.Context, args []string) (err error) {
		if len(args) != 1 {
			return usageError("%s takes one file; see tfgate %[1]s --help", flags.Name())
		}
		if i.top, err = document.ReadFile(args[0]); err != nil {
			return err
		}
		i.target = app.Deployment{Environments: i.environments, Stacks: i.stacks}
		if i.target.Deployment, err = deployment.Load(i.top, i.options()); err != nil {
			return err
		}
		return inspect(ctx, i)
	}
}

func graphCommand(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(_ context.Context, i *inspection) (err error) {
		d := i.target.Deployment
		if d.Stacks, err = d.Select(i.environments, i.stacks, false); err != nil {
			return err
		}
		return printGraph(d, i.format)
	})
}

func convertCommand(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(_ context.Context, i *inspection) error {
		translated, err := deployment.Translate(i.top, i.options())
		if err != nil {
			return err
		}
		encoder := yaml.NewEncoder(os.Stdout)
		encoder.SetIndent(2)
		return errors.Join(encoder.Encode(translated), encoder.Close())
	})
}

func validateCommand(flags *pflag.FlagSet) runner {
	return inspecting(flags, func(ctx context.Context, i *inspection) error {
		secrets := &secret.Set{}
		warn := func(message string) { fmt.Fprintln(os.Stderr, "warning:", secrets.Redact(message)) }
		a := app.New(stack.Observer{Secrets: secrets, Progress: warn, Warn: warn})
		a.Render = func(_, _, _ string, _ map[string]any) (string, error) { return "", app.ErrRenderLater }
		if err := a.Validate(ctx, i.target); errors.Is(err, app.ErrRenderLater) {
			warn("the stacks have templates, so their variables and outputs are checked only when Ansible runs them")
		} else if err != nil {
			return errors.New(secrets.Redact(err.Error()))
		}
		fmt.Printf("%s is valid: %d stacks\n", i.target.Name, len(i.target.Deployment.Stacks))
		return nil
	})
}
