package cli

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
)

const exitChanges = 2

func (o *order) declare(flags *pflag.FlagSet) {
	o.Source.declareRunning(flags)
	o.Source.declareFolder(flags)
	flags.StringArrayVar(&o.Source.Targets, "target", nil, "plan only this `ADDRESS`, in a folder or in one stack")
	flags.StringArrayVar(&o.Source.Replace, "replace", nil, "replace this `ADDRESS`, in a folder or in one stack")
	flags.BoolVar(
		&o.CoverPreviews,
		"cover-previews",
		false,
		"let a round's approval cover the previews of its deferred stacks",
	)
	flags.BoolVar(&o.Skipping.OnlyChanged, "only-changed", false, "skip the stacks that nothing can have touched")
	flags.DurationVar(&o.Skipping.MaxAge, "max-skip-age", engine.DefaultMaxAge,
		"skip no stack whose last real run is older")
	flags.StringVar(&o.Report, "report", "", "a report to write: a `FILE` that ends in .md, .html or .json")
	flags.BoolVarP(&o.Verbose, "verbose", "v", false, "show every output, not only those that change")
}

// complete takes the arguments, and renders the file once, so that every round sees the same.
func (o *order) complete(ctx context.Context, flags *pflag.FlagSet, args []string) (err error) {
	if err := o.Source.take(flags, args); err != nil {
		return err
	}
	if o.Report != "" {
		if err := report.CheckName(o.Report); err != nil {
			return usageError("%w", err)
		}
		o.Report, err = filepath.Abs(o.Report)
		if err != nil {
			return err
		}
	}
	if o.Saving.Path != "" {
		o.Saving.Path, err = filepath.Abs(o.Saving.Path)
		if err != nil {
			return err
		}
	}
	return o.Source.render(ctx)
}

func planCommand(flags *pflag.FlagSet) runner {
	o := &order{DryRun: true}
	o.declare(flags)
	flags.BoolVar(&o.Destroy, "destroy", false, "plan the destruction")
	flags.StringVar(&o.Saving.Path, "out", "", "save the round in this `FOLDER`")
	detailed := flags.Bool("detailed-exitcode", false, "exit with 2 if there are changes")
	flags.BoolVar(&o.FailOnChanges, "fail-on-changes", false, "fail if there are changes, and say which are drift")
	return func(ctx context.Context, args []string) error {
		o.Saving.PlanOnly = true
		if err := o.complete(ctx, flags, args); err != nil {
			return err
		}
		result, err := o.send(ctx)
		result.showPlans()
		if err == nil && result.Digest != "" && result.Changed {
			fmt.Printf("\nDigest: %s\nTo apply it, give tfgate %s the same flags, and: --plan %s --digest %s\n",
				result.Digest, o.verb(), flags.Lookup("out").Value, digest.Short(result.Digest))
		}
		if err == nil && result.Differs && *detailed {
			return ExitError{Code: exitChanges}
		}
		return err
	}
}

func (o *order) verb() string {
	if o.Destroy {
		return "destroy"
	}
	return "apply"
}

func applyCommand(flags *pflag.FlagSet) runner   { return changeCommand(flags, &order{}) }
func destroyCommand(flags *pflag.FlagSet) runner { return changeCommand(flags, &order{Destroy: true}) }

func changeCommand(flags *pflag.FlagSet, o *order) runner {
	o.declare(flags)
	unattended := flags.Bool("auto-approve", false, "ask nobody, and run to the end")
	flags.StringVar(&o.Saving.Path, "plan", "", "apply the round that tfgate plan --out saved in this `FOLDER`")
	flags.StringVar(&o.Saving.Digest, "digest", "", "that round's `DIGEST`, whole or short")
	return func(ctx context.Context, args []string) error {
		saved := flags.Changed("plan") || flags.Changed("digest")
		switch {
		case saved && (o.Saving.Path == "" || o.Saving.Digest == ""):
			return usageError("--plan and --digest go together, and neither may be empty")
		case !saved && !*unattended && !isTerminal(os.Stdin):
			return usageError("there is no terminal to ask on; give --auto-approve, or --plan FOLDER --digest DIGEST")
		}
		if err := o.complete(ctx, flags, args); err != nil {
			return err
		}
		if !saved && !*unattended {
			return o.askForEachRound(ctx)
		}
		result, err := o.send(ctx)
		result.showTable()
		if err == nil && len(result.Deferred) > 0 {
			fmt.Println("Not finished: plan another round for", strings.Join(result.Deferred, ", "))
		}
		return err
	}
}

func (o *order) askForEachRound(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	o.Sequence = rand.Text()
	for round := 1; ; round++ {
		o.DryRun = true
		o.Saving = app.Saving{Path: dir, PlanOnly: true}
		planned, err := o.send(ctx)
		planned.showPlans()
		if err != nil {
			return err
		}
		o.DryRun = false
		o.Saving = app.Saving{Path: dir, Digest: planned.Digest}
		if !planned.Changed {
			// A round with no plan changes nothing, and tells the ledger what was seen.
			o.Quiet = true
			o.Report = ""
			_, err := o.send(ctx)
			fmt.Println("\nThere is nothing to " + o.verb() + ".")
			return err
		}
		if err := ask(ctx, round, planned); err != nil {
			return err
		}
		o.IsConfirmed = true
		applied, err := o.send(ctx)
		applied.showTable()
		if err != nil || len(applied.Deferred) == 0 {
			return err
		}
		fmt.Println()
	}
}

func ask(ctx context.Context, round int, planned answer) error {
	fmt.Printf("\nRound %d: %s. Digest: %s\n", round, planned.Counts, digest.Short(planned.Digest))
	if covered := len(planned.Deferred) - planned.Uncovered; covered > 0 {
		fmt.Printf("That includes the previews of %d deferred stacks.\n", covered)
	}
	if planned.Uncovered > 0 {
		fmt.Printf("%d more stacks follow, with a question of their own.\n", planned.Uncovered)
	}
	// What was typed before the plan was there to read approves nothing.
	discardTyped(os.Stdin)
	fmt.Print(paintFor(os.Stdout).in(bold, "Apply it? Type yes, or the digest: "))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of the input is a no
		typed <- strings.TrimSpace(line)
	}()
	select {
	case line := <-typed:
		if line == "yes" || digest.Matches(planned.Digest, line) {
			return nil
		}
	case <-ctx.Done():
		fmt.Println()
	}
	return errors.New("this round was not approved, and nothing of it was applied")
}

func (a answer) showPlans() {
	fmt.Print(paintFor(os.Stdout).plans(a.Plans))
	a.showTable()
}

func (a answer) showTable() {
	if a.Table != "" {
		fmt.Println(paintFor(os.Stdout).table(a.Table))
	}
}
