package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

type outputFlags struct {
	format        string
	showSensitive bool
}

func outputCommand(flags *pflag.FlagSet) runner {
	var from source
	var how outputFlags
	from.declareRunning(flags)
	from.declareFolder(flags)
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
			if s.project != nil {
				return how.printOfProject(ctx, s, references)
			}
			if references != nil {
				return how.printOne(ctx, s, references[0])
			}
			return how.printAll(ctx, s)
		})
	}
}

func (how outputFlags) printOne(ctx context.Context, s *session, reference string) error {
	outputs, err := s.StackOutputs(ctx, s.target, []string{reference})
	if err != nil {
		return err
	}
	return how.printValue(reference, outputs[0])
}

// printValue prints a string bare, for a shell's $(...).
func (how outputFlags) printValue(name string, output plan.Output) error {
	if output.Sensitive && !how.showSensitive {
		return fmt.Errorf("%s is sensitive; --show-sensitive prints it", name)
	}
	if text, isText := output.Value.(string); isText && how.format == "text" {
		fmt.Println(text)
		return nil
	}
	return writeJSON(output.Value)
}

func (how outputFlags) printOfProject(ctx context.Context, s *session, names []string) error {
	read, err := s.Outputs(ctx, *s.project)
	if err != nil {
		return err
	}
	outputs := read.Stacks[0].Outputs
	if len(names) > 0 {
		name := names[0]
		output, exists := outputs[name]
		if !exists {
			return fmt.Errorf(
				"the state has no output %q%s",
				name,
				suggest.Hint(name, slices.Collect(maps.Keys(outputs))),
			)
		}
		return how.printValue(name, output)
	}
	if !how.showSensitive {
		outputs = secret.Masked(s.Secrets, outputs.WithoutSecrets())
	}
	if how.format == "json" {
		return writeJSON(outputs)
	}
	fmt.Print(report.OutputList("", outputs))
	return nil
}

func (how outputFlags) printAll(ctx context.Context, s *session) error {
	deployed, err := s.Deployed(ctx, s.target)
	if err != nil {
		return err
	}
	byStack := map[string]plan.Outputs{}
	for _, stack := range deployed {
		byStack[stack.ID] = stack.Outputs
		if !how.showSensitive {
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
