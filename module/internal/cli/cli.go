// Package cli is the command line: flags in, text out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/version"
)

// runner is a command whose flags have been parsed. It gets the other arguments.
type runner = func(ctx context.Context, args []string) error

const (
	rendered = "A file with Jinja is rendered by ansible-playbook, with --extra-vars."
	orFolder = "A folder in place of the file is one plain project.\n" + rendered
	asks     = "With no terminal it needs --auto-approve, or --plan and --digest.\n" + orFolder
	byHand   = "For commands such as state list, import, console and force-unlock. What Terraform prints is not masked.\n" + rendered
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use: "tfgate", Short: "tfgate runs Terraform and OpenTofu: one project, or the stacks of a deployment file.",
		Version: version.Number, SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("tfgate {{.Version}}\n")
	root.SetFlagErrorFunc(
		func(c *cobra.Command, err error) error { return usageError("%w; see %s --help", err, c.CommandPath()) },
	)
	store := command(
		"internal-store VERB FOLDER",
		"Serve the Jenkins library's planStore",
		"",
		func(*pflag.FlagSet) runner { return useStore },
	)
	store.Hidden = true
	root.AddCommand(
		command("plan FILE|FOLDER", "Show what would change, and change nothing", orFolder, planCommand),
		command("apply FILE|FOLDER", "Show each round, ask, and apply it", asks, applyCommand),
		command("destroy FILE|FOLDER", "The same, to destroy in reverse order", asks, destroyCommand),
		command("output FILE|FOLDER [ID.outputs.NAME]", "Read outputs from the states", orFolder, outputCommand),
		command(
			"history FILE [ID]",
			"List the applies: who, when, at which commit, with whose approval",
			rendered,
			historyCommand,
		),
		command(
			"exec FILE ID -- ARGS",
			"Run Terraform itself in a stack, with its backend and variables",
			byHand,
			execCommand,
		),
		command("lock FILE", "Write each stack's lock file into its source folder", rendered, lockCommand),
		command(
			"validate FILE",
			"Check the file, its sources, variables and outputs, without a plan",
			unrendered,
			validateCommand,
		),
		command("graph FILE", "Print the merged stacks in their order of work", unrendered, graphCommand),
		command(
			"convert FILE|FOLDER",
			"Print another tool's file, or a Terragrunt tree, in tfgate's format",
			unrendered,
			convertCommand,
		),
		command(
			"comment REPORT.md",
			"Put a report on a pull request, and a status on its commit",
			"The token is in TFGATE_FORGE_TOKEN.",
			commentCommand,
		),
		store,
	)
	return root
}

// command makes one. declare adds its flags.
func command(use, summary, details string, declare func(*pflag.FlagSet) runner) *cobra.Command {
	c := &cobra.Command{Use: use, Short: summary, Long: summary + ".\n" + details}
	c.Flags().SortFlags = false
	run := declare(c.Flags())
	c.RunE = func(c *cobra.Command, args []string) error { return run(c.Context(), args) }
	if c.Flags().Lookup("stack") != nil {
		_ = c.RegisterFlagCompletionFunc(
			"environment",
			namesInFile(func(s *session) []string { return s.target.Deployment.Environments }),
		)
		_ = c.RegisterFlagCompletionFunc("stack", namesInFile(stackIDs)) // both flags are there
		c.ValidArgsFunction = namesInFile(stackIDs)
	}
	return c
}

// namesInFile completes from the file that is the first argument. Until there is one, the shell offers files.
func namesInFile(list func(*session) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		opened, err := (&source{File: args[0]}).open(&secret.Set{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		isOther := func(name string) bool { return !strings.HasPrefix(name, begun) }
		return slices.DeleteFunc(list(opened), isOther), cobra.ShellCompDirectiveNoFileComp
	}
}

func stackIDs(s *session) (ids []string) {
	for _, stack := range s.target.Deployment.Stacks {
		ids = append(ids, stack.ID)
	}
	return ids
}

// ExitError ends the program with a code of its own. Its error is nil if there is nothing more to say.
type ExitError struct {
	Code int
	Err  error
}

func (e ExitError) Error() string { return fmt.Sprint(e.Err) }

const exitUsage = 2

func usageError(format string, args ...any) error {
	return ExitError{exitUsage, fmt.Errorf(format, args...)}
}

// Run runs one command.
func Run(ctx context.Context, args []string) error {
	root := newRoot()
	root.SetArgs(append([]string{}, args...))
	chosen, err := root.ExecuteContextC(ctx)
	exit, hasCode := errors.AsType[ExitError](err)
	switch {
	// There, 2 says that there are changes.
	case hasCode && exit.Err != nil && slices.Contains(args, "--detailed-exitcode"):
		return exit.Err
	case err == nil || hasCode || chosen != root:
		return err
	}
	if _, missing := os.Stat(args[0]); missing == nil {
		return usageError("say what to do with %s, as in: tfgate plan %[1]s\n\n%s", args[0], root.UsageString())
	}
	return usageError("%s", strings.TrimSpace(err.Error()))
}
