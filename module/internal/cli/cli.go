// Package cli is the command line: flags in, text out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// version is that of galaxy.yml; a test holds them together.
const version = "1.0.0"

// nearArg is how the collection's playbooks ask which known name, if any, a given one is a slip for.
const nearArg = "--internal-near"

const usage = `tfgate reads deployment files. Ansible runs them: see the module tfgate.terraform.terraform_stacks.

Usage:
  tfgate validate FILE   check the file, its sources, variables and outputs, without running Terraform
  tfgate graph FILE      print the merged stacks in their order of work
  tfgate convert FILE    print a terraform-worker, realm or terracd file in tfgate's format

Jinja is not rendered here: {{ name }} stays as it is.

Flags:
`

// Run runs one command.
func Run(ctx context.Context, args []string) error {
	if len(args) > 1 && args[0] == nearArg {
		fmt.Println(suggest.Near(args[1], args[2:]))
		return nil
	}
	flags := pflag.NewFlagSet("tfgate", pflag.ContinueOnError)
	var options deployment.Options
	flags.StringVar(&options.Base, "base-path", "", "where the file's relative paths start (default: its folder)")
	environments := flags.StringSliceP("environment", "e", nil, "only these environments")
	stacks := flags.StringSliceP("stack", "s", nil, "only these stacks")
	format := flags.StringP("format", "f", "text", "for graph: text, json or mermaid")
	workerOptions := flags.StringToString("worker-option", nil, "one of terraform-worker's options, as name=value")
	help, showVersion := flags.BoolP("help", "h", false, "show this help"), flags.Bool("version", false, "show the version")
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("%w; see tfgate --help", err)
	}
	commands := []string{"validate", "graph", "convert"}
	switch command := flags.Arg(0); {
	case *showVersion:
		fmt.Println("tfgate", version)
		return nil
	case *help || len(args) == 0:
		fmt.Print(usage, flags.FlagUsages())
		return nil
	case !slices.Contains(commands, command):
		return fmt.Errorf("%q is no command, and no arguments file%s", command, suggest.Hint(command, commands))
	case flags.NArg() != 2:
		return fmt.Errorf("%s takes one file; see tfgate --help", command)
	}
	options.WorkerOptions = map[string]any{}
	for name, value := range *workerOptions {
		options.WorkerOptions[name] = value
	}

	top, err := document.ReadFile(flags.Arg(1))
	if err != nil {
		return err
	}
	d, err := deployment.Load(top, options)
	switch {
	case err != nil:
		return err
	case flags.Arg(0) == "convert":
		return convert(top, options)
	case flags.Arg(0) == "validate":
		return validate(ctx, app.Deployment{Deployment: d, Environments: *environments, Stacks: *stacks})
	}
	if d.Stacks, err = d.Select(*environments, *stacks, false); err != nil {
		return err
	}
	return printGraph(d, *format)
}

func convert(top *document.Node, options deployment.Options) error {
	translated, err := deployment.Translate(top, options)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(os.Stdout)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(translated), encoder.Close())
}

func validate(ctx context.Context, target app.Deployment) error {
	secrets := &secret.Set{}
	warn := func(message string) { fmt.Fprintln(os.Stderr, "warning:", secrets.Redact(message)) }
	a := app.New(stack.Observer{Secrets: secrets, Progress: warn, Warn: warn})
	a.Render = func(_, _, _ string, _ map[string]any) (string, error) { return "", app.ErrRenderLater }
	if err := a.Validate(ctx, target); errors.Is(err, app.ErrRenderLater) {
		warn("the stacks have templates, so their variables and outputs are checked only when Ansible runs them")
	} else if err != nil {
		return errors.New(secrets.Redact(err.Error()))
	}
	fmt.Printf("%s is valid: %d stacks\n", target.Name, len(target.Deployment.Stacks))
	return nil
}
