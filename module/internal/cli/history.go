package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/state/ledger"
)

func historyCommand(flags *pflag.FlagSet) runner {
	var from source
	from.declareRunning(flags)
	format := flags.StringP("format", "f", "text", "text or json")
	return func(ctx context.Context, args []string) error {
		if *format != "text" && *format != "json" {
			return usageError("the format is text or json, not %q", *format)
		}
		if len(args) == 2 {
			from.Stacks = append(from.Stacks, args[1])
			args = args[:1]
		}
		if err := from.take(flags, args); err != nil {
			return err
		}
		return from.use(ctx, func(s *session) error {
			s.Progress = func(string) {}
			applies, err := s.Applies(ctx, s.target)
			switch {
			case err != nil:
				return err
			case *format == "json":
				return writeJSON(append([]ledger.Apply{}, applies...))
			case len(applies) == 0 && len(from.Stacks) > 0:
				fmt.Printf("The ledger has no apply of %s.\n", strings.Join(from.Stacks, " or "))
				return nil
			case len(applies) == 0:
				fmt.Println("The ledger has no apply yet.")
				return nil
			}
			return printApplies(applies)
		})
	}
}

func printApplies(applies []ledger.Apply) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "TIME\tSTACK\tRESULT\tCOMMIT\tWHO\tAPPROVER\tDIGEST\tADD\tCHANGE\tDESTROY")
	for _, apply := range applies {
		commit := digest.Short(apply.Commit)
		if apply.Uncommitted {
			commit += "+edits"
		}
		cells := []string{
			apply.Time.Local().Format(time.DateTime), apply.Stack, apply.Result, commit, apply.Who, apply.Approver,
			digest.Short(apply.Digest),
		}
		for _, text := range cells {
			_, _ = fmt.Fprint(table, asCell(text), "\t")
		}
		_, _ = fmt.Fprintf(table, "%d\t%d\t%d\n", apply.Add, apply.Change, apply.Destroy)
	}
	return table.Flush()
}

// asCell keeps a name from being a new column, a new line or a command to the terminal.
func asCell(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return cmp.Or(text, "-")
}
