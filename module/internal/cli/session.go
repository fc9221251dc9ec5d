package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/extravars"
	"github.com/tfgate/tfgate/module/internal/jinja"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// source is a deployment file, with the flags that say how to read it and which of its stacks count.
// It travels to the worker as JSON.
type source struct {
	File, Base, WorkDir, StateDir, Binary string
	WorkerOptions                         map[string]string
	Environments, Stacks, ExtraVars       []string
	MaxParallel                           int
	// Rendered is the file after Jinja, and Templates the stacks' own.
	Rendered  *string
	Templates map[string]map[string]string
	// Known holds the secrets among those.
	Known secret.FromAnsible
}

func (s *source) declareReading(flags *pflag.FlagSet) {
	flags.StringSliceVarP(&s.Environments, "environment", "e", nil, "only these environments")
	flags.StringSliceVarP(&s.Stacks, "stack", "s", nil, "only these stacks; NAME+ adds its dependents, and +NAME what it needs")
	flags.StringArrayVar(&s.ExtraVars, "extra-vars", nil, "variables for the file's Jinja, as Ansible takes them: `NAME=VALUE` or @FILE")
	flags.StringVar(&s.Base, "base-path", "", "the `FOLDER` where the file's relative paths start (default: its own)")
	flags.StringToStringVar(&s.WorkerOptions, "worker-option", nil, "one of terraform-worker's options, as `NAME=VALUE`")
}

func (s *source) declareRunning(flags *pflag.FlagSet) {
	s.declareReading(flags)
	flags.StringVar(&s.Binary, "binary", "", "the `PROGRAM` to run (default: terraform, else tofu)")
	flags.StringVar(&s.StateDir, "state-dir", "", "the `FOLDER` of the stacks with no backend")
	flags.StringVar(&s.WorkDir, "work-dir", "", "the `FOLDER` of data folders, copies, clones and providers")
	flags.IntVar(&s.MaxParallel, "max-parallel", 4, "how many stacks run at once")
}

// take names the file, and refuses a flag that an unset variable has left empty.
func (s *source) take(flags *pflag.FlagSet, args []string) error {
	if len(args) != 1 {
		return usageError("%s takes one file; see tfgate %[1]s --help", flags.Name())
	}
	if flags.Changed("max-parallel") && s.MaxParallel < 1 {
		return usageError("--max-parallel must be at least 1")
	}
	s.File = args[0]
	var err error
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			err = usageError("--%s is empty, as an unset variable gives; give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

func (s *source) ansible() jinja.Ansible {
	return jinja.Ansible{Env: process.Inherited(), ExtraVars: s.ExtraVars, Known: &s.Known}
}

// render starts Ansible only for a file that needs it.
func (s *source) render(ctx context.Context) error {
	content, err := os.ReadFile(s.File)
	if err != nil {
		return err
	}
	if complaints := extravars.OnCommandLine(s.ExtraVars).Unused(extravars.Reader{File: s.File}); len(complaints) > 0 {
		return usageError("%s", strings.Join(complaints, "\n"))
	}
	if !jinja.Needed(string(content)) {
		return nil
	}
	text, err := s.ansible().File(ctx, s.File, deployment.JinjaContext(s.File, string(content), s.options()))
	s.Rendered = &text
	return err
}

// withTemplates calls attempt again each time that Ansible has rendered the templates that it lacked.
func (s *source) withTemplates(ctx context.Context, attempt func() (map[string]app.StackTemplates, error)) error {
	for {
		missing, err := attempt()
		if len(missing) == 0 {
			return err
		}
		rendered, err := s.ansible().Templates(ctx, missing)
		if err != nil {
			return err
		}
		maps.Insert(rendered, maps.All(s.Templates))
		if len(rendered) == len(s.Templates) {
			return errors.New("a stack's templates have changed while they were rendered; run again")
		}
		s.Templates = rendered
	}
}

func (s *source) parse() (*document.Node, error) {
	if s.Rendered != nil {
		return document.Parse(s.File, []byte(*s.Rendered))
	}
	return document.ReadFile(s.File)
}

func (s *source) options() deployment.Options {
	options := deployment.Options{Base: s.Base, WorkDir: s.WorkDir, StateDir: s.StateDir, WorkerOptions: map[string]any{}, Environments: s.Environments}
	options.Current, _ = os.Getwd() // without one, paths start at the file
	for name, value := range s.WorkerOptions {
		options.WorkerOptions[name] = value
	}
	return options
}

// session is an App that speaks to the terminal, with its target.
type session struct {
	*app.App
	target    app.Deployment
	templates *app.Templates

	mutex    sync.Mutex
	warnings []string
}

func (s *source) open(secrets *secret.Set) (*session, error) {
	secrets.AddByOrigin(s.Known.Values)
	top, err := s.parse()
	if err != nil {
		return nil, err
	}
	opened := &session{templates: &app.Templates{Rendered: s.Templates}}
	opened.App = app.New(stack.Observer{Secrets: secrets, Progress: opened.say, Warn: opened.warn})
	opened.Render = opened.templates.Render
	opened.Secrets.AddCredentials(s.options().WorkerOptions)
	opened.target = app.Deployment{Environments: s.Environments, Stacks: s.Stacks, MaxParallel: s.MaxParallel, Binary: s.Binary}
	opened.target.Deployment, err = deployment.Load(top, s.options())
	if err == nil && s.Known.FileIsEncrypted {
		opened.target.LearnValues(secrets)
	}
	return opened, err
}

// use renders the file and its templates, and gives it to a command that runs in this process.
func (s *source) use(ctx context.Context, command func(*session) error) error {
	if err := s.render(ctx); err != nil {
		return err
	}
	return s.withTemplates(ctx, func() (map[string]app.StackTemplates, error) {
		secrets := &secret.Set{}
		opened, err := s.open(secrets)
		if err != nil {
			return nil, masked(secrets, err)
		}
		err = masked(secrets, command(opened))
		return opened.templates.Missing, err
	})
}

func (s *session) say(line string) { fmt.Fprintln(os.Stderr, s.Secrets.Redact(line)) }

func (s *session) warn(message string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Contains(s.warnings, message) {
		s.warnings = append(s.warnings, message)
		s.say(paintFor(os.Stderr).in(yellow, "warning: ") + message)
	}
}

func masked(secrets *secret.Set, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(secrets.Redact(err.Error()))
}
