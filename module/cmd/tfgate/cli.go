package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/rollout"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/supervise"
)

// version is that of galaxy.yml; a test holds them together.
const version = "1.0.0"

const usage = `tfgate reads deployment files. Ansible runs them: see the module tfgate.terraform.terraform_stacks.

Usage:
  tfgate validate FILE   check the file, its sources, variables and outputs, without running Terraform
  tfgate graph FILE      print the merged stacks in their order of work
  tfgate convert FILE    print a terraform-worker, realm or terracd file in tfgate's format

Jinja is not rendered here: {{ name }} stays as it is.

Flags:
`

func runCommand(args []string) error {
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
		return validate(d, rollout.Request{Environments: *environments, Stacks: *stacks})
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

// validate assembles the work folders somewhere of its own, so it neither waits for a run nor leaves a trace.
func validate(d *deployment.Deployment, request rollout.Request) (err error) {
	if d.WorkDir, err = os.MkdirTemp("", "tfgate-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.WorkDir)
	secrets := &secret.Set{}
	warn := func(message string) { fmt.Fprintln(os.Stderr, "warning:", secrets.Redact(message)) }
	r, err := rollout.Prepare(supervise.OnSignal(context.Background()), d, request, stack.Observer{Secrets: secrets, Progress: warn, Warn: warn})
	if templates := (*rollout.TemplatesError)(nil); errors.As(err, &templates) {
		warn("the stacks have templates, so their variables and outputs are checked only when Ansible runs them")
	} else if err != nil {
		return errors.New(secrets.Redact(err.Error()))
	} else {
		r.Close()
	}
	fmt.Printf("%s is valid: %d stacks\n", d.Name, len(d.Stacks))
	return nil
}
