package terraform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/tfgate/tfgate/module/internal/process"
)

// Flag is one flag of a command, however it was spelt.
type Flag struct {
	// Name has no dash. Value is empty for a switch.
	Name, Value string
}

// String is the flag as one argument.
func (f Flag) String() string {
	switch {
	case f.Name == "":
		return f.Value
	case f.Value == "":
		return "-" + f.Name
	}
	return "-" + f.Name + "=" + f.Value
}

// The flags whose value may be the next argument.
var takeValues = []string{
	"target", "target-file", "exclude", "exclude-file", "replace", "invoke", "var", "var-file", "backend-config",
	"plugin-dir", "parallelism", "lock-timeout", "state", "state-out", "backup", "lockfile", "from-module",
}

// ParseFlags reads a command's arguments. One that is no flag has no name.
func ParseFlags(args []string) (flags []Flag) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			flags = append(flags, Flag{Value: args[i]})
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !hasValue && slices.Contains(takeValues, name) && i+1 < len(args) {
			i++
			value = args[i]
		}
		flags = append(flags, Flag{name, value})
	}
	return flags
}

// FlagsIn reads the flags that a variable such as TF_CLI_ARGS_init holds, as Terraform does.
func FlagsIn(env process.Env, variable string) ([]Flag, error) {
	args, err := shellwords.Parse(env[variable])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return ParseFlags(args), nil
}

// Arguments spells flags for a command.
func Arguments(flags []Flag) (args []string) {
	for _, flag := range flags {
		args = append(args, flag.String())
	}
	return args
}
