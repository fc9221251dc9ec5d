package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/secret"
)

// Each script asks the binary, with the words so far, and offers files if it has nothing to say.
var completionScripts = map[string]string{
	"bash": `_tfgate() { COMPREPLY=($(tfgate --internal-complete "${COMP_WORDS[@]:1:COMP_CWORD}")); }
complete -o default -F _tfgate tfgate
`,
	"zsh": `_tfgate() {
  local -a found=(${(f)"$(tfgate --internal-complete "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _tfgate tfgate
`,
	"fish": `complete -c tfgate -a '(tfgate --internal-complete (commandline -opc)[2..] (commandline -ct | string collect -a))'
`,
}

func completionCommand(*pflag.FlagSet) runner {
	return func(_ context.Context, args []string) error {
		if len(args) != 1 || completionScripts[args[0]] == "" {
			return usageError("completion takes bash, zsh or fish")
		}
		fmt.Print(completionScripts[args[0]])
		return nil
	}
}

func printCompletions(_ context.Context, words []string) error {
	if len(words) == 0 {
		return nil
	}
	before, begun := words[:len(words)-1], words[len(words)-1]
	for _, candidate := range candidates(before, begun) {
		if strings.HasPrefix(candidate, begun) {
			if _, err := fmt.Println(candidate); err != nil {
				return err
			}
		}
	}
	return nil
}

func candidates(before []string, begun string) (words []string) {
	if len(before) == 0 {
		return commandNames()
	}
	chosen, rest, err := findCommand(before)
	switch {
	case err != nil || slices.Contains(rest, "--"):
		return nil
	case chosen.name == "completion":
		return slices.Sorted(maps.Keys(completionScripts))
	}
	flags, _ := chosen.flags()
	if strings.HasPrefix(begun, "-") {
		flags.VisitAll(func(flag *pflag.Flag) { words = append(words, "--"+flag.Name) })
		return words
	}
	_ = flags.Parse(rest) // the last flag may still lack its value
	opened, err := (&source{File: flags.Arg(0)}).open(&secret.Set{})
	if err != nil {
		return nil
	}
	switch last := before[len(before)-1]; {
	case last == "-e" || last == "--environment":
		return opened.target.Environments
	case last == "-s" || last == "--stack" || chosen.name == "exec" && flags.NArg() == 1 && !strings.HasPrefix(last, "-"):
		for _, s := range opened.target.Deployment.Stacks {
			words = append(words, s.ID)
		}
	}
	return words
}
