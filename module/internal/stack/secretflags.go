package stack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// A secret among the user's own flags is masked like any other, and reaches Terraform in a private file.

// learnFromFlags registers the backend's credentials, and gives the values of the variables.
func (p *project) learnFromFlags() (sources []map[string]any) {
	for _, flag := range slices.Concat(p.flags.init, terraform.ParseFlags(p.flags.plan())) {
		name, text, isPair := strings.Cut(flag.Value, "=")
		switch {
		case flag.Name == "backend-config" && isPair:
			p.Secrets.AddCredentials(map[string]any{name: text})
		case flag.Name == "backend-config":
			settings, _ := tfconfig.ReadSettings(p.config.path(flag.Value)) // Terraform reports a bad file
			p.Secrets.AddCredentials(settings)
		case flag.Name == "var-file":
			values, _ := tfconfig.ReadVariables(p.config.path(flag.Value)) // likewise
			sources = append(sources, values)
		case flag.Name == "var":
			value, isValid := p.variableIn(flag)
			sources = append(sources, map[string]any{name: value})
			// Nothing says whether it is a secret.
			if !isValid {
				p.Secrets.Add(text)
			}
		}
	}
	return sources
}

func (p *project) variableIn(flag terraform.Flag) (value any, isValid bool) {
	name, text, isPair := strings.Cut(flag.Value, "=")
	variable, isDeclared := p.module.Variables[name]
	value, isValid = variable.FromText(text)
	return value, isPair && isDeclared && isValid
}

// inPrivate puts a file in the place of each flag that holds a secret, so that the order of the flags stays.
func (p *project) inPrivate(args []string) []string {
	flags := terraform.ParseFlags(args)
	hasChanged := false
	for i, flag := range flags {
		// Without the file, the flag is still masked in all that we print.
		if file, err := p.fileFor(flag, fmt.Sprint("flag-", i)); file.Name != "" && err == nil {
			flags[i] = file
			hasChanged = true
		}
	}
	if !hasChanged {
		return args
	}
	return terraform.Arguments(flags)
}

// fileFor gives the zero flag for one that holds no secret.
func (p *project) fileFor(flag terraform.Flag, fileName string) (terraform.Flag, error) {
	name, text, isPair := strings.Cut(flag.Value, "=")
	if flag.Name == "backend-config" && isPair && (secret.IsCredential(name) || p.Secrets.Holds(text)) {
		content, err := tfconfig.BackendSettingsFile(tfconfig.ParseBackendSettings(map[string]any{name: text}))
		if err != nil {
			return terraform.Flag{}, err
		}
		path, err := p.private.write(fileName+".hcl", content)
		return terraform.Flag{Name: flag.Name, Value: path}, err
	}
	value, isValid := p.variableIn(flag)
	variable := p.module.Variables[name]
	if flag.Name != "var" || !isValid || !variable.Sensitive && !variable.Ephemeral && !p.Secrets.Holds(value) {
		return terraform.Flag{}, nil
	}
	args, err := p.private.variableFlags(fileName, map[string]any{name: value})
	return terraform.ParseFlags(args)[0], err
}
