package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// project is what the flags say of a folder that stands in a deployment file's place.
type project struct {
	// Values holds each --var and --var-file in their order, since the last counts.
	Values               []given
	Workspace            string
	BackendConfig        []string
	Reconfigure, Migrate bool
	LockTimeout          time.Duration
}

// given is one NAME=VALUE, or one file.
type given struct{ Pair, File string }

// planFile is the name of a project's plan in the folder of --out.
const planFile = "plan.tfplan"

var (
	projectFlags = []string{
		"var", "var-file", "workspace", "backend-config", "reconfigure", "migrate-state", "lock-timeout",
	}
	deploymentFlags = []string{
		"environment", "stack", "extra-vars", "base-path", "worker-option", "state-dir", "work-dir", "max-parallel",
		"only-changed", "max-skip-age", "cover-previews",
	}
)

func (p *project) declare(flags *pflag.FlagSet) {
	flags.Func("var", "for a folder: a variable, as `NAME=VALUE`", func(pair string) error {
		if !strings.Contains(pair, "=") {
			return errors.New("it must be NAME=VALUE")
		}
		p.Values = append(p.Values, given{Pair: pair})
		return nil
	})
	flags.Func("var-file", "for a folder: a `FILE` of variables", func(file string) error {
		if file == "" {
			return errors.New("it is empty, as an unset variable gives")
		}
		p.Values = append(p.Values, given{File: file})
		return nil
	})
	flags.StringVar(&p.Workspace, "workspace", "", "for a folder: the workspace's `NAME`")
	flags.StringArrayVar(
		&p.BackendConfig,
		"backend-config",
		nil,
		"for a folder: a backend's setting as `NAME=VALUE`, or a file of them",
	)
	flags.BoolVar(&p.Reconfigure, "reconfigure", false, "for a folder: use a changed backend as it is")
	flags.BoolVar(&p.Migrate, "migrate-state", false, "for a folder: move the state to a changed backend")
	flags.DurationVar(&p.LockTimeout, "lock-timeout", 0, "for a folder: how long to wait for the state's lock")
}

// target takes a file's path from the current folder, as a shell completes it.
func (p *project) target(dir, binary string) (target app.Project, err error) {
	target.Config = stack.Config{Dir: dir, Binary: binary, BackendConfig: map[string]any{}, Label: dir}
	target.Workspace = p.Workspace
	target.Reconfigure = p.Reconfigure
	target.Migrate = p.Migrate
	target.LockTimeout.Duration = p.LockTimeout
	if p.Reconfigure && p.Migrate {
		return target, errors.New("--reconfigure leaves the state where it is, and --migrate-state moves it; give one")
	}
	for _, setting := range p.BackendConfig {
		if name, value, isPair := strings.Cut(setting, "="); isPair {
			target.BackendConfig[name] = value
			continue
		}
		path, _ := filepath.Abs(setting) // it fails only with no current folder
		target.BackendFiles = append(target.BackendFiles, path)
	}
	// OpenTofu reads every file.
	module, err := tfconfig.Load(dir, func() (bool, error) { return true, nil })
	if err != nil {
		return target, err
	}
	target.Variables = map[string]any{}
	for _, one := range p.Values {
		values, err := one.read(module)
		if err != nil {
			return target, err
		}
		maps.Copy(target.Variables, values)
	}
	return target, nil
}

func (g given) read(module *tfconfig.Module) (map[string]any, error) {
	if g.File == "" {
		name, text, _ := strings.Cut(g.Pair, "=")
		value, isValid := module.Variables[name].FromText(text)
		if !isValid {
			return nil, fmt.Errorf("--var %s: its type takes a value in HCL, such as [\"a\"] or {b = 1}", name)
		}
		return map[string]any{name: value}, nil
	}
	values, err := tfconfig.ReadVariables(g.File)
	if err != nil {
		return nil, fmt.Errorf("--var-file: %w", err)
	}
	// The file may serve other projects too.
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, isDeclared := module.Variables[name]; isDeclared {
			continue
		}
		delete(values, name)
		meant := suggest.Slip(name, slices.Collect(maps.Keys(module.Variables)))
		if _, isSet := values[meant]; meant != "" && !isSet {
			return nil, fmt.Errorf(
				"%s sets the variable %q, which is not declared; did you mean %q?",
				g.File,
				name,
				meant,
			)
		}
	}
	return values, nil
}

// takeKind refuses the flags that do not go with what the argument is.
func (s *source) takeKind(flags *pflag.FlagSet, isFolder bool) error {
	others := projectFlags
	kind := "a folder, and %s is a deployment file; set that in the file"
	if isFolder {
		others = deploymentFlags
		kind = "a deployment file, and %s is a folder"
	}
	if isFolder && s.Project == nil {
		return usageError("%s takes a deployment file, and %s is a folder", flags.Name(), s.File)
	}
	if i := slices.IndexFunc(others, flags.Changed); i >= 0 {
		return usageError("--%s is for "+kind, others[i], s.File)
	}
	if !isFolder {
		s.Project = nil
	}
	return nil
}
