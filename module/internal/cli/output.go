package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/secret"
)

type outputFlags struct {
	format        string
	showSensitive bool
}

func outputCommand(flags *pflag.FlagSet) runner {
	var from source
	var how outputFlags
	from.declareRunning(flags)
	flags.StringVarP(&how.format, "format", "f", "text", "text or json")
	flags.BoolVar(&how.showSensitive, "show-sensitive", false, "print sensitive values too")
	return func(ctx context.Context, args []string) error {
		if how.format != "text" && how.format != "json" {
			return usageError("the format is text or json, not %q", how.format)
		}
		var references []string
		if len(args) == 2 {
			args, references = args[:1], args[1:]
		}
		if err := from.take(flags, args); err != nil {
			return err
		}
		return from.use(ctx, func(s *session) error {
			s.Progress = func(string) {}
			if references != nil {
				return how.printOne(ctx, s, references[0])
			}
			return how.printAll(ctx, s)
		})
	}
}

// printOne prints a string bare, for a shell's $(...).
func (how outputFlags) printOne(ctx context.Context, s *session, reference string) error {
	outputs, err := s.StackOutputs(ctx, s.target, []string{reference})
	if err != nil {
		return err
	}
	if outputs[0].Sensitive && !how.showSensitive {
		return fmt.Errorf("%s is sensitive; --show-sensitive prints it", reference)
	}
	if text, isText := outputs[0].Value.(string); isText && how.format == "text" {
		fmt.Println(text)
		return nil
	}
	return writeJSON(outputs[0].Value)
}

func (how outputFlags) printAll(ctx context.Context, s *session) error {
	deployed, err := s.Deployed(ctx, s.target)
	if err != nil {
		return err
	}
	byStack := map[string]plan.Outputs{}
	for _, stack := range deployed {
		if byStack[stack.ID] = stack.Outputs; !how.showSensitive {
			byStack[stack.ID] = stack.Outputs.WithoutSecrets()
		}
	}
	if !how.showSensitive {
		byStack = secret.Masked(s.Secrets, byStack)
	}
	if how.format == "json" {
		return writeJSON(byStack)
	}
	for _, stack := range deployed {
		fmt.Print(report.OutputList(stack.ID+".outputs.", byStack[stack.ID]))
	}
	return nil
}

func writeJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
