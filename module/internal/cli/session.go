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
	"github.com/tfgate/tfgate/module/internal/dialect"
	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/extravars"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/jinja"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// source is a deployment file, with the flags that say how to read it and which of its stacks count.
// It travels to the worker as JSON.
type source struct {
	File, Base, WorkDir, StateDir, Binary string
	WorkerOptions                         map[string]string
	RunwayTags                            []string
	RealmDestination                      string
	Environments, Stacks, ExtraVars       []string
	MaxParallel                           int
	// Project is nil unless File is a folder.
	Project *project
	// Targets and Replace are for a project, or for one stack.
	Targets, Replace []string
	// Rendered is the file after Jinja, and Templates the stacks' own.
	Rendered  *string
	Templates map[string]map[string]string
	// Known holds the secrets among those.
	Known secret.FromAnsible
	// keepsJinja is set by a command that only inspects the file, and has no variables for it.
	keepsJinja bool
}

func (s *source) declareReading(flags *pflag.FlagSet) {
	flags.StringSliceVarP(&s.Environments, "environment", "e", nil, "only these environments; * matches any text")
	flags.StringSliceVarP(
		&s.Stacks,
		"stack",
		"s",
		nil,
		"only these stacks; * matches any text, NAME+ adds its dependents, and +NAME what it needs",
	)
	flags.StringArrayVar(
		&s.ExtraVars,
		"extra-vars",
		nil,
		"variables for the file's Jinja, as Ansible takes them: `NAME=VALUE` or @FILE",
	)
	flags.StringVar(&s.Base, "base-path", "", "the `FOLDER` where the file's relative paths start (default: its own)")
	flags.StringToStringVar(
		&s.WorkerOptions,
		"worker-option",
		nil,
		"one of terraform-worker's options, as `NAME=VALUE`",
	)
	flags.StringSliceVar(
		&s.RunwayTags,
		"tag",
		nil,
		"for a file of Runway's, only the modules that have every such `TAG`",
	)
	flags.StringVar(&s.RealmDestination, "destination", "", "for a realm, the `FOLDER` that the utility wrote into")
}

func (s *source) declareRunning(flags *pflag.FlagSet) {
	s.declareReading(flags)
	flags.StringVar(&s.Binary, "binary", "", "the `PROGRAM` to run (default: terraform, else tofu)")
	flags.StringVar(&s.StateDir, "state-dir", "", "the `FOLDER` of the stacks with no backend")
	flags.StringVar(&s.WorkDir, "work-dir", "", "the `FOLDER` of data folders, copies, clones and providers")
	flags.IntVar(&s.MaxParallel, "max-parallel", 4, "how many stacks run at once")
}

// declareFolder lets the command take one in place of the file.
func (s *source) declareFolder(flags *pflag.FlagSet) {
	s.Project = &project{}
	s.Project.declare(flags)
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
		if flag.Value.Type() == "func" {
			return // it has checked its own
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		if len(values) == 0 ||
			slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			err = usageError("--%s is empty, as an unset variable gives; give it a value, or leave it out", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	return s.takeKind(flags, tree.IsDir(s.File))
}

func (s *source) ansible() jinja.Ansible {
	return jinja.Ansible{Env: process.Inherited(), ExtraVars: s.ExtraVars, Known: &s.Known}
}

// render starts Ansible only for a file that needs it.
func (s *source) render(ctx context.Context) error {
	if s.Project != nil {
		return nil
	}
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
	setting := app.New(stack.Observer{}).Setting(s.File, s.reading(), app.Deployment{})
	text, err := s.ansible().File(ctx, s.File, dialect.JinjaContext(s.File, string(content), setting))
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

func (s *source) reading() app.Reading {
	reading := app.Reading{Base: s.Base, WorkDir: s.WorkDir, StateDir: s.StateDir}
	reading.Current, _ = os.Getwd() // without one, paths start at the file
	reading.RunwayTags = s.RunwayTags
	reading.RealmDestination = s.RealmDestination
	reading.WorkerOptions = map[string]any{}
	for name, value := range s.WorkerOptions {
		reading.WorkerOptions[name] = value
	}
	return reading
}

// session is an App that speaks to the terminal, with its target.
type session struct {
	*app.App
	// One of these two is the zero one.
	target  app.Deployment
	project *app.Project
	// reword puts the command line's words into a message.
	reword    func(string) string
	templates *app.Templates

	mutex    sync.Mutex
	warnings []string
}

// open gives a session even after a failure, which may be for want of its templates.
func (s *source) open(secrets *secret.Set) (*session, error) {
	secrets.AddByOrigin(s.Known.Values)
	opened := &session{templates: &app.Templates{Rendered: s.Templates}, reword: s.inOwnWords}
	opened.App = app.New(stack.Observer{Secrets: secrets, Progress: opened.say, Warn: opened.warn})
	if s.Project != nil {
		target, err := s.Project.target(s.File, s.Binary)
		target.Targets = s.Targets
		target.Replace = s.Replace
		opened.project = &target
		return opened, err
	}
	top, err := s.parse()
	if err != nil {
		return opened, err
	}
	if !s.keepsJinja {
		opened.Render = opened.templates.Render
	}
	opened.target = app.Deployment{
		Environments: s.Environments,
		Stacks:       s.Stacks,
		MaxParallel:  s.MaxParallel,
		Binary:       s.Binary,
	}
	if err := opened.Load(&opened.target, top, s.reading()); err != nil {
		return opened, err
	}
	opened.Render = opened.templates.Render
	if s.Known.FileIsEncrypted {
		opened.target.LearnValues(secrets)
	}
	return opened, s.narrowTheStack(opened.target)
}

// narrowTheStack gives --target and --replace to the one stack that is selected.
func (s *source) narrowTheStack(d app.Deployment) error {
	if s.Targets == nil && s.Replace == nil {
		return nil
	}
	ids, err := d.Graph.Select(graph.Selection{Environments: d.Environments, Stacks: d.Stacks})
	if err != nil {
		return err
	}
	if len(ids) != 1 {
		return fmt.Errorf(
			"--target and --replace are for one stack, and this selects %d; name one with -s ID",
			len(ids),
		)
	}
	chosen := d.Deployment.Stacks[slices.IndexFunc(d.Deployment.Stacks, func(one *deployment.Definition) bool { return one.ID == ids[0] })]
	switch {
	case chosen.Retired:
		return fmt.Errorf("%s is to be retired, and goes whole; leave out --target and --replace", chosen.ID)
	case s.Targets != nil && len(chosen.Settings.Targets) > 0:
		return fmt.Errorf("%s has targets in the file, and --target would add to them; remove one", chosen.ID)
	case s.Targets != nil:
		chosen.Settings.Targets = s.Targets
	}
	chosen.Settings.Replace = slices.Concat(chosen.Settings.Replace, s.Replace)
	return nil
}

// use renders the file and its templates, and gives it to a command that runs in this process.
func (s *source) use(ctx context.Context, command func(*session) error) error {
	if err := s.render(ctx); err != nil {
		return err
	}
	return s.withTemplates(ctx, func() (map[string]app.StackTemplates, error) {
		secrets := &secret.Set{}
		opened, err := s.open(secrets)
		if err == nil {
			err = command(opened)
		}
		return opened.templates.Missing, s.masked(secrets, err)
	})
}

func (s *session) say(line string) { fmt.Fprintln(os.Stderr, s.Secrets.Redact(line)) }

func (s *session) warn(message string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Contains(s.warnings, message) {
		s.warnings = append(s.warnings, message)
		s.say(paintFor(os.Stderr).in(yellow, "warning: ") + s.reword(s.Secrets.Redact(message)))
	}
}

func (s *source) masked(secrets *secret.Set, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(s.inOwnWords(secrets.Redact(err.Error())))
}
