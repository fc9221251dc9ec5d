// Package cli is the command line: flags in, text out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/version"
)

// runner is a command whose flags have been parsed. It gets the other arguments.
type runner = func(ctx context.Context, args []string) error

type command struct {
	name, arguments, summary string
	// details follows the summary on the command's own page.
	details string
	// declare adds the command's flags.
	declare func(*pflag.FlagSet) runner
}

func commands() []command {
	return []command{
		{"plan", "FILE", "show what would change, and change nothing", rendered, planCommand},
		{"apply", "FILE", "show each round, ask, and apply it", asks, applyCommand},
		{"destroy", "FILE", "the same, to destroy in reverse order", asks, destroyCommand},
		{"output", "FILE [ID.outputs.NAME]", "read outputs from the states", rendered, outputCommand},
		{"history", "FILE [ID]", "list the applies, newest first: who, when, at which commit, with whose approval", rendered, historyCommand},
		{"exec", "FILE ID -- ARGS", "run Terraform itself in a stack, with its backend and variables", byHand, execCommand},
		{"lock", "FILE", "write each stack's lock file into its source folder", rendered, lockCommand},
		{"validate", "FILE", "check the file, its sources, variables and outputs, without running Terraform", unrendered, validateCommand},
		{"graph", "FILE", "print the merged stacks in their order of work", unrendered, graphCommand},
		{"convert", "FILE", "print another tool's file in tfgate's format", unrendered, convertCommand},
		{"comment", "REPORT.md", "put a report on a pull request, and a status on its commit", "The token is in TFGATE_FORGE_TOKEN.", commentCommand},
		{"completion", "bash|zsh|fish", "print the script that completes commands, flags and stacks", `For bash or zsh: eval "$(tfgate completion bash)"`, completionCommand},
	}
}

const (
	rendered = "A file with Jinja is rendered by ansible-playbook, with --extra-vars."
	asks     = "With no terminal it needs --auto-approve, or --plan and --digest.\n" + rendered
	byHand   = "For commands such as state list, import, console and force-unlock. What Terraform prints is not masked.\n" + rendered
)

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// internal holds what the collection and the Jenkins library ask of the binary.
var internal = map[string]runner{"--internal-store": useStore, "--internal-complete": printCompletions}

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
	err := dispatch(ctx, args)
	// There, 2 says that there are changes.
	if exit, hasCode := errors.AsType[ExitError](err); hasCode && exit.Err != nil && slices.Contains(args, "--detailed-exitcode") {
		return exit.Err
	}
	return err
}

func dispatch(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0, slices.Contains([]string{"-h", "--help", "help"}, args[0]) && len(args) == 1:
		fmt.Print(overview())
		return nil
	case args[0] == "--version":
		fmt.Println("tfgate", version.Number)
		return nil
	case args[0] == "help":
		args = []string{args[1], "--help"}
	case internal[args[0]] != nil:
		return internal[args[0]](ctx, args[1:])
	}
	chosen, rest, err := findCommand(args)
	if err != nil {
		return err
	}
	flags, run := chosen.flags()
	switch err := flags.Parse(rest); {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Print(chosen.page(flags))
		return nil
	case err != nil:
		return usageError("%w; see tfgate %s --help", err, chosen.name)
	}
	return run(ctx, flags.Args())
}

// findCommand allows flags before the command's name.
func findCommand(args []string) (command, []string, error) {
	names := commandNames()
	for i, arg := range args {
		if index := slices.Index(names, arg); index >= 0 && (i == 0 || strings.HasPrefix(args[0], "-")) {
			return commands()[index], slices.Delete(slices.Clone(args), i, i+1), nil
		}
	}
	if _, err := os.Stat(args[0]); err == nil {
		return command{}, nil, usageError("say what to do with %s, as in: tfgate plan %[1]s\n\n%s", args[0], overview())
	}
	return command{}, nil, usageError("%q is no command, and no arguments file%s", args[0], suggest.Hint(args[0], names))
}

func (c command) flags() (*pflag.FlagSet, runner) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags, flags.Usage = false, func() {}
	return flags, c.declare(flags)
}

func (c command) page(flags *pflag.FlagSet) string {
	page := fmt.Sprintf("Usage: tfgate %s %s\n\n%s%s.\n%s\n", c.name, c.arguments, strings.ToUpper(c.summary[:1]), c.summary[1:], c.details)
	if flags.HasFlags() {
		page += "\nFlags:\n" + flags.FlagUsagesWrapped(120)
	}
	return page
}

func overview() string {
	var text strings.Builder
	text.WriteString("tfgate runs the stacks of a deployment file.\n\nUsage:\n")
	for _, c := range commands() {
		fmt.Fprintf(&text, "  tfgate %-33s%s\n", c.name+" "+c.arguments, c.summary)
	}
	return text.String() + "\nEach has a page: tfgate COMMAND --help. tfgate --version shows the version.\n"
}
